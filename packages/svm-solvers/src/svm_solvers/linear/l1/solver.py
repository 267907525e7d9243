"""Run coordinate descent, Newton's method, or one after the other."""

import numpy as np
from svm_kernels.arrays import Floats

from svm_solvers.linear.design.matrix import as_vector
from svm_solvers.linear.l1.descent import CoordinateDescent
from svm_solvers.linear.l1.newton import newton_step
from svm_solvers.linear.l1.objective import Point, point_at
from svm_solvers.linear.monitor import Monitor
from svm_solvers.linear.problem import LinearProblem, LinearSolution
from svm_solvers.stopping import Stopping, StopReason

_TINY = 20_000  # values, up to which a Newton step's time is mostly Python's
# Coordinate descent is first reviewed after this work, which settles most problems. It is slow if
# the gap has not fallen to this share since the last review.
_FIRST_PASSES, _FIRST_VALUES, _GOOD_FALL = 100, 400_000, 0.05
# With this many rows for each feature, Newton's few steps take about as long as this many rounds.
# Without that limit, iris takes 1.3 to 2 times as long.
_TALL, _TALL_ROUNDS = 20, 3
# With fewer rows for each feature the classes are nearly separable, and Newton's steps short.
_SQUARISH = 3
_NEWTON_PATIENCE = 5  # steps without progress


def l1_coordinate_descent(
    problem: LinearProblem, stopping: Stopping, start: LinearSolution | None = None
) -> LinearSolution:
    """Solve a squared-hinge problem with ‖w‖₁ in place of ½‖w‖².

    Narrow data with many rows takes Newton steps, unless it is so small that their time would be
    Python's. Other data takes rounds of coordinate descent. Newton's method takes over if those are
    slow to close the gap, as with collinear features, or after a few rounds on small, tall data.
    An iteration is a round or a step.
    """
    if not problem.squared or problem.epsilon:
        raise ValueError("The L1 penalty goes with the squared hinge only.")
    design, run = problem.design, _L1Run(problem, stopping)
    weights = as_vector(start.weights, design.size).copy() if start else np.zeros(design.size)
    with np.errstate(all="ignore"):
        point = run.visit(weights)
        is_classifier = not (problem.up * problem.down).any()
        has_many_rows = design.is_narrow and design.n_rows >= _SQUARISH * design.size
        if is_classifier and (design.n_values < _TINY or not has_many_rows):
            point = run.descend(point)
        run.take_newton_steps(point)
    return run.solution or run.monitor.solution(run.n_iter, StopReason.PRECISION)


class _L1Run:
    """Shows each point to a `Monitor`, and holds the solution once there is one."""

    def __init__(self, problem: LinearProblem, stopping: Stopping) -> None:
        self.problem, self.monitor = problem, Monitor(stopping, patience=200)
        self.solution: LinearSolution | None = None
        self.n_iter = -1

    def visit(self, weights: Floats, beta: Floats | None = None) -> Point:
        point = point_at(self.problem, weights, beta)
        self.n_iter += 1
        objectives = point.primal, point.dual
        self.solution = self.monitor.check(weights, point.feasible, objectives, self.n_iter)
        return point

    def descend(self, point: Point) -> Point:
        """Run rounds: a few on tall data, or else with a review each time their work has doubled.

        Where the penalty outweighs the loss the problem is nearly a linear program, on which
        Newton's method crawls, so there the rounds go on however slowly.
        """
        descent, gap = CoordinateDescent(self.problem, point), self.monitor.relative_gap
        design = self.problem.design
        review = max(_FIRST_PASSES * design.n_values, _FIRST_VALUES)
        is_tall = design.is_narrow and design.n_rows >= _TALL * design.size
        while not self.solution:
            descent.run_round(point.slopes)
            point = self.visit(descent.weights, descent.beta)
            if is_tall and self.n_iter == _TALL_ROUNDS:
                return point_at(self.problem, point.weights)
            if descent.work > review:
                review, last_gap, gap = 2 * review, gap, self.monitor.relative_gap
                is_mostly_loss = np.abs(point.weights).sum() < descent.loss
                suits_newton = is_mostly_loss or design.is_narrow
                if suits_newton and gap > _GOOD_FALL * last_gap:
                    return point_at(self.problem, point.weights)
        return point

    def take_newton_steps(self, point: Point) -> None:
        """Go on until there is a solution, or rounding hides the steps' progress."""
        n_idle = 0
        while not self.solution and n_idle < _NEWTON_PATIENCE:
            last, gap = point, self.monitor.relative_gap
            point = self.visit(newton_step(self.problem, point, gap))
            is_better = point.primal < last.primal * (1 - 1e-15) or self.monitor.relative_gap < gap
            n_idle = 0 if is_better else n_idle + 1
