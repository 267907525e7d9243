"""The middle level: solve one square tile of the kernel matrix, in a single compiled call.

A step of SMO takes time in proportion to the number of variables, and most of them soon rest at a
bound. So each *spell* of steps works on the restless ones alone, and then updates all the scores.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels import lines, on_demand, panels
from svm_kernels.arrays import Floats, Indices
from svm_kernels.compilation import compiled_with, inlined
from svm_kernels.lanes import aligned_empty, filled, largest, load, maximum, store, where, width
from svm_kernels.lines import add_whole_lines
from svm_kernels.on_demand import LineSource, line_of
from svm_kernels.threads import checkpoint

from svm_solvers import feasible, pair_steps, program
from svm_solvers.feasible import fit_into_bounds
from svm_solvers.pair_steps import BETA, GROUP, LOWER, SCORE, UPPER, Subset, new_subset, take_steps
from svm_solvers.program import bound_at, gap_and_level, middle_of

# More lines of the table: the β that its scores belong to, and `ActiveSet.urges`.
_BEFORE, _URGE = GROUP + 1, GROUP + 2
_BETWEEN_INTERRUPTS = 50_000_000  # steps × variables
# A spell takes this many times the restless variables, and a few more.
_MEMBERS, _MORE_MEMBERS = 1.3, 16
# The others will disturb its members again, so it only brings the gap down to this share.
_SPELL_ACCURACY = 0.15


class Goal(NamedTuple):
    """Stop at a gap of `target`, or after `max_steps`."""

    target: float
    max_steps: int


class Variants(NamedTuple):
    """Programs on one tile whose bounds are those given, times a line of `shares`, times a C.

    `scores` belong to `beta`, and `start` suits the first line and the first C. `Cs` ascend, so
    each solution starts the next, and a line starts near the first solution of the one before it.
    """

    beta: Floats
    scores: Floats
    start: Floats
    lower: Floats
    upper: Floats
    groups: Indices
    shares: Floats
    Cs: Floats


class Outcomes(NamedTuple):
    """A line or an entry for each variant. The gap and the level are those of group 0."""

    betas: Floats
    scores: Floats
    gaps: Floats
    levels: Floats
    sizes: Floats  # Σ |β|
    n_steps: Indices


class _Memory(NamedTuple):
    table: Floats
    subset: Subset
    moved: Indices
    changes: NDArray[Any]


def optimise_tile(
    tile: NDArray[Any],
    variants: Variants,
    n_groups: int,
    goal: Goal,
    source: LineSource | None = None,
) -> Outcomes:
    """Solve each variant in turn. Without a `source`, the tile is complete.

    One that takes `max_steps` is given up, as are those that would start from it, with that count.
    """
    count, size = len(variants.shares) * len(variants.Cs), len(tile)
    found = Outcomes(*np.empty((2, count, size)), *np.empty((3, count)), np.empty(count, np.int64))
    memory = _Memory(
        aligned_empty(_URGE + 1, tile.shape[1], np.float64),
        new_subset(size, n_groups, tile.dtype),
        np.empty(size, np.int64),
        np.empty((1, size), tile.dtype),
    )
    done = 0
    while done < count:
        checkpoint()
        done = _each_variant(tile, source, variants, goal, memory, found, done)
    return found


@compiled_with(
    *(each.__file__ for each in (on_demand, panels, lines, feasible, pair_steps, program))
)
def _each_variant(
    tile: NDArray[Any],
    source: LineSource | None,
    variants: Variants,
    goal: Goal,
    memory: _Memory,
    found: Outcomes,
    first: int,
) -> int:
    """Go on from variant `first`, for a short while; return the next one."""
    table, size, period, effort = memory.table, len(tile), len(variants.Cs), 0
    beta, scores, before = table[BETA, :size], table[SCORE, :size], table[_BEFORE, :size]
    lower, upper, groups = table[LOWER, :size], table[UPPER, :size], variants.groups
    for line in range(len(table)):
        for k in range(table.shape[1]):
            table[line, k] = groups[k] if line == GROUP and k < size else 0.0

    for v in range(first, len(found.n_steps)):
        if effort > _BETWEEN_INTERRUPTS:
            return v
        parent = v - 1 if v % period else v - period
        _copy(found.betas[parent] if v else variants.beta, before)
        _copy(found.scores[parent] if v else variants.scores, scores)
        _copy(before if v else variants.start, beta)
        shares, C = variants.shares[v // period], variants.Cs[v % period]
        for k in range(size):
            lower[k] = bound_at(variants.lower[k], C * shares[k])
            upper[k] = bound_at(variants.upper[k], C * shares[k])
        if v and v % period == 0:
            fit_into_bounds(beta, lower, upper, groups, before)

        if v and found.n_steps[parent] == goal.max_steps:  # Leave it to a cleverer method.
            found.n_steps[v] = goal.max_steps
        else:
            found.n_steps[v] = _descend(tile, source, goal, memory)
        effort += found.n_steps[v] * size
        found.gaps[v], found.levels[v] = gap_and_level(lower, upper, groups, beta, scores, 0)
        found.sizes[v] = 0.0
        for k in range(size):
            found.sizes[v] += abs(beta[k])
        _copy(beta, found.betas[v])
        _copy(scores, found.scores[v])
    return len(found.n_steps)


@inlined
def _copy(values: Floats, into: Floats) -> None:
    for k in range(len(into)):
        into[k] = values[k]


@inlined
def _descend(tile: NDArray[Any], source: LineSource | None, goal: Goal, memory: _Memory) -> int:
    """Run spells until the goal is reached, and return their steps."""
    table, subset, steps = memory.table, memory.subset, 0
    while True:
        _pass_on(tile, source, memory)
        gap, middle = _survey(table, 0)
        other_gap, other_middle = _survey(table, 1) if len(subset.work) > 4 else (0.0, 0.0)
        gap, middles = max(gap, other_gap), (middle, other_middle)
        if not gap > goal.target or steps == goal.max_steps:
            return steps

        count, clearance = _choose_members(table, len(tile), subset, gap)
        target = max(goal.target, 0.0 if clearance > gap else _SPELL_ACCURACY * gap)
        taken = take_steps(
            tile, source, table, subset, count, middles, target, goal.max_steps - steps
        )
        if count == len(tile):
            _copy(table[BETA], table[_BEFORE])
        if taken == 0:
            return steps
        steps += taken


@inlined
def _pass_on(tile: NDArray[Any], source: LineSource | None, memory: _Memory) -> None:
    """Bring all scores up to date with β."""
    table, count = memory.table, 0
    beta, before = table[BETA], table[_BEFORE]
    for k in range(np.uint64(len(tile))):  # List those that moved, without a branch.
        memory.moved[np.uint64(count)] = k
        count += beta[k] != before[k]
    for at in range(count):
        k = memory.moved[at]
        memory.changes[0, at], before[k] = before[k] - beta[k], beta[k]
        memory.moved[at] = line_of(source, tile, k)
    add_whole_lines(tile, memory.moved[:count], memory.changes, 0, tile.shape[1], table)


@inlined
def _survey(table: Floats, group: int) -> tuple[float, float]:
    """Set the urges of a group's variables, and return its gap and the middle of that."""
    top = depth = filled(table, -np.inf)
    for at in range(0, table.shape[1], width(table)):
        rise, fall = _heights(table, at, group, 0.0)
        top, depth = maximum(top, rise), maximum(depth, fall)
    middle = middle_of(largest(top), -largest(depth))
    for at in range(0, table.shape[1], width(table)):
        rise, fall = _heights(table, at, group, middle)
        urge = maximum(rise, fall)
        store(table, (_URGE, at), maximum(urge, load(table, (_URGE, at))) if group else urge)
    return largest(top) + largest(depth), middle


