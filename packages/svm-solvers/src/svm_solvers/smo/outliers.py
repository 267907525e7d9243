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
from svm_runtime import cached_property

from svm_solvers.batch import ProgramBatch
from svm_solvers.program import Program
from svm_solvers.smo.plan import Settings
from svm_solvers.smo.solver import solve_batch
from svm_solvers.smo.state import KnownScores
from svm_solvers.smo.tile import Goal, solve_subproblem
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import Stopping, StopReason

_NUDGE = 0.1  # of the tolerance: how far to either side of the boundary its rows are put
_LITTLE_ROOM = 0.02  # of the share ν. With the rest clearly outside, the boundary's rows stay in.
_FEW_ROWS = 256  # Up to here, fixed costs outweigh the whole matrix.
_FLAT, _CLEAR_OF_ROUNDING = 10, 1e-5  # × the tolerance
_SAME_ROW = 1e-11  # Sums of kernel values that differ by a smaller share belong to copies of a row.


def with_outliers_outside(
    gram: Gram, program: Program, found: Solutions, stopping: Stopping, settings: Settings
) -> Solutions:
    """Change the solution of one `one_class` program, to leave up to the share ν outside."""
    weights, allowed, tol = program.upper, program.start.sum(), stopping.tol
    values = found.levels[0] - found.scores
    is_outside = values < -tol
    room = allowed * (1 + 1e-9) - weights[is_outside].sum()
    is_open = room > _LITTLE_ROOM * allowed and not found.reasons
    if is_open and _is_flat(found.scores, tol):  # Any level is optimal within the tolerance.
        order = values.argsort(kind="stable")
        first_inside = order[np.count_nonzero(weights[order[:-1]].cumsum() <= allowed)]
        shift = np.clip(_CLEAR_OF_ROUNDING * tol - values[first_inside], -tol / 2, tol / 2)
        return replace(found, levels=found.levels + shift)
    if is_open:
        tied, nudge = (np.abs(values) <= tol).nonzero()[0], _NUDGE * tol
        solver = (_OnTile if len(weights) <= _FEW_ROWS else _Again)(gram, program, found, settings)
        copy_of = _number_copies(solver.sums(tied, 2 + np.sin(tied)))
        is_outside[tied] = _most_isolated(found.beta[tied], weights[tied], copy_of, room)
        targets = np.where(is_outside, -nudge, nudge)  # A free row's decision value is its target.
        nudged = solver.solve(targets, replace(stopping.after(int(found.n_steps[0])), tol=nudge))
        if not nudged.reasons:
            n_steps, scores = found.n_steps + nudged.n_steps, nudged.scores - targets
            found = Solutions.at(program, found.starts, nudged.beta, scores, n_steps)
            found.levels[:] = nudged.levels
            return found
        if nudged.reasons[0] != StopReason.PRECISION:  # A finer tolerance than float64 has.
            found.reasons.update(nudged.reasons)

    # The rows on the boundary would fall to either side by chance, so it moves out past them.
    outermost = found.scores.max(initial=-np.inf, where=found.beta < weights)
    return replace(found, levels=np.maximum(found.levels, outermost + tol / 5))


def _is_flat(scores: Floats, tol: float) -> bool:
    """Whether w = 0, as for the linear kernel on rows round the origin. No row then stands out."""
    return bool(scores.max() > 0 and np.abs(scores).max() < _FLAT * tol)


def _most_isolated(
    beta: Floats, weights: Floats, copy_of: Indices, room: float
) -> NDArray[np.bool_]:
    """Choose among tied variables, up to a weight of `room`. Copies of a row go together."""
    totals = np.bincount(copy_of, weights)
    lifts = np.bincount(copy_of, beta) / totals
    order, fits = (-lifts).argsort(kind="stable"), np.empty(len(totals), bool)
    fits[order] = totals[order].cumsum() <= room
    return fits[copy_of]


def _number_copies(sums: Floats) -> Indices:
    """Give equal rows one number. They have equal kernel values, and so equal irregular sums."""
    order = sums.argsort()
    sums, numbers = sums[order], np.zeros(len(sums), np.int64)
    numbers[order[1:]] = (sums[1:] - sums[:-1] > _SAME_ROW * np.abs(sums[1:])).cumsum()
    return numbers


class _Again:
    """Goes on from the solution that was found."""

    def __init__(self, gram: Gram, program: Program, found: Solutions, settings: Settings) -> None:
        self.gram, self.program, self.found, self.settings = gram, program, found, settings

    def sums(self, variables: Indices, factors: Floats) -> Floats:
        """Return K[variables, variables] @ factors."""
        rows = self.program.rows[variables]
        return self.gram.apply_exactly(rows, rows, factors[None])[0] if len(rows) else factors

    def solve(self, linear: Floats, stopping: Stopping) -> Solutions:
        """Solve the program with this linear term."""
        found = self.found
        batch = ProgramBatch.of([replace(self.program, linear=linear, start=found.beta)])
        known = KnownScores(found.beta, found.scores + linear, found.drifts[0])
        return solve_batch(self.gram, batch, stopping, self.settings, known=[known])


class _OnTile(_Again):
    """Does so on the whole matrix, without which a fit of few rows takes over a fifth longer."""

    @cached_property
    def tile(self) -> Floats:
        return self.gram.in_float64().tile(self.program.rows)

    def sums(self, variables: Indices, factors: Floats) -> Floats:
        return np.asarray(np.einsum("ij,j->i", self.tile[variables][:, variables], factors))

    def solve(self, linear: Floats, stopping: Stopping) -> Solutions:
        program, found, beta = self.program, self.found, self.found.beta.copy()
        goal = Goal(stopping.aim(1), int(min(stopping.iterations_left(0), 2**62)))
        bounds, scores = (program.lower, program.upper), found.scores + linear
        n_steps = solve_subproblem(self.tile, scores, beta, bounds, program.groups, goal)
        scores = linear - np.einsum("ij,j->i", self.tile[:, : len(beta)], beta)
        nudged = Solutions.at(program, found.starts, beta, scores, np.array([n_steps]))
        return nudged if nudged.kkt_gaps[0] <= stopping.tol else super().solve(linear, stopping)
