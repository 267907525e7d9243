"""One program on a tile: its table of variables, its goal, and the passes over all its scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import RowSource, add_whole_rows, place_of
from svm_runtime import inlined_short
from svm_runtime.simd import filled, largest, load, maximum, store, where, width

from svm_solvers.program import middle_of
from svm_solvers.smo.nu_margin import CLOSER_LOOK, NARROWEST_MARGIN
from svm_solvers.smo.tile.subset import BETA, GROUP, LOWER, SCORE, UPPER, Subset

# More rows of the table: the β that its scores belong to, and `SolverState.violations`.
BEFORE, VIOLATION = GROUP + 1, GROUP + 2
STEPS, GAP, LACKING = range(3)
PIVOTS, MOMENTUM = 1, 2  # what may be lacking


class Goal(NamedTuple):
    """Stop at a gap of `target`, or after `max_steps`.

    With `finds_margin`, the target is a share of the ν margin, which is half the distance between
    the two groups' levels.
    """

    target: float
    max_steps: int
    finds_margin: bool = False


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
    factor: Floats  # for the pivots
    outcome: Floats  # the `STEPS` that were taken, the `GAP` that is left, and what is `LACKING`
    # The addresses of two functions that are compiled once for all callers. The second is 0 until
    # some program needs it.
    smo: int
    pivots: int


@inlined_short
def update_scores(tile: NDArray[Any], source: RowSource, workspace: Workspace, length: int) -> None:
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
def measure_gap(table: Floats, length: int, n_groups: int) -> tuple[float, tuple[float, float]]:
    """Return the KKT gap, and the middle of each group's."""
    gap = first = middle = 0.0
    for group in range(n_groups):
        top = depth = filled(table, -np.inf)
        for at in range(0, length, width(table)):
            rise, fall = _heights(table, at, group, 0.0)
            top, depth = maximum(top, rise), maximum(depth, fall)
        middle = middle_of(largest(top), -largest(depth))
        gap = max(largest(top) + largest(depth), gap)
        if group == 0:
            first = middle
    return gap, (first, middle)


@inlined_short
def is_margin_hidden(goal: Goal, gap: float, middles: tuple[float, float]) -> bool:
    """Whether the goal is a ν margin, and the gap is too wide to show one."""
    return goal.finds_margin and not (middles[0] - middles[1]) / 2 > gap


@inlined_short
def target_of(goal: Goal, gap: float, middles: tuple[float, float]) -> float:
    """Return the gap to aim at next."""
    if is_margin_hidden(goal, gap, middles):
        return max(gap / CLOSER_LOOK, NARROWEST_MARGIN)
    return goal.target * (middles[0] - middles[1]) / 2 if goal.finds_margin else goal.target


@inlined_short
def set_violations(table: Floats, length: int, n_groups: int, levels: tuple[float, float]) -> None:
    """Measure each score from its group's level, in a direction in which its variable can move."""
    for group in range(n_groups):
        for at in range(0, length, width(table)):
            rise, fall = _heights(table, at, group, levels[group])
            violation = maximum(rise, fall)
            if group:
                violation = maximum(violation, load(table, (VIOLATION, at)))
            store(table, (VIOLATION, at), violation)


@inlined_short
def _heights(table: Floats, at: int, group: int, level: float) -> tuple[Any, Any]:
    """How far scores lie above and below a level; −∞ where the variable cannot go that way."""
    beta, height = load(table, (BETA, at)), load(table, (SCORE, at)) - level
    other = load(table, (GROUP, at)) - group
    belongs = other * other < 0.5
    rise = where(belongs & (beta < load(table, (UPPER, at))), height, -np.inf)
    return rise, where(belongs & (beta > load(table, (LOWER, at))), 0.0 - height, -np.inf)
