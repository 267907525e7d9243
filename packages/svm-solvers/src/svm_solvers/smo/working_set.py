"""Choose the variables for the next tile."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_runtime import compiled_brief

from svm_solvers.smo.state import SolverState

# A tile grows by up to this factor to take in all active variables, and finish them in one round.
_STRETCH = 1.4
# Once this share of a usual tile is free, up to so many active variables all go into one.
_CROWDED, _LARGEST_WHOLE = 0.4, 2304
_SHARED_GROWTH = 1.4  # of a tile that folds share, since each has its own violators
# A tile grows with the root of the active variables, until its columns would crowd the CPU's cache.
_VALUES_PER_ACTIVE, _LARGEST_BY_ROOT = 128, 2048
_ACTIVE_PER_PLACE, _LARGEST_GROWN = 512, 4096  # Among millions it grows again, to 66 MB in float32.
# Neighbours take this share of a tile once the free variables fill so many tiles, and have had so
# many turns each. Without them, magic at C = 1,000 and γ = 0.4 takes twice as long.
_NEIGHBOURS, _TILES_OF_FREE, _TURNS = 0.75, 1.5, 5
# Shares of the gap: past the first a violator is one of the worst, and past the second a clear one.
_WORST, _CLEAR = 0.499, 0.05
_LATEST = 0.5  # the weight of a round's scores in their running mean
_SIGNS = np.array([-1.0, 1.0])  # by `can_increase`; a table needs no branch


class _Ranking(NamedTuple):
    """What the active variables' keys are made from. The lowest keys are chosen."""

    active: Indices
    violations: Floats
    can_increase: NDArray[np.bool_]
    groups: Indices
    is_kept: NDArray[np.bool_]
    heights: Floats  # the running mean of each score's height above its level
    levels: Floats  # of the groups, above the middle of the gap
    gap: float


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
    >>> [grown_size(1088, n_active, 0) for n_active in (5000, 50_000, 10**7)]
    [1088, 2112, 4160]
    """
    if n_free >= _CROWDED * usual and n_active <= _LARGEST_WHOLE:
        return n_active
    by_root = min(_LARGEST_BY_ROOT, math.isqrt(_VALUES_PER_ACTIVE * n_active))
    grown = max(by_root, min(_LARGEST_GROWN, n_active // _ACTIVE_PER_PLACE))
    return max(usual, _staggered(grown))


class WorkingSets:
    """Chooses one working set after another.

    Attributes
    ----------
    count : how many it has chosen.
    is_local : whether the last one is made of neighbours.
    """

    def __init__(self, state: SolverState) -> None:
        self._state, self.usual_size = state, usual_size(len(state.rows), len(state.beta))
        self._chosen = state.active  # So the first set keeps free variables of a warm start.
        self._heights = np.zeros(len(state.rows))
        self.count, self.is_local = 0, False

    def choose_working_set(self, may_shrink: bool) -> Indices:
        """Return all active variables if they fit in a tile, as those of a held matrix do."""
        state = self._state
        free = self._chosen[state.are_free(self._chosen)]
        size = grown_size(self.usual_size, len(state.active), len(free))
        if may_shrink and not state.gram.is_held and len(state.active) > size:
            state.shrink()
            size = grown_size(self.usual_size, len(state.active), len(free))
        self.is_local = False
        if state.gram.is_held or len(state.active) <= _STRETCH * size:
            self._chosen = state.active
        else:
            self._chosen = self._violators_and_free(free, size)
        self.count += 1
        return self._chosen

    def _violators_and_free(self, free: Indices, size: int) -> Indices:
        """Return violators from both ends of the scores, then the last set's free variables.

        Without those free variables, each tile would undo much of the last one's work. They take
        up to a third of the set, newest first. If they overflow a tile and are slow to settle,
        neighbours take their place.

        A tile fits its own rows at the others' expense, so many violators are only its passing
        doing. They are therefore ranked by a running mean of their scores. Without it, magic takes
        a fifth longer, and cadata a quarter.

        The worst violators tend to lie together, so that mending a few mends them all and the rest
        of the tile is wasted. Some places therefore go to clear violators drawn at random: most
        while variables jump from bound to bound, and fewer once many are free.
        """
        state, active = self._state, self._state.active
        if 2 * len(free) > size:
            n_free = int(np.count_nonzero(state.are_free(active)))
            self.is_local = _TILES_OF_FREE * size < n_free < self.count * size / _TURNS
        kept = _neighbours(state, int(_NEIGHBOURS * size)) if self.is_local else free[: size // 3]
        is_kept, room = np.zeros(len(state.rows), bool), size - len(kept)
        is_kept[kept] = True
        scores = active, state.violations, state.can_increase, state.groups
        ranking = _Ranking(*scores, is_kept, self._heights, _levels(state, free), state.gap)
        keys, variables = np.empty((2, len(active))), np.empty((2, len(active)), np.int64)
        latest = _LATEST if self.count > 1 else 1.0  # A start's scores say little.
        counts = _list_by_direction(ranking, latest, _CLEAR * state.gap, keys, variables)
        if min(counts) < room // 2:
            counts = _list_by_direction(ranking, 0.0, -np.inf, keys, variables)
        n_raised = min(counts[0], max(room // 2, room - counts[1]))
        draws, chosen = max(0.0, 1.0 - len(free) / size) * room / 2, []
        for side, wanted in enumerate([n_raised, room - n_raised]):
            own = keys[side, : counts[side]], variables[side, : counts[side]]
            _draw(*own, draws, state.gap, self.count)
            chosen.append(_lowest(*own, wanted))
        return np.concatenate([*chosen, kept])


def _levels(state: SolverState, free: Indices) -> Floats:
    """The middle of a gap jumps with its two ends, and the free variables' level does not."""
    groups = state.groups[free]
    heights = (state.scores.take(free, 1) - state.middles.take(groups, 1)).sum(axis=0)
    counts = len(state.scores) * np.bincount(groups, minlength=2)
    return np.bincount(groups, heights, 2) / np.maximum(counts, 1)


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
    places = np.flatnonzero(keys <= threshold)
    if len(places) > count:
        places = places[np.argsort(keys[places], kind="stable")[:count]]
    return variables[places]


