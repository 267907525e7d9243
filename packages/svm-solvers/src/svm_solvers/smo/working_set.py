"""Choose the variables for the next tile."""

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import compiled_brief

from svm_solvers.smo.active_set import ActiveSet

# A tile grows by up to this factor to take in all active variables, and finish them in one round.
_STRETCH = 1.4
_DISPLACED = 1.2  # Each kept variable takes the place of this many random ones.
_SAMPLED = 16  # one key in this many
LARGEST_WORKING_SET = 1440


def usual_size(n_variables: int, n_programs: int) -> int:
    """Larger tiles need fewer rounds, but their own values must stay a small part of the work."""
    size = min(1024, max(512, n_variables // 256 * 64))
    return size if n_programs == 1 else size * LARGEST_WORKING_SET // 1024


def choose_working_set(state: ActiveSet, previous: Indices, size: int, seed: int) -> Indices:
    """Return violators from both ends of the scores, then the free variables of `previous`.

    Without those free variables, each tile would undo much of the last one's work. They take up
    to half of the set, newest first.

    The worst violators tend to lie together, so that mending a few mends them all and the rest of
    the tile is wasted. Some places therefore go to violators drawn at random: most places while
    variables jump from bound to bound, and fewer once many are free and fine adjustment counts.
    """
    active = state.active
    if len(active) <= _STRETCH * size:
        return active
    kept = previous[state.are_free(previous)][: size // 2]
    room = size - len(kept)
    random_share = 1.0 - _DISPLACED * len(kept) / size

    is_kept = np.zeros(len(state.rows), bool)
    is_kept[kept] = True
    keys, candidates = np.empty(len(active)), np.empty(len(active), np.int64)
    draws = random_share * room / 2
    n_rising, n_falling = _rank_by_direction(
        active,
        state.violations,
        state.can_increase,
        is_kept,
        state.gap,
        draws,
        seed,
        keys,
        candidates,
    )
    take_rising = min(n_rising, max(room // 2, room - n_falling))
    rising, falling = slice(0, n_rising), slice(len(active) - n_falling, None)
    return np.concatenate(
        [
            _lowest(keys[rising], candidates[rising], take_rising),
            _lowest(keys[falling], candidates[falling], room - take_rising),
            kept,
        ]
    )


def _lowest(keys: Floats, candidates: Indices, count: int) -> Indices:
    if count >= len(keys) or count == 0:
        return candidates[:count]
    if len(keys) > _SAMPLED * count:  # Most keys can be ruled out by a sample of them.
        rank = 2 * count // _SAMPLED
        low = np.flatnonzero(keys <= np.partition(keys[::_SAMPLED], rank)[rank])
        if len(low) >= count:
            keys, candidates = keys[low], candidates[low]
    # A threshold, unlike argpartition, gives the same order on every machine.
    threshold = np.partition(keys, count - 1)[count - 1]
    lowest: Indices = np.append(candidates[keys < threshold], candidates[keys == threshold])
    return lowest[:count]


@compiled_brief
def _rank_by_direction(
    active: Indices,
    violations: Floats,
    can_increase: NDArray[np.bool_],
    is_kept: NDArray[np.bool_],
    gap: float,
    draws: float,
    seed: int,
    keys: Floats,
    candidates: Indices,
) -> tuple[int, int]:
    """Put rising candidates at the front and falling ones at the back, and count them.

    The lowest keys go to the very worst violators and to about `draws` random ones on each side.
    Chance also breaks ties: all scores of a class are equal at first, and files are often sorted.
    """
    rising_violators = falling_violators = 0
    for position in range(len(active)):
        rising_violators += (violations[position] > 0) & can_increase[position]
        falling_violators += (violations[position] > 0) & (not can_increase[position])

    n_rising = n_falling = 0
    for position in range(len(active)):
        k, violation, up = active[position], violations[position], can_increase[position]
        hashed = np.uint64(k + seed * 1_000_003) * np.uint64(0x9E3779B97F4A7C15)
        chance = np.int64(hashed >> np.uint64(40)) / 2**24
        drawn = (violation > 0) & (chance * (rising_violators if up else falling_violators) < draws)
        at = np.uint64(n_rising if up else len(active) - 1 - n_falling)
        keys[at] = (chance * 1e-6 - (drawn | (violation > 0.499 * gap))) * gap - violation
        candidates[at] = k
        is_new = not is_kept[np.uint64(k)]
        n_rising += is_new & up
        n_falling += is_new & (not up)
    return n_rising, n_falling
