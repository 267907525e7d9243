"""Solve programs that each fit in a tile, for all their folds and costs, in one compiled loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import RowSource, begin_tile
from svm_runtime import call_at, compiled_short, inlined_short
from svm_runtime.simd import claim, padded_like

from svm_solvers.batch import ProgramBatch
from svm_solvers.feasible import fit_into_bounds, zero_if_optimal
from svm_solvers.program import gap_and_level
from svm_solvers.smo.tile.batch_loop import BETWEEN_INTERRUPTS, Queue
from svm_solvers.smo.tile.inner_shrinking import load_what_it_lacked, new_workspace
from svm_solvers.smo.tile.subset import BETA, LOWER, SCORE, UPPER
from svm_solvers.smo.tile.workspace import BEFORE, LACKING, STEPS, Goal, Workspace
from svm_solvers.stopping import Stopping

# While most support vectors are at their bound, they will be at the next C's bound too, and the
# whole solution is scaled with C. Free ones hardly change with C, and are better left as they are.
FREE_SHARE_TO_SCALE = 0.3
MOST_GROWTH = 1e4  # from the first C; scaling also multiplies the rounding of the scores
ONTO_THE_BOUND = 1 + 1e-15  # Scaling goes a little too far, and is clipped.


class Outcomes(NamedTuple):
    """A row for each variant, with an entry for each variable or else for each program."""

    betas: Floats
    scores: Floats
    gaps: Floats
    levels: Floats
    sizes: Floats  # Σ |β|
    n_steps: Indices


class Variants(NamedTuple):
    """The programs of a `ProgramBatch`, each with its bounds times a row of `shares`, times a C.

    They have one group, whose sum stays that of `start`. `Cs` ascend, so each solution starts the
    next. A fold begins near `guess`, or if that is empty, near the fold before it. One that has
    used up the `allowance` of steps is too hard for a tile.
    """

    linear: Floats
    lower: Floats
    upper: Floats
    start: Floats
    groups: Indices
    rows: Indices
    starts: Indices
    guess: Floats
    shares: Floats
    Cs: Floats
    allowance: int
    found: Outcomes

    @classmethod
    def of(
        cls, batch: ProgramBatch, guess: Floats, shares: Floats, Cs: Floats, allowance: int
    ) -> "Variants":
        """Add room for the outcomes. A gap is infinite until its variant has been tried."""
        shape, joined = (len(shares) * len(Cs), len(batch)), batch.joined
        betas, scores = np.zeros((shape[0], len(batch.rows))), np.tile(joined.linear, (shape[0], 1))
        gaps, levels, sizes = np.full(shape, np.inf), np.zeros(shape), np.zeros(shape)
        found = Outcomes(betas, scores, gaps, levels, sizes, np.zeros(shape, np.int64))
        program = joined.linear, joined.lower, joined.upper, joined.start, joined.groups
        return cls(*program, batch.rows, batch.starts, guess, shares, Cs, allowance, found)

    def solve(
        self, queue: Queue, tile: NDArray[Any], source: RowSource, goal: Goal, stopping: Stopping
    ) -> None:
        """Like `Tables.solve`. Variants that would start from one that gave up are left out."""
        workspace, place = new_workspace(len(tile), 1, tile.dtype), np.zeros(2, np.int64)
        while _each_variant(queue, tile, source, self, goal, workspace, place):
            if stopping.limit_reached(0, np.inf):
                goal = goal._replace(max_steps=0)
        load_what_it_lacked(workspace)


@compiled_short
def _each_variant(
    queue: Queue,
    tile: NDArray[Any],
    source: RowSource,
    variants: Variants,
    goal: Goal,
    workspace: Workspace,
    place: Indices,
) -> bool:
    """Go on from the program and the variant in `place`; return True to let Python see Ctrl-C."""
    effort, period, found = 0, len(variants.Cs), variants.found
    while effort < BETWEEN_INTERRUPTS:
        v = place[1]
        if v == 0:
            turn = claim(queue.n_taken, 0)
            if turn >= len(queue.programs):
                return False
            place[0] = queue.programs[turn]
        m, place[1] = place[0], (v + 1) % len(found.betas)
        first, last = variants.starts[m], variants.starts[m + 1]
        if v == 0:
            begin_tile(source, variants.rows[first:last])
            _clear(workspace.table, padded_like(tile, last - first))

        parent = v - 1 if v % period else v - period
        _load_variant(workspace.table, variants, v, parent, first, last)
        if v and found.n_steps[parent, m] == variants.allowance:
            found.n_steps[v, m] = variants.allowance
        else:
            call_at(workspace.smo, (tile[: last - first], source, goal, workspace))
            if workspace.outcome[LACKING]:
                return False
            found.n_steps[v, m] = workspace.outcome[STEPS]
        _store_outcome(workspace.table, variants.groups[first:last], found, v, m, first)
        effort += (found.n_steps[v, m] + 100) * (last - first + 100)
    return True


@inlined_short
def _clear(table: Floats, length: int) -> None:
    for field in range(len(table)):
        for k in range(length):
            table[field, k] = 0.0


@inlined_short
def _load_variant(
    table: Floats, variants: Variants, v: int, parent: int, first: int, last: int
) -> None:
    """Put variant v's bounds and start on the table, with the scores of its parent."""
    found, (fold, stage) = variants.found, divmod(v, len(variants.Cs))
    before = found.betas[parent if v else 0, first:last]  # The first is still zero.
    scores = (found.scores[parent] if v else variants.linear)[first:last]
    start, shares, C = variants.start[first:last], variants.shares[fold, first:], variants.Cs[stage]
    beta = variants.guess[first:last] if stage == 0 and len(variants.guess) else before
    may_scale = stage > 0 and C / variants.Cs[0] <= MOST_GROWTH
    should_scale = may_scale and _is_mostly_bound(before, table[LOWER], table[UPPER])
    lower, upper = variants.lower[first:last], variants.upper[first:last]
    for k in range(np.uint64(last - first)):
        table[BEFORE, k], table[SCORE, k], table[BETA, k] = before[k], scores[k], beta[k]
        # Here an infinite bound times 0 is 0.
        table[LOWER, k] = (lower[k] if shares[k] > 0 else 0.0) * (C * shares[k])
        table[UPPER, k] = (upper[k] if shares[k] > 0 else 0.0) * (C * shares[k])
    if should_scale:
        _scale(table, variants.linear[first:last], C / variants.Cs[stage - 1])
    if stage == 0 or should_scale:
        own = table[BETA, : len(start)]
        fit_into_bounds(own, table[LOWER], table[UPPER], variants.groups[first:last], start)
        zero_if_optimal(own, variants.linear[first:last], table[LOWER], table[UPPER])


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
    gap, level = gap_and_level(table[LOWER], table[UPPER], groups, beta, scores, 0)
    kept_beta, kept_scores = found.betas[v, at:], found.scores[v, at:]
    for k in range(np.uint64(len(beta))):
        kept_beta[k], kept_scores[k], size = beta[k], scores[k], size + abs(beta[k])
    found.gaps[v, m], found.levels[v, m], found.sizes[v, m] = gap, level, size