@compiled_brief
def _list_by_direction(
    ranking: _Ranking, latest: float, least: float, keys: Floats, variables: Indices
) -> tuple[int, int]:
    """Update the running means. List those that violate by more than `least`: rising, then falling.

    A key is minus the mean violation. The worst violators of the moment go before all others.
    """
    heights, gap, n_rising, n_falling = ranking.heights, ranking.gap, np.uint64(0), np.uint64(0)
    for position in range(np.uint64(len(ranking.active))):
        k, up = np.uint64(ranking.active[position]), ranking.can_increase[position]
        violation, sign = max(ranking.violations[position], -gap), _SIGNS[np.uint64(up)]
        height = sign * violation - ranking.levels[np.uint64(ranking.groups[k])]
        heights[k] = mean = heights[k] + latest * (height - heights[k])
        key = -2 * gap - violation if violation > _WORST * gap else -min(sign * mean, gap / 2)
        keys[0, n_rising], variables[0, n_rising] = key, k
        keys[1, n_falling], variables[1, n_falling] = key, k
        is_listed = (-key > least) & (not ranking.is_kept[k])
        n_rising += np.uint64(is_listed & up)
        n_falling += np.uint64(is_listed & (not up))
    return int(n_rising), int(n_falling)


@compiled_brief
def _draw(keys: Floats, variables: Indices, draws: float, gap: float, seed: int) -> None:
    """Lower the keys of about so many clear violators by a whole gap.

    Chance also breaks ties: all scores of a class are equal at first, and files are often sorted.
    """
    n_clear = 0
    for at in range(len(keys)):
        n_clear += keys[at] < -_CLEAR * gap
    for at in range(len(keys)):
        number = np.uint64(variables[at] + seed * 1_000_003)
        chance = np.int32(number * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) / 2**24
        is_drawn = (keys[at] < -_CLEAR * gap) & (chance * n_clear < draws)
        keys[at] += (chance * 1e-6 - is_drawn) * gap
