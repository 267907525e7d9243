"""Choose the variables for the next tile."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_runtime import compiled_brief, inlined_short

from svm_solvers.smo.state import SolverState

# A tile grows by up to this factor to take in all active variables, and finish them in one round.
_STRETCH = 1.4
# Once this share of a usual tile is free, up to so many active variables all go into one.
_CROWDED, _LARGEST_WHOLE = 0.4, 2304
_SHARED_GROWTH = 1.4  # of a tile that folds share, since each has its own violators
# A tile grows with the root of the active variables, until its columns would crowd the CPU's cache.
_VALUES_PER_ACTIVE, _LARGEST_BY_ROOT = 16, 2048
_ACTIVE_PER_PLACE, _LARGEST_GROWN = 512, 4096  # Among millions it grows again, to 66 MB in float32.
# Neighbours take this share of a tile once the free variables fill so many tiles, and have had so
# many turns each. Without them, magic at C = 1,000 and γ = 0.4 takes twice as long.
_NEIGHBOURS, _TILES_OF_FREE, _TURNS = 0.75, 1.5, 5


class _Ranking(NamedTuple):
    """What the active variables' keys are made from. The lowest keys are chosen."""

    active: Indices
    violations: Floats
    can_increase: NDArray[np.bool_]
    n_rising: int
    n_falling: int
    gap: float
    draws: float
    seed: int


def usual_size(n_variables: int, n_programs: int) -> int:
    """Larger tiles need fewer rounds, but their own values must stay a small part of the work."""
    size = min(1024, max(512, n_variables // 256 * 64))
    return _staggered(size if n_programs == 1 else int(size * _SHARED_GROWTH))


def _staggered(size: int) -> int:
    """Return an odd multiple of 64. Rows a power of two apart would compete in the CPU's cache."""
    return size // 64 * 64 | 64


def grown_size(usual: int, n_active: int, n_free: int) -> int:
    """Let the tile grow, given how many variables of the last one are free.

    Free variables that do not fit in one tile take tens of rounds to settle, so one larger tile of
    all active variables is then cheaper. Among very many, a larger tile is still a small part of
    the work, and saves passes over the scores and round trips to a cluster.

    >>> [grown_size(1088, 2000, n_free) for n_free in (300, 600)]
    [1088, 2000]
    >>> [grown_size(1088, n_active, 0) for n_active in (50_000, 300_000, 10**7)]
    [1088, 2112, 4160]
    """
    if n_free >= _CROWDED * usual and n_active <= _LARGEST_WHOLE:
        return n_active
    by_root = min(_LARGEST_BY_ROOT, math.isqrt(_VALUES_PER_ACTIVE * n_active))
    grown = max(by_root, min(_LARGEST_GROWN, n_active // _ACTIVE_PER_PLACE))
    return max(usual, _staggered(grown))


def needs_neighbours(state: SolverState, previous: Indices, size: int, n_rounds: int) -> bool:
    """Whether the free variables overflow a tile, and are slow to settle."""
    if 2 * np.count_nonzero(state.are_free(previous)) <= size:
        return False
    n_free = int(np.count_nonzero(state.are_free(state.active)))
    return _TILES_OF_FREE * size < n_free < n_rounds * size / _TURNS


def choose_working_set(
    state: SolverState, previous: Indices, size: int, seed: int, *, is_local: bool
) -> Indices:
    """Return violators from both ends of the scores, then the free variables of `previous`.

    Without those free variables, each tile would undo much of the last one's work. They take up
    to a third of the set, newest first. If `is_local`, neighbours take their place.

    The worst violators tend to lie together, so that mending a few mends them all and the rest of
    the tile is wasted. Some places therefore go to violators drawn at random: most places while
    variables jump from bound to bound, and fewer once many are free and fine adjustment counts.
    """
    active = state.active
    if len(active) <= _STRETCH * size:
        return active
    free = previous[state.are_free(previous)]
    kept = _neighbours(state, int(_NEIGHBOURS * size)) if is_local else free[: size // 3]
    room = size - len(kept)
    random_share = max(0.0, 1.0 - len(free) / size)

    is_kept = np.zeros(len(state.rows), bool)
    is_kept[kept] = True
    ranking = _Ranking(
        active,
        state.violations,
        state.can_increase,
        state.n_rising,
        state.n_falling,
        state.gap,
        draws=random_share * room / 2,
        seed=seed,
    )
    keys, variables = np.empty(len(active)), np.empty(len(active), np.int64)
    n_rising, n_falling = _sort_by_direction(ranking, is_kept, keys, variables)
    rising, falling = slice(0, n_rising), slice(len(active) - n_falling, None)
    take_rising = min(n_rising, max(room // 2, room - n_falling))
    raised = _lowest(keys[rising], variables[rising], take_rising)
    lowered = _lowest(keys[falling], variables[falling], room - take_rising)
    return np.concatenate((raised, lowered, kept))


def _neighbours(state: SolverState, count: int) -> Indices:
    """Return the free and violating variables whose rows are most like the worst one's.

    At large C the objective is flattest where similar rows trade weight, which they can do only
    within one tile.
    """
    near = state.active[state.violations >= 0]
    rows, worst = state.rows[near], state.active[np.argmax(state.violations)]
    values = state.gram.apply(rows, state.rows[[worst]], np.ones((1, 1)))[0]
    return _lowest(-values / np.maximum(state.gram.reach[rows], 1e-300), near, count)


def _lowest(keys: Floats, variables: Indices, count: int) -> Indices:
    if count >= len(keys) or count == 0:
        return variables[:count]
    # A threshold, unlike argpartition, gives the same order on every machine.
    threshold = np.partition(keys, count - 1)[count - 1]
    lowest: Indices = np.append(variables[keys < threshold], variables[keys == threshold])
    return lowest[:count]


@inlined_short
def _key(ranking: _Ranking, position: int) -> float:
    """The lowest keys go to the very worst violators and to about `draws` random ones on each side.

    Chance also breaks ties: all scores of a class are equal at first, and files are often sorted.
    """
    violation, gap = ranking.violations[position], ranking.gap
    number = np.uint64(ranking.active[position] + ranking.seed * 1_000_003)
    chance = np.int32(number * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) / 2**24
    n_violators = float(ranking.n_rising), float(ranking.n_falling)
    rivals = n_violators[0] if ranking.can_increase[position] else n_violators[1]
    drawn = (violation > 0) & (chance * rivals < ranking.draws)
    goes_first = drawn | (violation > 0.499 * gap)  # Its key is lowered by a whole gap.
    return float((chance * 1e-6 - goes_first) * gap - violation)


@compiled_brief
def _sort_by_direction(
    ranking: _Ranking, is_kept: NDArray[np.bool_], keys: Floats, variables: Indices
) -> tuple[int, int]:
    """Put rising candidates at the front and falling ones at the back, and count them."""
    n_rising = n_falling = 0
    for position in range(np.uint64(len(keys))):
        k, up = ranking.active[position], ranking.can_increase[position]
        at = np.uint64(n_rising if up else len(keys) - 1 - n_falling)
        keys[at], variables[at] = _key(ranking, position), k
        is_new = not is_kept[np.uint64(k)]
        n_rising += is_new & up
        n_falling += is_new & (not up)
    return n_rising, n_falling
