"""The innermost level: SMO's steps, on some of a tile's variables.

Each step raises the variable with the highest score, and lowers the one that then promises the
largest fall of the objective, (gᵢ − gⱼ)² / curvature (Fan, Chen and Lin, JMLR 2005).

Both searches are branch-free passes over whole vectors. A variable at its bound has a huge penalty
added to its score, and each candidate carries its position in its lowest bits, so that a plain
maximum is also an argmax. The choice is therefore only nearly the best, which costs nothing: the
levels above decide when the problem is solved.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats
from svm_kernels.engine import RowSource, diagonal_of, place_of
from svm_runtime import call_at, inlined_short
from svm_runtime.simd import (
    VECTOR_BYTES,
    bits,
    filled,
    from_bits,
    largest,
    load,
    maximum,
    padded_like,
    positions,
    prefetch_vector,
    store,
    width,
)

from svm_solvers.smo.plan import MAX_TILE
from svm_solvers.smo.tile.momentum import first_pause
from svm_solvers.smo.tile.subset import (
    BETA,
    GROUP,
    HALF_DIAGONAL,
    HEIGHT,
    LOWER,
    NO_FALL,
    NO_RISE,
    PENALTY,
    ROUNDING,
    SCORE,
    UPPER,
    Subset,
    mark_bounds,
)

_POSITION = MAX_TILE - 1  # the lowest bits of a key

# Overshooting shortens SMO's zigzag by about a sixth. The first steps, which may be all, are exact.
_OVERSHOOT, _EXACT_STEPS = 1.3, 16
_VECTORS_AHEAD = 2048 // VECTOR_BYTES


@inlined_short
def take_steps(
    tile: NDArray[Any],
    source: RowSource,
    table: Floats,
    subset: Subset,
    count: int,
    middles: tuple[float, float],
    target: float,
    max_steps: int,
) -> int:
    """Bring the gap of `count` members down to `target`, and return the steps taken.

    The table's β changes. Its scores do so only if all variables are members. The result is −1 if
    momentum is due, but not loaded.
    """
    offsets, work = subset.offsets, subset.work
    is_whole, n_groups = count == len(tile), subset.n_groups
    values = tile.reshape(-1) if is_whole else subset.short_rows
    length, scale = padded_like(work, count), 1.0 / target
    flat = _enter(tile, source, table, subset, count, length, middles, scale)

    steps = idle_groups = group = written = 0
    step = floor = other_floor = 0.0
    row_i = row_j = -1
    next_push = first_pause(count)
    while True:
        i = _move_and_choose(values, row_i, row_j, step * scale, work, length, group, floor)
        # Scores that run away without bounds can outweigh the penalty of a spare lane.
        if steps == max_steps or i >= count:
            break
        if steps == next_push:
            if not subset.momentum:
                return -1
            call_at(subset.momentum, (values, table, subset, count, scale))
            next_push, row_i = next_push + subset.pause[0], row_j
            continue
        if offsets[i] < 0:
            written = _fetch(tile, source, subset, i, is_whole, length, written)
        row_i = row_j = offsets[i]
        j, spread = _partner(values, row_i, work, length, i, group, flat)
        difference = np.float64(work[HEIGHT, i] - work[HEIGHT, j] - work[NO_FALL + 2 * group, j])
        if spread > 1.0 and difference > 0 and work[NO_RISE + 2 * group, i] == 0 and j < count:
            if offsets[j] < 0:
                written = _fetch(tile, source, subset, j, is_whole, length, written)
            row_j = offsets[j]
            halves = np.float64(work[HALF_DIAGONAL, i]) + np.float64(work[HALF_DIAGONAL, j])
            curvature = max(2.0 * (halves - np.float64(values[np.uint64(row_i) + j])), flat)
            stride = target * (_OVERSHOOT if steps >= _EXACT_STEPS else 1.0)
            step = _move_pair(table, subset, i, j, group, difference * stride / curvature)
            steps, idle_groups, floor = steps + 1, 0, work[HEIGHT, i] - spread
        else:
            idle_groups += 1
            if idle_groups == n_groups:
                break
        if n_groups == 2:  # They take turns.
            group, floor, other_floor = 1 - group, other_floor, floor

    if is_whole:
        for k in range(count):
            table[SCORE, k] = work[HEIGHT, k] * target + middles[np.int64(table[GROUP, k])]
    return steps


@inlined_short
def _move_pair(table: Floats, subset: Subset, i: Any, j: Any, group: int, step: float) -> float:
    """Raise member i and lower member j, as far as their bounds allow; return that step."""
    up, down = subset.members[i], subset.members[j]
    rising, top = table[BETA, up], table[UPPER, up]
    falling, bottom = table[BETA, down], table[LOWER, down]
    step = min(step, min(top - rising, falling - bottom))
    # A variable within rounding of its bound goes onto it, or it would count as free.
    reach = step + ROUNDING * (abs(rising) + abs(falling))
    table[BETA, up] = rising = top if reach >= top - rising else rising + step
    table[BETA, down] = falling = bottom if reach >= falling - bottom else falling - step
    mark_bounds(subset.work, i, group, rising < top, rising > table[LOWER, up])
    mark_bounds(subset.work, j, group, falling < table[UPPER, down], falling > bottom)
    return step


@inlined_short
def _enter(
    tile: NDArray[Any],
    source: RowSource,
    table: Floats,
    subset: Subset,
    count: int,
    length: int,
    middles: tuple[float, float],
    scale: float,
) -> float:
    """Fill the work array, and return the smallest curvature that rounding can tell from 0.

    Scores are counted from the middle of the gap in units of the target, which suits float32.
    """
    work, largest_diagonal = subset.work, 0.0
    for field in range(len(work)):
        for at in range(0, length, width(work)):
            store(work, (field, at), PENALTY if field >= NO_RISE else 0.0)
    for spare in range(count, length):
        subset.members[spare] = 0
    for k in range(np.uint64(count)):
        member = subset.members[k]
        beta, group = table[BETA, member], np.int64(table[GROUP, member])
        subset.offsets[k] = -1
        work[HEIGHT, k] = (table[SCORE, member] - middles[group]) * scale
        subset.earlier[SCORE, k], subset.earlier[BETA, k] = work[HEIGHT, k], beta
        diagonal = diagonal_of(source, tile, member)
        work[HALF_DIAGONAL, k] = 0.5 * diagonal
        mark_bounds(work, k, group, beta < table[UPPER, member], beta > table[LOWER, member])
        largest_diagonal = max(largest_diagonal, abs(diagonal))
    return max(1e-14 * largest_diagonal, 1e-300)


@inlined_short
def _fetch(
    tile: NDArray[Any],
    source: RowSource,
    subset: Subset,
    k: int,
    is_whole: bool,
    length: int,
    written: int,
) -> int:
    """Find member k's kernel row, or copy it after the `written` values; return their number."""
    place = place_of(source, tile, np.int64(subset.members[k]))  # type: ignore[arg-type]
    if is_whole:
        subset.offsets[k] = place * tile.shape[1]
        return written
    subset.offsets[k] = written
    row, short, members = tile[place], subset.short_rows[written:], subset.members
    for pair in range(np.uint64(length // 2)):
        at, after = pair + pair, pair + pair + np.uint64(1)
        short[at], short[after] = row[members[at]], row[members[after]]
    return written + length


@inlined_short
def _read_ahead(values: NDArray[Any], at: int) -> None:
    """A large tile's rows come from main memory, and the CPU's prefetcher starts too late."""
    prefetch_vector(values, at + _VECTORS_AHEAD * width(values))


@inlined_short
def _move_and_choose(
    values: NDArray[Any],
    up: int,
    down: int,
    step: float,
    work: NDArray[Any],
    length: int,
    group: int,
    floor: float,
) -> Any:
    """Step along two kernel rows, if they differ, and find the best variable to raise.

    Keys are measured from `floor`, the last lowest score, to spend their few digits on the gap.
    """
    best, position = filled(work, -PENALTY), positions(work)
    for at in range(0, length, width(work)):
        score = load(work, (HEIGHT, at))
        if up != down:
            _read_ahead(values, down + at)
            score = score - (load(values, up + at) - load(values, down + at)) * step
            store(work, (HEIGHT, at), score)
        height = score - floor - load(work, (NO_RISE + 2 * group, at))
        best = maximum(best, from_bits((bits(height) & ~_POSITION) | position))
        position += width(work)
    return np.uint64(largest(bits(filled(work, largest(best)))) & _POSITION)


@inlined_short
def _partner(
    values: NDArray[Any], row: int, work: NDArray[Any], length: int, i: int, group: int, flat: float
) -> tuple[Any, float]:
    """Find the variable to lower, and the largest difference of scores.

    A positive float's bits are nearly its logarithm, so shifting and subtracting them ranks
    difference / √curvature without a division.
    """
    top, half_diagonal = work[HEIGHT, i], work[HALF_DIAGONAL, i]
    best, spread = bits(filled(work, -0.0)), filled(work, 0.0)  # −0 is the lowest integer.
    position = positions(work)
    for at in range(0, length, width(work)):
        _read_ahead(values, row + at)
        difference = top - load(work, (HEIGHT, at)) - load(work, (NO_FALL + 2 * group, at))
        curvature = half_diagonal + load(work, (HALF_DIAGONAL, at)) - load(values, row + at)
        gain = bits(maximum(difference, 0.0)) - (bits(maximum(curvature, flat)) >> 1)
        best, spread = maximum(best, (gain & ~_POSITION) | position), maximum(spread, difference)
        position += width(work)
    return np.uint64(largest(best) & _POSITION), largest(spread)
