"""ν-classification finds its own margin ρ, and is C-classification with C = 1 / ρ, scaled by ρ."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svm_solvers.formulations import classification
from svm_solvers.program import Program, Solution
from svm_solvers.stopping import Stopping, StopReason

_NARROWEST = 1e-7


def _margin(solution: Solution) -> float:
    """ρ, kept above 0: on overlapping classes a small ν has w = 0 and no margin at all."""
    scale = float(np.abs(solution.beta).max())
    return max(float(solution.levels[0] - solution.levels[1]) / 2, solution.kkt_gap, 1e-12 * scale)


def solve_for_margin(
    solve: Callable[[Program, Stopping], Solution], program: Program, stopping: Stopping
) -> Solution:
    """Solve until the gap is within the tolerance even after dividing by ρ."""
    solution = solve(program, stopping)
    while solution.stop_reason == StopReason.CONVERGED:
        margin = _margin(solution)
        if solution.kkt_gap <= stopping.tol * margin or margin < _NARROWEST:
            break
        tighter = replace(stopping.after(solution.n_steps), tol=stopping.tol * margin / 2)
        further = solve(replace(program, start=solution.beta), tighter)
        solution = replace(further, n_steps=solution.n_steps + further.n_steps)
    return solution


def with_unit_margin(solution: Solution) -> Solution:
    """Divide a ν solution by ρ, so that its margins are at ±1."""
    margin = _margin(solution)
    return replace(
        solution,
        beta=solution.beta / margin,
        scores=solution.scores / margin,
        levels=solution.levels / margin,
        kkt_gap=solution.kkt_gap / margin,
        duality_gap=solution.duality_gap / margin**2,
        objective=solution.objective / margin**2,
    )


def as_cost_program(program: Program, unit_solution: Solution) -> Program:
    """Return the C program whose solution is this ν program's, after `with_unit_margin`."""
    C = np.abs(unit_solution.beta).sum() / np.abs(program.start).sum()
    return classification(2 * program.groups - 1, C * (program.upper - program.lower), program.rows)
