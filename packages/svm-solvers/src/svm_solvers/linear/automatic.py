"""Choose a solver by its expected cost, and change to another if it stalls."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

from svm_solvers.linear.aggregation import aggregated, suits_aggregation
from svm_solvers.linear.dual_descent import dual_coordinate_descent
from svm_solvers.linear.interior_point import interior_point
from svm_solvers.linear.newton import newton
from svm_solvers.linear.problem import LinearProblem, LinearSolution
from svm_solvers.stopping import Stopping, StopReason

SolverName = Literal["auto", "dual_cd", "interior_point", "newton"]

# Costs are in passes over the data. These are typical counts of iterations, and what each costs
# besides its factorisation.
_NEWTON_STEPS, _NEWTON_PASSES = 7, 3
_INTERIOR_STEPS, _INTERIOR_PASSES = 16, 8
_STEPS_PER_LOG_ROWS = 2.2  # On all of many rows, the interior-point method takes more steps.
# Without factorisations, Newton's method takes about this many for a squared loss and the hinge.
_CG_COST, _CG_HINGE_COST = 800, 7000
# Coordinate descent takes about _FEWEST_EPOCHS × (1 + √(C‖x‖²)) passes, in an order that makes each
# cost more, and its start costs about as much as a pass over _START_VALUES values.
_FEWEST_EPOCHS, _EPOCH_COST, _START_VALUES = 10, 4, 3_000_000
# With this many features for each row the dual is well conditioned, and worth so many passes.
_WIDE, _EPOCHS_IF_WIDE = 1.5, 100
_MOST_EPOCHS = 900  # It leaves some of the usual 1,000 iterations to the next solver.


class Attempt(NamedTuple):
    """A solver, and the most iterations that it gets before the next one."""

    solver: SolverName | Literal["aggregation"]
    max_iter: float = math.inf


def solve_linear(
    problem: LinearProblem,
    stopping: Stopping,
    solver: SolverName = "auto",
    start: LinearSolution | None = None,
    seed: int = 0,
) -> LinearSolution:
    """Solve until the duality gap is at most `stopping.tol` × the objective, or say why not.

    It follows `plan_for`. The interior-point method has no use for `start`, and only coordinate
    descent uses `seed`.

    >>> from svm_solvers.linear import Design, linear_classification
    >>> problem = linear_classification(Design([[1.0], [3.0]]), [-1, 1], 10.0, free_intercept=True)
    >>> solve_linear(problem, Stopping(1e-9)).weights.round(6)
    array([ 1., -2.])
    """
    if solver not in get_args(SolverName):
        raise ValueError(f"solver must be one of {get_args(SolverName)}, not {solver!r}.")
    best, n_iter = None, 0
    for attempt in plan_for(problem, solver):
        limits = stopping.after(n_iter)
        if attempt.max_iter < limits.iterations_left(0):
            limits = replace(limits, max_iter=int(attempt.max_iter))
        found = _run(attempt.solver, problem, limits, best or start, seed)
        n_iter += found.n_iter
        if best is not None:
            better = found if found.relative_gap <= best.relative_gap else best
            found = replace(better, n_iter=n_iter, stop_reason=found.stop_reason)
        is_over = found.stop_reason in (StopReason.CONVERGED, StopReason.MAX_TIME)
        if is_over or stopping.iterations_left(n_iter) <= 0:
            break
        best = found
    return found


def plan_for(problem: LinearProblem, solver: SolverName = "auto") -> list[Attempt]:
    """List the solvers to try in turn.

    A Newton-type method costs the same at any C, and much with many features. Coordinate descent is
    the opposite. If it looks cheaper, it gets as much work as the other would take. Wide data
    always starts with it, unless the problem is small. On tall data the interior-point method first
    tries the rows near the margin alone.
    """
    design, factorisation = problem.design, problem.design.passes_per_factorisation
    if solver == "interior_point" and suits_aggregation(problem):
        return [Attempt("aggregation"), Attempt(solver)]
    if solver != "auto":
        return [Attempt(solver)]
    if problem.squared:
        cost = min(_NEWTON_STEPS * (factorisation + _NEWTON_PASSES), _CG_COST)
        second_order = [Attempt("newton")]
    else:
        n_steps: float = _INTERIOR_STEPS
        if not suits_aggregation(problem):
            n_steps = max(n_steps, _STEPS_PER_LOG_ROWS * math.log(design.n_rows))
        cost = min(n_steps * (factorisation + _INTERIOR_PASSES), _CG_HINGE_COST)
        second_order = plan_for(problem, "interior_point") if cost < _CG_HINGE_COST else []
        second_order.append(Attempt("newton"))

    affordable = (cost - _START_VALUES / design.work_per_pass) / _EPOCH_COST
    suits_dual = design.size > _WIDE * design.n_rows and not design.is_small
    if suits_dual:
        affordable = max(affordable, _EPOCHS_IF_WIDE)
    if affordable > _FEWEST_EPOCHS and not design.is_far_from_origin:
        stiffness = ((problem.up + problem.down) * design.squared_norms).mean()
        is_quick = suits_dual or affordable > _FEWEST_EPOCHS * (1 + math.sqrt(stiffness))
        if is_quick or not design.is_narrow:
            return [Attempt("dual_cd", min(affordable, _MOST_EPOCHS)), *second_order]
    return second_order


def _run(
    solver: str, problem: LinearProblem, stopping: Stopping, start: LinearSolution | None, seed: int
) -> LinearSolution:
    if solver == "aggregation":
        return aggregated(problem, stopping)
    if solver == "interior_point":
        return interior_point(problem, stopping)
    if solver == "newton":
        return newton(problem, stopping, start)
    return dual_coordinate_descent(problem, stopping, start, seed)
