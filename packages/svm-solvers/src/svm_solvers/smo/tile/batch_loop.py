"""Solve programs that each fit in a tile, for all their folds and costs, in one compiled loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import RowSource, begin_tile
from svm_kernels.runtime import ShortCode, compiled_with, inlined_short
from svm_kernels.simd import claim, width

from svm_solvers.feasible import fit_into_bounds
from svm_solvers.program import gap_and_level
from svm_solvers.smo.tile.inner_shrinking import BEFORE, Goal, Workspace, new_workspace, solve_tile
from svm_solvers.smo.tile.pair_steps import BETA, GROUP, LOWER, SCORE, UPPER
from svm_solvers.stopping import Stopping

# While most support vectors are at their bound, they will be at the next C's bound too, and the
# whole solution is scaled with C. Free ones hardly change with C, and are better left as they are.
FREE_SHARE_TO_SCALE = 0.3
MOST_GROWTH = 1e4  # from the first C; scaling also multiplies the rounding of the scores
ONTO_THE_BOUND = 1 + 1e-15  # Scaling goes a little too far, and is clipped.
_BETWEEN_INTERRUPTS = 50_000_000  # steps × variables


class Outcomes(NamedTuple):
    """A row for each variant, with an entry for each variable or else for each program."""

    betas: Floats
    scores: Floats
    gaps: Floats  # of group 0, like the levels
    levels: Floats
    sizes: Floats  # Σ |β|
    n_steps: Indices


class Box(NamedTuple):
    """The constraints: bounds, and groups whose sums must stay those of `start`."""

    lower: Floats
    upper: Floats
    groups: Indices
    start: Floats


class Variants(NamedTuple):
    """The programs of a `ProgramBatch`, each with its bounds times a row of `shares`, times a C.

    `scores` belong to `beta`. `Cs` ascend, so each solution starts the next; with several, `beta`
    must be 0. A fold begins near `guess`, or if that is empty, near the fold before it.
    """

    beta: Floats
    scores: Floats
    guess: Floats
    box: Box
    rows: Indices
    starts: Indices
    shares: Floats
    Cs: Floats

    def new_outcomes(self) -> Outcomes:
        """Allocate them. A gap is infinite until its variant has been tried."""
        shape = len(self.shares) * len(self.Cs), len(self.starts) - 1
        betas, scores = np.empty((2, shape[0], len(self.beta)))
        gaps, levels, sizes = np.full(shape, np.inf), np.zeros(shape), np.zeros(shape)
        return Outcomes(betas, scores, gaps, levels, sizes, np.zeros(shape, np.int64))


class Job(NamedTuple):
    """What to solve, how closely, and where to put the outcomes."""

    variants: Variants
    n_groups: int
    goal: Goal
    found: Outcomes
    stopping: Stopping | None = None


def work_through(
    programs: Indices, tile: NDArray[Any], source: RowSource, job: Job, n_taken: Any = None
) -> None:
    """Solve these programs, until time is up. `source` fills in the rows that the tile lacks.

    Threads that share the counter `n_taken` each take the next program when they are free.
    A variant that takes `max_steps` is given up, as are those that would start from it.
    """
    variants, n_groups, goal, found, stopping = job
    workspace, place = new_workspace(len(tile), n_groups, tile.dtype), np.zeros(2, np.int64)
    queue = programs, np.zeros(1, np.int64) if n_taken is None else n_taken
    while _each_variant(queue, tile, source, variants, goal, workspace, found, place):
        if stopping and stopping.limit_reached(0, np.inf):
            return


@compiled_with(_nrt=False, pipeline_class=ShortCode)
def _each_variant(
    queue: tuple[Indices, Indices],
    tile: NDArray[Any],
    source: RowSource,
    variants: Variants,
    goal: Goal,
    workspace: Workspace,
    found: Outcomes,
    place: Indices,
) -> bool:
    """Go on from the program and the variant in `place`; return True to let Python see Ctrl-C."""
    effort, period, box, (programs, n_taken) = 0, len(variants.Cs), variants.box, queue
    while effort < _BETWEEN_INTERRUPTS:
        v = place[1]
        if v == 0:
            turn = claim(n_taken, 0)
            if turn >= len(programs):
                return False
            place[0] = programs[turn]
        m, place[1] = place[0], (v + 1) % len(found.betas)
        first, last = variants.starts[m], variants.starts[m + 1]
        if v == 0:
            begin_tile(source, variants.rows[first:last])
            _clear(workspace.table, box.groups[first:last], width(tile))

        parent = v - 1 if v % period else v - period
        _load_variant(workspace.table, variants, found, v, parent, first, last)
        if v and found.n_steps[parent, m] == goal.max_steps:
            found.n_steps[v, m] = goal.max_steps
        else:
            found.n_steps[v, m] = solve_tile(tile[: last - first], source, goal, workspace)
        _store_outcome(workspace.table, box.groups[first:last], found, v, m, first)
        effort += (found.n_steps[v, m] + 100) * (last - first + 100)
    return True


@inlined_short
def _clear(table: Floats, groups: Indices, lanes: int) -> None:
    for field in range(len(table)):
        for k in range(len(groups) + -len(groups) % lanes):
            table[field, k] = 0.0
    for k in range(len(groups)):
        table[GROUP, k] = groups[k]


@inlined_short
def _load_variant(
    table: Floats, variants: Variants, found: Outcomes, v: int, parent: int, first: int, last: int
) -> None:
    """Put variant v's bounds and start on the table, with the scores of its parent."""
    box, (fold, stage) = variants.box, divmod(v, len(variants.Cs))
    before = (found.betas[parent] if v else variants.beta)[first:last]
    scores = (found.scores[parent] if v else variants.scores)[first:last]
    start, shares, C = box.start[first:last], variants.shares[fold, first:], variants.Cs[stage]
    beta = variants.guess[first:last] if stage == 0 and len(variants.guess) else before
    may_scale = stage > 0 and C / variants.Cs[0] <= MOST_GROWTH
    should_scale = may_scale and _is_mostly_bound(before, table[LOWER], table[UPPER])
    _copy(before, table[BEFORE])
    _copy(scores, table[SCORE])
    _copy(beta, table[BETA])
    for field, bounds in (LOWER, box.lower[first:last]), (UPPER, box.upper[first:last]):
        for k in range(len(bounds)):  # Here an infinite bound times 0 is 0.
            table[field, k] = (bounds[k] if shares[k] > 0 else 0.0) * (C * shares[k])
    if should_scale:
        _scale(table, variants.scores[first:last], C / variants.Cs[stage - 1])
    if stage == 0 or should_scale:
        own = table[BETA, : len(start)]
        fit_into_bounds(own, table[LOWER], table[UPPER], box.groups[first:last], start)


