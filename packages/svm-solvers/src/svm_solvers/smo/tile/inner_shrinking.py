"""The middle level: solve one program on a square tile of the kernel matrix.

A step of SMO takes time in proportion to the number of variables, and most of them soon rest at a
bound. So each *pass* shrinks the tile to its free and violating variables, takes steps on those
alone, and then updates all the scores.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import COMPLETE_TILE, RowSource, add_whole_rows, place_of
from svm_kernels.runtime import ShortCode, callback_with, inlined_short
from svm_kernels.simd import (
    aligned_empty,
    filled,
    largest,
    load,
    maximum,
    padded,
    store,
    where,
    width,
)

from svm_solvers.program import middle_of
from svm_solvers.smo.tile.pair_steps import (
    BETA,
    GROUP,
    LOWER,
    SCORE,
    UPPER,
    Subset,
    new_subset,
    take_steps,
)

# More rows of the table: the β that its scores belong to, and `ActiveSet.violations`.
BEFORE, _VIOLATION = GROUP + 1, GROUP + 2
STEPS, GAP = range(2)
# A pass takes this many times the free and violating variables, and a few more.
_MEMBERS, _MORE_MEMBERS = 1.3, 16
# The others will disturb its members again, so it only brings the gap down to this share.
_PASS_ACCURACY = 0.15


class Goal(NamedTuple):
    """Stop at a gap of `target`, or after `max_steps`."""

    target: float
    max_steps: int


def table_of(
    scores: Floats, before: Floats, beta: Floats, bounds: tuple[Floats, Floats], groups: Indices
) -> Floats:
    """Lay variables out as a workspace's table does. The scores are those of `before`."""
    table = np.empty((BEFORE + 1, len(beta)))
    table[SCORE], table[BEFORE], table[BETA], table[GROUP] = scores, before, beta, groups
    table[LOWER], table[UPPER] = bounds
    return table


class Workspace(NamedTuple):
    """One thread's memory. The program is in `table`, whose spare entries must be 0."""

    table: Floats
    subset: Subset
    moved: Indices
    changes: NDArray[Any]
    outcome: Floats  # the `STEPS` that were taken, and the `GAP` that is left
    solver: int  # the address of `_solve_tile`, which is compiled once for all its callers


def new_workspace(size: int, n_groups: int, dtype: np.dtype[Any]) -> Workspace:
    """Allocate one for programs of up to `size` variables."""
    table = aligned_empty(_VIOLATION + 1, padded(size, dtype), np.float64)
    subset = new_subset(size, n_groups, dtype)
    moved, changes = np.empty(size, np.int64), np.empty((1, size), dtype)
    workspace = Workspace(table, subset, moved, changes, np.empty(2), solver=0)
    if dtype not in _solvers:
        _solvers[dtype] = _solve_tile.address(changes, COMPLETE_TILE, Goal(0.0, 0), workspace)
    return workspace._replace(solver=_solvers[dtype])


_solvers: dict[np.dtype[Any], int] = {}


@callback_with(_nrt=False, pipeline_class=ShortCode)
def _solve_tile(tile: NDArray[Any], source: RowSource, goal: Goal, workspace: Workspace) -> None:
    """Solve the workspace's program, which has a variable for each row of the tile."""
    table, subset, steps = workspace.table, workspace.subset, 0
    length = len(tile) + -len(tile) % width(tile)
    while True:
        _update_scores(tile, source, workspace, length)
        gap = middle = other_middle = 0.0
        for group in range(len(subset.work) // 2 - 1):
            own_gap, other_middle = _measure_violations(table, length, group)
            gap, middle = max(own_gap, gap), middle if group else other_middle
        middles = middle, other_middle
        workspace.outcome[STEPS], workspace.outcome[GAP] = steps, gap
        if not gap > goal.target or steps == goal.max_steps:
            return

        count, clearance = _choose_members(table[_VIOLATION, : len(tile)], subset, gap)
        target = max(goal.target, 0.0 if clearance > gap else _PASS_ACCURACY * gap)
        left = goal.max_steps - steps
        taken = take_steps(tile, source, table, subset, count, middles, target, left)
        if count == len(tile):
            for k in range(count):
                table[BEFORE, k] = table[BETA, k]
        if taken == 0:
            return
        steps += taken


@inlined_short
def _update_scores(
    tile: NDArray[Any], source: RowSource, workspace: Workspace, length: int
) -> None:
    """Bring all scores up to date with β."""
    beta, before, count = workspace.table[BETA], workspace.table[BEFORE], 0
    for k in range(np.uint64(len(tile))):  # List those that moved, without a branch.
        workspace.moved[np.uint64(count)] = k
        count += beta[k] != before[k]
    for at in range(count):
        k = workspace.moved[at]
        workspace.changes[0, at], before[k] = before[k] - beta[k], beta[k]
        workspace.moved[at] = place_of(source, tile, k)
    add_whole_rows(
        tile, workspace.moved[:count], workspace.changes, 0, length, workspace.table[SCORE:]
    )


@inlined_short
def _measure_violations(table: Floats, length: int, group: int) -> tuple[float, float]:
    """Set the violations of a group's variables, and return its gap and the middle of that."""
    top = depth = filled(table, -np.inf)
    for at in range(0, length, width(table)):
        rise, fall = _heights(table, at, group, 0.0)
        top, depth = maximum(top, rise), maximum(depth, fall)
    middle = middle_of(largest(top), -largest(depth))
    for at in range(0, length, width(table)):
        rise, fall = _heights(table, at, group, middle)
        violation = maximum(rise, fall)
        if group:
            violation = maximum(violation, load(table, (_VIOLATION, at)))
        store(table, (_VIOLATION, at), violation)
    return largest(top) + largest(depth), middle


@inlined_short
def _heights(table: Floats, at: int, group: int, level: float) -> tuple[Any, Any]:
    """How far scores lie above and below a level; −∞ where the variable cannot go that way."""
    beta, height = load(table, (BETA, at)), load(table, (SCORE, at)) - level
    other = load(table, (GROUP, at)) - group
    belongs = other * other < 0.5
    rise = where(belongs & (beta < load(table, (UPPER, at))), height, -np.inf)
    return rise, where(belongs & (beta > load(table, (LOWER, at))), 0.0 - height, -np.inf)


@inlined_short
def _choose_members(violations: Floats, subset: Subset, gap: float) -> tuple[int, float]:
    """Take the free variables, the violators, and some more that come closest to being either.

    Return their number, and how far from violating the others are.
    """
    room = int(_MEMBERS * _count_from(violations, 0.0) + _MORE_MEMBERS)
    room += -room % width(subset.work)
    if 2 * room > len(violations):
        for k in range(len(violations)):
            subset.members[k] = k
        return len(violations), 0.0
    clearance, near, far = 0.0, gap / 256, gap * 256
    for _ in range(7):
        trial = np.sqrt(near) * np.sqrt(far)
        if _count_from(violations, -trial) <= room:
            clearance = near = trial
        else:
            far = trial
    count = 0
    for k in range(np.uint64(len(violations))):
        subset.members[np.uint64(count)] = k
        count += violations[k] >= -clearance
    return count, clearance


@inlined_short
def _count_from(values: Floats, lowest: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] >= lowest
    return count
