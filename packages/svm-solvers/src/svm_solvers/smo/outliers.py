"""Decide which rows on a one-class boundary fall outside it.

An isolated row becomes a free support vector: its own term lifts it onto the boundary, however far
away it is. So its decision value is 0 like any other free row's, and only its multiplier shows how
much lifting it needed. The rows that needed most fill the share ν. The program is then solved again
with a linear term, well within the tolerance, that puts them just outside and the rest just inside.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices

from svm_solvers.batch import ProgramBatch
from svm_solvers.program import Program, Solution
from svm_solvers.smo.plan import Settings
from svm_solvers.smo.solver import solve_batch
from svm_solvers.smo.state import KnownScores
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import Stopping, StopReason

_NUDGE = 0.1  # of the tolerance: how far to either side of the boundary its rows are put
_NEARLY_ALL = 0.98  # of the share ν. With so much clearly outside, the boundary's rows stay in.
_SAME_ROW = 1e-11  # Sums of kernel values that differ by a smaller share belong to copies of a row.


def with_outliers_outside(
    gram: Gram, program: Program, solution: Solution, stopping: Stopping, settings: Settings
) -> Solution:
    """Return a solution of a `one_class` program that leaves up to the share ν outside."""
    weights, allowed = program.upper, program.start.sum()
    values = solution.levels[0] - solution.scores
    is_outside = values < -stopping.tol
    is_open = weights[is_outside].sum() < _NEARLY_ALL * allowed
    if is_open and solution.stop_reason == StopReason.CONVERGED:
        tied = (np.abs(values) <= stopping.tol).nonzero()[0]
        room = allowed * (1 + 1e-9) - weights[is_outside].sum()
        is_outside[tied] = _most_isolated(gram, program, solution.beta, tied, room)
        nudge = _NUDGE * stopping.tol
        targets = np.where(is_outside, -nudge, nudge)  # A free row's decision value is its target.
        batch = ProgramBatch.of([replace(program, linear=targets, start=solution.beta)])
        limits = replace(stopping.after(solution.n_steps), tol=nudge)
        known = KnownScores(solution.beta, solution.scores + targets, solution.drift)
        (nudged,) = solve_batch(gram, batch, limits, settings, known=[known])
        if nudged.stop_reason == StopReason.CONVERGED:
            n_steps = np.array([solution.n_steps + nudged.n_steps])
            (found,) = Solutions.at(
                program, batch.starts, nudged.beta, nudged.scores - targets, n_steps
            )
            return replace(found, levels=nudged.levels)
        if nudged.stop_reason != StopReason.PRECISION:  # A finer tolerance than float64 has.
            solution = replace(solution, stop_reason=nudged.stop_reason)

    # The rows on the boundary would fall to either side by chance, so it moves out past them.
    outermost = solution.scores.max(initial=-np.inf, where=solution.beta < weights)
    return replace(solution, levels=np.maximum(solution.levels, outermost + stopping.tol / 5))


def _most_isolated(
    gram: Gram, program: Program, beta: Floats, tied: Indices, room: float
) -> NDArray[np.bool_]:
    """Choose among the tied variables, up to a weight of `room`. Copies of a row go together."""
    if not len(tied):
        return np.zeros(0, bool)
    copy_of = _number_copies(gram, program.rows[tied])
    weights = np.bincount(copy_of, program.upper[tied])
    lifts = np.bincount(copy_of, beta[tied]) / weights
    order, fits = (-lifts).argsort(kind="stable"), np.empty(len(weights), bool)
    fits[order] = weights[order].cumsum() <= room
    return fits[copy_of]


def _number_copies(gram: Gram, rows: Indices) -> Indices:
    """Give equal rows one number. They have equal kernel values, and so equal irregular sums."""
    factors = 2 + np.sin(np.arange(len(rows)))
    (sums,) = gram.apply_exactly(rows, rows, factors[None])
    order = sums.argsort()
    sums, numbers = sums[order], np.zeros(len(rows), np.int64)
    numbers[order[1:]] = (sums[1:] - sums[:-1] > _SAME_ROW * np.abs(sums[1:])).cumsum()
    return numbers
