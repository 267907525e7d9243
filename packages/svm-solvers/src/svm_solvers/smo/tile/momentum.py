"""Momentum for SMO, whose pairs zigzag along a valley in which all free variables drift together.

Every so many steps, β is pushed further along its change since the last push, towards the lowest
point of that line. The scores are linear in β, so they follow without a kernel value. Only the few
variables that the push takes past a bound need their rows.

Without it, the last tile of letter or of magic takes over twice as long.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats
from svm_runtime import ShortCode, callback_with, inlined_short
from svm_runtime.simd import load, padded_like, store, width

from svm_solvers.smo.tile.subset import (
    BETA,
    GROUP,
    HEIGHT,
    LOWER,
    ROUNDING,
    SCORE,
    UPPER,
    Subset,
    mark_bounds,
)

# Between pushes comes a step for every so many free variables, or else the fewest.
_FREE_PER_STEP, _FEWEST_STEPS = 4, 64
_FEWEST_AT_FIRST = 256  # An easy program ends sooner, and so never waits for this code to compile.
_FREE_PER_STOPPED = 4  # With fewer, variables still jump from bound to bound: there is no valley.
_LONGEST = 0.9  # of the last change. From 1 on, the pushes would add up without limit.


@inlined_short
def first_pause(count: int) -> int:
    """Return the number of steps on so many members that come before the first push."""
    return max(_FEWEST_AT_FIRST, count // _FREE_PER_STEP)


@callback_with(_nrt=False, pipeline_class=ShortCode)
def push(values: NDArray[Any], table: Floats, subset: Subset, count: int, scale: float) -> None:
    """Push the members on, and set the subset's `pause`."""
    work, earlier = subset.work, subset.earlier
    slope = curvature = 0.0
    n_free = n_stopped = 0
    for k in range(np.uint64(count)):
        member, height = subset.members[k], np.float64(work[HEIGHT, k])
        change, is_free = table[BETA, member] - earlier[BETA, k], _is_free(table, member)
        slope += change * height
        curvature += change * (earlier[SCORE, k] - height)
        n_free += is_free
        n_stopped += (change != 0) & (not is_free)
    pays = slope > 0 and curvature > 0 and n_free > _FREE_PER_STOPPED * n_stopped
    length = min(slope / curvature, _LONGEST) if pays else 0.0

    for k in range(np.uint64(count)):
        height = np.float64(work[HEIGHT, k])
        work[HEIGHT, k], earlier[SCORE, k] = height + length * (height - earlier[SCORE, k]), height
    for group in range(subset.n_groups):
        _move_group(values, table, subset, count, scale, group, length)
    subset.pause[0] = max(_FEWEST_STEPS, n_free // _FREE_PER_STEP)


@inlined_short
def _move_group(
    values: NDArray[Any],
    table: Floats,
    subset: Subset,
    count: int,
    scale: float,
    group: int,
    length: float,
) -> None:
    """Push β in the first turn. The free variables, then any, take what the bounds have cut off."""
    work, excess = subset.work, 0.0
    for turn in range(3):
        for k in range(np.uint64(count)):
            if turn > 0 and excess == 0:
                return
            member, row = subset.members[k], subset.offsets[k]
            if row < 0 or table[GROUP, member] != group:  # One without a row has never moved.
                continue
            beta, lower, upper = table[BETA, member], table[LOWER, member], table[UPPER, member]
            if turn == 0:
                foreseen = wanted = beta + length * (beta - subset.earlier[BETA, k])
                subset.earlier[BETA, k] = beta
            elif turn == 2 or lower < beta < upper:
                foreseen, wanted, excess = beta, beta + excess, 0.0
            else:
                continue
            dust = ROUNDING * abs(beta)
            beta = lower if wanted <= lower + dust else upper if wanted >= upper - dust else wanted
            table[BETA, member], excess = beta, excess + (wanted - beta)
            mark_bounds(work, k, group, beta < upper, beta > lower)
            if beta != foreseen:
                for at in range(0, padded_like(work, count), width(work)):
                    change = load(values, row + at) * ((beta - foreseen) * scale)
                    store(work, (HEIGHT, at), load(work, (HEIGHT, at)) - change)


@inlined_short
def _is_free(table: Floats, member: Any) -> Any:
    beta = table[BETA, member]
    return (table[LOWER, member] < beta) & (beta < table[UPPER, member])
