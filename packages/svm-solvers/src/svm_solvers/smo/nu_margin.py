"""ν-classification finds its own margin ρ, and is C-classification with C = 1 / ρ, scaled by ρ."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats

from svm_solvers.batch import ProgramBatch
from svm_solvers.formulations import classification
from svm_solvers.program import Program, Solution
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import Stopping, StopReason

# While the gap hides the margin, each attempt divides it by the second number, down to the first.
NARROWEST_MARGIN, CLOSER_LOOK = 1e-9, 30
# The search for a margin ends after 4 to 100 times the first solve's steps. Most searches fail,
# so only a small program, whose steps are cheap, gets more than the least.
_LEAST_PATIENCE, _MOST_PATIENCE, _CHEAP_WORK = 4, 100, 1e8  # The last is steps × variables.


def margins_of(found: Solutions) -> tuple[Floats, NDArray[np.bool_]]:
    """Return each ρ, kept above 0, and whether it is larger than the gap and than rounding.

    On overlapping classes a small ν has w = 0, and no margin at all.
    """
    rounding = 1e-12 * np.maximum.reduceat(np.abs(found.beta), found.starts[:-1])
    margins = (found.levels[:, 0] - found.levels[:, 1]) / 2
    floors = np.maximum(found.kkt_gaps, rounding)
    return np.maximum(margins, floors), margins >= floors


def tols_for_margins(
    found: Solutions, gaps: Floats, tol: float
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the gap that each program may have, and whether it is known to have no margin.

    This judges programs on one tile, which have already looked as closely as they can.
    """
    margins, stand_clear = margins_of(found)
    return np.where(stand_clear, tol * margins, 0.0), ~stand_clear & (gaps <= NARROWEST_MARGIN)


def solve_for_margin(
    solve: Callable[[Program, Stopping], Solution], program: Program, stopping: Stopping
) -> Solution:
    """Solve, more and more closely, until the gap is within `tol` even after dividing by ρ.

    This is for the decomposition. A program on one tile does the same by its `Goal`.
    """
    solution = solve(program, stopping)
    size = len(program.rows)
    first = solution.n_steps + size
    patience = min(_MOST_PATIENCE * first, max(_LEAST_PATIENCE * first, _CHEAP_WORK / size))
    while solution.stop_reason == StopReason.CONVERGED:
        (margin,), (stands_clear,) = margins_of(Solutions.of(solution))
        if stands_clear and solution.kkt_gap <= stopping.tol * margin:
            break
        tighter = replace(stopping.after(solution.n_steps), tol=stopping.tol * margin / 2)
        if not stands_clear:
            # Look closer, but not for ever: there may be nothing to see.
            if margin < NARROWEST_MARGIN or solution.n_steps >= patience:
                return replace(solution, stop_reason=StopReason.NO_MARGIN)
            steps = int(min(patience, tighter.iterations_left(0)))
            tighter = replace(tighter, tol=margin / CLOSER_LOOK, max_iter=steps)
        further = solve(replace(program, start=solution.beta), tighter)
        solution = replace(further, n_steps=solution.n_steps + further.n_steps)
        ran_out = further.stop_reason == StopReason.MAX_ITER
        if ran_out and stopping.iterations_left(solution.n_steps) > 0:
            return replace(solution, stop_reason=StopReason.NO_MARGIN)
    return solution


def widened_to(nu: float, batch: ProgramBatch, found: Solutions) -> Solutions:
    """Extend the solutions for the largest feasible ν to a larger one, as a falling C would.

    The lighter class is wholly at its bound, so its level can move outwards and stay optimal.
    """
    joined = batch.joined
    sums = np.add.reduceat([-joined.lower, joined.upper, abs(joined.start)], batch.starts[:-1], 1)
    stretches = (nu * (sums[0] + sums[1]) / sums[2])[:, None]
    if stretches.max() < 1 + 1e-9:
        return found
    fixed = np.take_along_axis(found.levels, sums[:2].argmax(axis=0)[:, None], axis=1)
    widened = fixed + stretches * (found.levels - fixed)
    return replace(found, levels=np.where(stretches >= 1 + 1e-9, widened, found.levels))


def with_unit_margin(found: Solutions) -> Solutions:
    """Divide ν solutions by ρ, so that their margins are at ±1."""
    margins, _ = margins_of(found)
    return replace(
        found,
        beta=found.beta / found.spread(margins),
        scores=found.scores / found.spread(margins),
        levels=found.levels / margins[:, None],
        drifts=found.drifts / margins,
        kkt_gaps=found.kkt_gaps / margins,
        duality_gaps=found.duality_gaps / margins / margins,
        objectives=found.objectives / margins / margins,
    )


def with_costs(batch: ProgramBatch, unit: Solutions) -> tuple[ProgramBatch, Solutions]:
    """Restate ν programs, and their solutions from `with_unit_margin`, as C-classification."""
    joined, signs = batch.joined, 2 * batch.joined.groups - 1
    Cs = unit.sum_each(np.abs(unit.beta)) / unit.sum_each(np.abs(joined.start))
    restated = classification(signs, (joined.upper - joined.lower) * unit.spread(Cs))
    levels = unit.intercepts[:, None]
    return replace(batch, joined=restated), replace(unit, scores=signs + unit.scores, levels=levels)
