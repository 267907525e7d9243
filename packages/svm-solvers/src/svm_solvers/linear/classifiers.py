"""Fit many binary classifiers on one X: one for each class, or for each yes-or-no label."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from svm_runtime import map_in_threads

from svm_solvers.linear.automatic import SolverName, solve_linear
from svm_solvers.linear.design.matrix import as_vector
from svm_solvers.linear.l1.solver import l1_coordinate_descent
from svm_solvers.linear.problem import Classifiers, LinearProblem, LinearSolution
from svm_solvers.linear.shared_passes import SharedPasses, suits_shared_passes
from svm_solvers.stopping import GapProgress, Stopping, StopReason

_MOST_SHARING = 128  # machines; more at once would take more memory, and no less time for each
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

    Where `shared_passes` suits them, "auto" starts with those, and finishes any others alone.

    Parameters
    ----------
    keep_beta : whether to keep the β of machines that are solved alone, for use as `starts`.
        Otherwise `beta` is empty, since all machines' would take as much memory as a large X.
    advance : called with the progress just made, counted in machines.

    >>> from svm_solvers.linear import Design
    >>> signs = np.array([[-1, 1], [1, -1]], np.int8)
    >>> classifiers = Classifiers(Design([[-1.0], [1.0]]), signs, costs=np.ones((1, 2)))
    >>> np.round([found.weights[0] for found in solve_classifiers(classifiers, Stopping())], 6)
    array([ 0.8, -0.8])
    """
    shared = []
    if solver == "auto" and suits_shared_passes(classifiers):
        shared = _solve_together(classifiers, stopping, starts, advance)

    def solve(machine: int) -> LinearSolution:
        if shared and shared[machine].stop_reason != StopReason.STALLED:
            return shared[machine]
        problem, start = classifiers.problem(machine), starts[machine] if starts else None
        progress = GapProgress(advance, stopping.tol)
        limits = replace(stopping, on_progress=progress)
        if problem.free_intercept and not (problem.up.any() and problem.down.any()):
            solution = _intercept_alone(problem)
        elif shared:
            solution = _finish(problem, shared[machine], stopping, seed)
        elif solver == "l1":
            solution = l1_coordinate_descent(problem, limits, start)
        else:
            solution = solve_linear(problem, limits, solver, start, seed)
        if not shared:
            progress(0.0)
        return solution if keep_beta else replace(solution, beta=np.empty(0))

    machines = range(len(classifiers.signs))
    return map_in_threads(solve, machines, classifiers.design.threads_for_problems)


def _solve_together(
    classifiers: Classifiers,
    stopping: Stopping,
    starts: Sequence[LinearSolution] | None,
    advance: Callable[[float], object],
) -> list[LinearSolution]:
    passes, size = SharedPasses(classifiers), classifiers.design.size
    machines, solutions = np.arange(len(classifiers.signs)), []
    groups = np.array_split(machines, math.ceil(len(machines) / _MOST_SHARING))
    for group in groups:
        weights = np.zeros((len(group), size))
        if starts:
            weights[:] = [as_vector(starts[machine].weights, size) for machine in group.tolist()]
        progress = GapProgress(
            lambda done: advance(done * len(machines) / len(groups)), stopping.tol
        )
        solutions += passes.solve(group, weights, replace(stopping, on_progress=progress))
        progress(0.0)
    return solutions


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


def _intercept_alone(problem: LinearProblem) -> LinearSolution:
    """A free intercept fits a single class, at an objective of 0 that no solver can prove."""
    weights = np.zeros(problem.design.size)
    weights[-1] = (1.0 if problem.up.any() else -1.0) / problem.design.bias
    return LinearSolution(weights, np.empty(0), 0.0, 0.0, 0, StopReason.CONVERGED)
