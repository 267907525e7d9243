"""Fit many binary classifiers on one X: classes, labels, folds or permutations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np
from svm_runtime import map_in_threads

from svm_solvers.linear.automatic import SolverName, solve_linear
from svm_solvers.linear.design import as_vector
from svm_solvers.linear.l1 import l1_coordinate_descent
from svm_solvers.linear.newton import newton_on_each
from svm_solvers.linear.problem import Classifiers, LinearProblem, LinearSolution
from svm_solvers.linear.shared_passes import SharedPasses, suits_shared_passes
from svm_solvers.stopping import GapProgress, Stopping, StopReason

# Machines are taken in groups: small ones so that threads can share them, and Python sees Ctrl-C in
# time; the others because a larger group would take more memory, and no less time for each.
_SMALL_GROUP_WORK, _MOST_SHARING = 750_000, 128
_NEAR = 0.01  # From this relative gap, Newton's method needs only a step or two.


def solve_classifiers(
    classifiers: Classifiers,
    stopping: Stopping,
    solver: SolverName | Literal["l1"] = "auto",
    starts: Sequence[LinearSolution] | None = None,
    seed: int = 0,
    *,
    keep_beta: bool = False,
    advance: Callable[[float], object] = lambda _: None,
) -> list[LinearSolution]:
    """Solve each machine as `solve_linear` would, or with "l1" as `l1_coordinate_descent` would.

    Under the squared hinge, "auto" first takes them together: small ones in one compiled loop, and
    those on large, dense data by `shared_passes`. Any that this leaves are finished alone.

    Parameters
    ----------
    keep_beta : whether to keep the β of machines that are solved alone, for use as `starts`.
        Otherwise `beta` is empty, since all machines' would take as much memory as a large X.
    advance : called with the progress just made, counted in machines.

    >>> from svm_solvers.linear import Design
    >>> classifiers = Classifiers.of(Design([[-1.0], [1.0]]), [[-1, 1], [1, -1]], C=1.0)
    >>> [found.weights[0].round(6) for found in solve_classifiers(classifiers, Stopping())]
    [np.float64(0.8), np.float64(-0.8)]
    """
    design, n_machines = classifiers.design, len(classifiers.signs)
    found: dict[int, LinearSolution] = {}
    if classifiers.squared and solver == "auto":
        found = dict(enumerate(_solve_together(classifiers, stopping, starts, advance)))

    def solve_alone(machine: int) -> LinearSolution:
        if constant := _intercept_alone(classifiers, machine):
            return constant
        problem, start = classifiers.problem(machine), starts[machine] if starts else None
        if machine in found:
            solution = _finish(problem, found[machine], stopping, seed)
        else:
            progress = GapProgress(advance, stopping.tol)
            limits = replace(stopping, on_progress=progress)
            if solver == "l1":
                solution = l1_coordinate_descent(problem, limits, start)
            else:
                solution = solve_linear(problem, limits, solver, start, seed)
            progress(0.0)
        return solution if keep_beta else replace(solution, beta=np.empty(0))

    left = [k for k in range(n_machines) if k not in found or found[k].stop_reason == "stalled"]
    found.update(
        zip(left, map_in_threads(solve_alone, left, design.threads_for_problems), strict=True)
    )
    return [found[machine] for machine in range(n_machines)]


def _solve_together(
    classifiers: Classifiers,
    stopping: Stopping,
    starts: Sequence[LinearSolution] | None,
    advance: Callable[[float], object],
) -> list[LinearSolution]:
    """Return a solution for each machine, or none at all if they would gain nothing."""
    design, n_machines = classifiers.design, len(classifiers.signs)
    if design.is_small:
        solve, n_threads = partial(newton_on_each, classifiers), design.n_threads
        most = math.ceil(_SMALL_GROUP_WORK / design.work_per_pass)
    elif suits_shared_passes(classifiers):
        solve, most, n_threads = partial(SharedPasses(classifiers).solve), _MOST_SHARING, 1
    else:
        return []
    n_groups = math.ceil(n_machines / most)

    def solve_group(group: int) -> list[LinearSolution]:
        machines = np.arange(n_machines * group // n_groups, n_machines * (group + 1) // n_groups)
        weights = np.zeros((len(machines), design.size))
        if starts:
            weights[:] = [as_vector(starts[k].weights, design.size) for k in machines.tolist()]
        progress = GapProgress(lambda share: advance(share * len(machines)), stopping.tol)
        solutions = solve(machines, weights, replace(stopping, on_progress=progress))
        progress(0.0)
        return solutions

    return list(chain.from_iterable(map_in_threads(solve_group, range(n_groups), n_threads)))


def _finish(
    problem: LinearProblem, stalled: LinearSolution, stopping: Stopping, seed: int
) -> LinearSolution:
    """Go on alone. From a point far off, with too few rows in its margin, 0 is the better start."""
    limits = stopping.after(stalled.n_iter)
    if stalled.relative_gap < _NEAR or limits.iterations_left(0) <= 0 or limits.is_overdue:
        solution = solve_linear(problem, limits, "newton", stalled)
    else:
        solution = solve_linear(problem, limits, seed=seed)
    return replace(solution, n_iter=stalled.n_iter + solution.n_iter)


def _intercept_alone(classifiers: Classifiers, machine: int) -> LinearSolution | None:
    """A free intercept fits a single class alone, at an objective of 0 that no solver can prove."""
    if not classifiers.free_intercept:
        return None
    signs = classifiers.signs[machine][classifiers.costs_of(machine) > 0]
    if not len(signs) or signs.min() < signs.max():
        return None
    weights = np.zeros(classifiers.design.size)
    weights[-1] = signs[0] / classifiers.design.bias
    return LinearSolution(weights, np.empty(0), 0.0, 0.0, 0, StopReason.CONVERGED)
