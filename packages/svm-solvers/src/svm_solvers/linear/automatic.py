"""Choose a solver by the shape of the data, and change to another if it stalls."""

from dataclasses import replace
from typing import Literal, get_args

from svm_solvers.linear.dual_descent import dual_coordinate_descent
from svm_solvers.linear.interior_point import interior_point
from svm_solvers.linear.newton import newton
from svm_solvers.linear.problem import LinearProblem, LinearSolution
from svm_solvers.stopping import Stopping, StopReason

SolverName = Literal["auto", "dual_cd", "interior_point", "newton"]
# Up to this many passes for a factorisation, the interior-point method beats Newton's with CG.
_FACTORISABLE = 300
# Coordinate descent's passes before the change: many where Newton's method would be slow too.
_DESCENT_PASSES, _DESCENT_PASSES_WIDE_HINGE = 150, 900


def solve_linear(
    problem: LinearProblem,
    stopping: Stopping,
    solver: SolverName = "auto",
    start: LinearSolution | None = None,
    seed: int = 0,
) -> LinearSolution:
    """Solve until the duality gap is at most `stopping.tol` × the objective, or say why not.

    "auto" gives narrow data to a Newton-type method. Wide data gets coordinate descent first, and
    a Newton-type method if that has not finished in time. The interior-point method has no use for
    `start`, and only coordinate descent uses `seed`.

    >>> from svm_solvers.linear import Design, linear_classification
    >>> problem = linear_classification(Design([[1.0], [3.0]]), [-1, 1], 10.0, free_intercept=True)
    >>> solve_linear(problem, Stopping(1e-9)).weights.round(6)
    array([ 1., -2.])
    """
    if solver not in get_args(SolverName):
        raise ValueError(f"solver must be one of {get_args(SolverName)}, not {solver!r}.")
    cost = problem.design.passes_per_factorisation
    second_order = "newton" if problem.squared or cost > _FACTORISABLE else "interior_point"
    if solver != "auto":
        plan: list[str] = [solver]
    elif not problem.design.is_narrow:
        plan = ["dual_cd", second_order]
    else:
        plan = [second_order, "dual_cd" if problem.squared else "newton"]

    first = _run(plan[0], problem, _limited(stopping, plan, problem), start, seed)
    out_of_time = first.stop_reason == StopReason.MAX_TIME
    left = stopping.iterations_left(first.n_iter)
    if len(plan) == 1 or first.stop_reason == StopReason.CONVERGED or out_of_time or left <= 0:
        return first
    second = _run(plan[1], problem, stopping.after(first.n_iter), first, seed)
    better = second if second.relative_gap <= first.relative_gap else first
    return replace(better, n_iter=first.n_iter + second.n_iter, stop_reason=second.stop_reason)


def _limited(stopping: Stopping, plan: list[str], problem: LinearProblem) -> Stopping:
    if plan[0] != "dual_cd" or len(plan) == 1:
        return stopping
    is_wide_hinge = plan[1] == "newton" and not problem.squared
    passes = _DESCENT_PASSES_WIDE_HINGE if is_wide_hinge else _DESCENT_PASSES
    return replace(stopping, max_iter=int(min(passes, stopping.iterations_left(0))))


def _run(
    solver: str, problem: LinearProblem, stopping: Stopping, start: LinearSolution | None, seed: int
) -> LinearSolution:
    if solver == "interior_point":
        return interior_point(problem, stopping)
    if solver == "newton":
        return newton(problem, stopping, start)
    return dual_coordinate_descent(problem, stopping, start, seed)