@inlined
def _heights(table: Floats, at: int, group: int, level: float) -> tuple[Any, Any]:
    """How far scores lie above and below a level; −∞ where the variable cannot go that way."""
    beta, height = load(table, (BETA, at)), load(table, (SCORE, at)) - level
    other = load(table, (GROUP, at)) - group
    belongs = other * other < 0.5
    rise = where(belongs & (beta < load(table, (UPPER, at))), height, -np.inf)
    return rise, where(belongs & (beta > load(table, (LOWER, at))), 0.0 - height, -np.inf)


@inlined
def _choose_members(table: Floats, size: int, subset: Subset, gap: float) -> tuple[int, float]:
    """Take the free variables, the violators, and some more that come closest to being either.

    Return their number, and how far from violating the others are.
    """
    urges, lanes = table[_URGE, :size], width(subset.work)
    room = int(_MEMBERS * _count_from(urges, 0.0) + _MORE_MEMBERS)
    room += -room % lanes
    if 2 * room > size:
        for k in range(size):
            subset.members[k] = k
        return size, 0.0
    clearance, near, far = 0.0, gap / 256, gap * 256
    for _ in range(7):
        trial = np.sqrt(near) * np.sqrt(far)
        if _count_from(urges, -trial) <= room:
            clearance = near = trial
        else:
            far = trial
    count = 0
    for k in range(np.uint64(size)):
        subset.members[np.uint64(count)] = k
        count += urges[k] >= -clearance
    return count, clearance


@inlined
def _count_from(values: Floats, lowest: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] >= lowest
    return count