@inlined_short
def _is_mostly_bound(beta: Floats, lower: Floats, upper: Floats) -> bool:
    n_free = n_used = 0
    for k in range(len(beta)):
        n_free += (lower[k] < beta[k]) & (beta[k] < upper[k])
        n_used += beta[k] != 0
    return n_free < FREE_SHARE_TO_SCALE * n_used


@inlined_short
def _scale(table: Floats, linear: Floats, ratio: float) -> None:
    for k in range(len(linear)):
        beta = ONTO_THE_BOUND * ratio * table[BETA, k]
        table[BETA, k] = table[BEFORE, k] = min(max(beta, table[LOWER, k]), table[UPPER, k])
        table[SCORE, k] = linear[k] - ratio * (linear[k] - table[SCORE, k])


@inlined_short
def _store_outcome(
    table: Floats, groups: Indices, found: Outcomes, v: int, m: int, at: int
) -> None:
    beta, scores, size = table[BETA, : len(groups)], table[SCORE, : len(groups)], 0.0
    _copy(beta, found.betas[v, at:])
    _copy(scores, found.scores[v, at:])
    gap, level = gap_and_level(table[LOWER], table[UPPER], groups, beta, scores, 0)
    for k in range(len(beta)):
        size += abs(beta[k])
    found.gaps[v, m], found.levels[v, m], found.sizes[v, m] = gap, level, size


@inlined_short
def _copy(values: Floats, into: Floats) -> None:
    for k in range(len(values)):
        into[k] = values[k]
