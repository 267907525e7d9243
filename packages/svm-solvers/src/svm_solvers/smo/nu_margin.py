"""ν-classification finds its own margin ρ, and is C-classification with C = 1 / ρ, scaled by ρ."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svm_solvers.batch import ProgramBatch
from svm_solvers.formulations import classification
from svm_solvers.program import Program, Solution
from svm_solvers.stopping import Stopping, StopReason

USUAL_MARGIN = 0.02  # Most ρ are larger, so this × tol usually makes one solve enough.
_NARROWEST = 1e-9
_PATIENCE = 100  # times the first solve's steps


def _margin(solution: Solution) -> float:
    """ρ, kept above 0: on overlapping classes a small ν has w = 0 and no margin at all."""
    scale = float(np.abs(solution.beta).max())
    return max(float(solution.levels[0] - solution.levels[1]) / 2, solution.kkt_gap, 1e-12 * scale)


def _stands_clear(margin: float, solution: Solution) -> bool:
    """Whether ρ is larger than the gap and than rounding."""
    return bool(solution.levels[0] - solution.levels[1] >= 2 * margin)


def meets_tolerance(solution: Solution, tol: float) -> bool:
    """Whether the gap is within the tolerance even after dividing by ρ."""
    margin = _margin(solution)
    return solution.kkt_gap <= tol * margin and _stands_clear(margin, solution)


def solve_for_margin(
    solve: Callable[[Program, Stopping], Solution], program: Program, stopping: Stopping
) -> Solution:
    """Solve, more and more closely, until the solution `meets_tolerance`."""
    solution = solve(program, stopping)
    patience = _PATIENCE * (solution.n_steps + len(program.rows))
    while solution.stop_reason == StopReason.CONVERGED:
        if meets_tolerance(solution, stopping.tol):
            break
        margin = _margin(solution)
        tighter = replace(stopping.after(solution.n_steps), tol=stopping.tol * margin / 2)
        if not _stands_clear(margin, solution):
            # Look closer, but not for ever: there may be nothing to see.
            if margin < _NARROWEST or solution.n_steps >= patience:
                return replace(solution, stop_reason=StopReason.NO_MARGIN)
            steps = int(min(patience, tighter.iterations_left(0)))
            tighter = replace(tighter, tol=margin / 30, max_iter=steps)
        further = solve(replace(program, start=solution.beta), tighter)
        solution = replace(further, n_steps=solution.n_steps + further.n_steps)
        ran_out = further.stop_reason == StopReason.MAX_ITER
        if ran_out and stopping.iterations_left(solution.n_steps) > 0:
            return replace(solution, stop_reason=StopReason.NO_MARGIN)
    return solution


def widened_to(nu: float, batch: ProgramBatch, solutions: list[Solution]) -> list[Solution]:
    """Extend the solutions for the largest feasible ν to a larger one, as a falling C would.

    The lighter class is wholly at its bound, so its level can move outwards and stay optimal.
    """
    joined, widened = batch.joined, list(solutions)
    sums = np.add.reduceat([-joined.lower, joined.upper, abs(joined.start)], batch.starts[:-1], 1)
    stretches = nu * (sums[0] + sums[1]) / sums[2]
    for m in np.flatnonzero(stretches >= 1 + 1e-9):
        levels = solutions[m].levels
        fixed = levels[sums[:2, m].argmax()]
        widened[m] = replace(solutions[m], levels=fixed + stretches[m] * (levels - fixed))
    return widened


def with_unit_margin(solution: Solution) -> Solution:
    """Divide a ν solution by ρ, so that its margins are at ±1."""
    margin = _margin(solution)
    return replace(
        solution,
        beta=solution.beta / margin,
        scores=solution.scores / margin,
        levels=solution.levels / margin,
        drift=solution.drift / margin,
        kkt_gap=solution.kkt_gap / margin,
        duality_gap=solution.duality_gap / margin / margin,
        objective=solution.objective / margin / margin,
    )


def with_costs(program: Program, unit_solution: Solution) -> tuple[Program, Solution]:
    """Restate a ν program, and its solution from `with_unit_margin`, as C-classification."""
    beta, signs = unit_solution.beta, 2 * program.groups - 1
    costs = (program.upper - program.lower) * (np.abs(beta).sum() / np.abs(program.start).sum())
    restated = classification(signs, costs, program.rows)
    scores = signs + unit_solution.scores
    return restated, replace(unit_solution, scores=scores, levels=unit_solution.levels.mean()[None])
