"""The middle level: solve one program on a square tile of the kernel matrix.

A step of SMO takes time in proportion to the number of variables, and most of them soon rest at a
bound. So each *pass* shrinks the tile to its free and violating variables, takes steps on those
alone, and then updates all the scores. If a pass crawls, the pivots of an active-set method take
over, and SMO does whatever they leave.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats
from svm_kernels.engine import COMPLETE_TILE, RowSource
from svm_runtime import Callback, ShortCode, call_at, callback_with, inlined_short
from svm_runtime.simd import aligned_empty, padded, padded_like

from svm_solvers.smo.tile.momentum import push
from svm_solvers.smo.tile.pair_steps import take_steps
from svm_solvers.smo.tile.pivots import new_factor, take_pivots
from svm_solvers.smo.tile.subset import BETA, Subset, new_subset
from svm_solvers.smo.tile.workspace import (
    BEFORE,
    GAP,
    LACKING,
    MOMENTUM,
    PIVOTS,
    STEPS,
    VIOLATION,
    Goal,
    Workspace,
    is_margin_hidden,
    measure_gap,
    set_violations,
    target_of,
    update_scores,
)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# A pass takes this many times the free and violating variables, and a few more.
_MEMBERS, _MORE_MEMBERS = 1.3, 16
# The others will disturb its members again, so it only brings the gap down to this share.
_PASS_ACCURACY = 0.15
# A pass of this many steps is crawling. They take about as long as pivots that come to nothing.
_CRAWL, _CRAWL_PER_VARIABLE = 300, 6
_SOONER = 5  # while a ν margin is still hidden, since SMO rarely uncovers one after that

_addresses: dict[tuple[Callback, np.dtype[Any]], int] = {}


def new_workspace(size: int, n_groups: int, dtype: np.dtype[Any]) -> Workspace:
    """Allocate one for programs of up to `size` variables."""
    workspace = Workspace(
        table=aligned_empty(VIOLATION + 1, padded(size, dtype), np.float64),
        subset=new_subset(size, n_groups, dtype, _addresses.get((push, dtype), 0)),
        moved=np.empty(size, np.int64),
        changes=np.empty((1, size), dtype),
        factor=new_factor(size),
        outcome=np.zeros(LACKING + 1),
        smo=_addresses.get((_solve_tile, dtype), 0),
        pivots=_addresses.get((take_pivots, dtype), 0),
    )
    return workspace if workspace.smo else workspace._replace(smo=_load(_solve_tile, workspace))


def _load(function: Callback, workspace: Workspace) -> int:
    """Compile or load a function for the workspace's precision, and return its address."""
    tile, subset = workspace.changes, workspace.subset
    if function is push:
        address = push.address(subset.short_rows, workspace.table, subset, 0, 0.0)
    else:
        address = function.address(tile, COMPLETE_TILE, Goal(0.0, 0), workspace)
    return _addresses.setdefault((function, tile.dtype), address)


class _LackedError(Exception):
    """A program needed a function before this process had loaded it. Now it has."""


def load_what_it_lacked(workspace: Workspace) -> None:
    """Call this after using a workspace, inside a function that is `repeated_once_loaded`."""
    if lacking := workspace.outcome[LACKING]:
        _load(take_pivots if lacking == PIVOTS else push, workspace)
        raise _LackedError


def repeated_once_loaded(solve: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Easy programs need no pivots or momentum, so a first fit does not wait for their compilation.

    The first call that needs one is made again from its start, once that is loaded, and so gives
    the same bits as any later one.
    """

    @wraps(solve)
    def solve_or_repeat(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        while True:
            with suppress(_LackedError):
                return solve(*args, **kwargs)

    return solve_or_repeat


@callback_with(_nrt=False, pipeline_class=ShortCode)
def _solve_tile(tile: NDArray[Any], source: RowSource, goal: Goal, workspace: Workspace) -> None:
    """Solve the workspace's program, which has a variable for each row of the tile."""
    table, subset, outcome, steps = workspace.table, workspace.subset, workspace.outcome, 0
    length, n_groups = padded_like(tile, len(tile)), subset.n_groups
    usual_crawl, has_pivoted = _CRAWL + _CRAWL_PER_VARIABLE * len(tile), False
    while True:
        update_scores(tile, source, workspace, length)
        gap, middles = measure_gap(table, length, n_groups)
        outcome[STEPS], outcome[GAP], target = steps, gap, target_of(goal, gap, middles)
        if not target < gap < np.inf or steps == goal.max_steps:  # Without bounds, β can overflow.
            return

        set_violations(table, length, n_groups, middles)
        count, clearance = _choose_members(table[VIOLATION, : len(tile)], subset, gap)
        target = max(target, 0.0 if clearance > gap else _PASS_ACCURACY * gap)
        left = goal.max_steps - steps
        crawl = usual_crawl // _SOONER if is_margin_hidden(goal, gap, middles) else usual_crawl
        may_pivot = not has_pivoted and crawl < left
        most = crawl if may_pivot else left
        taken = take_steps(tile, source, table, subset, count, middles, target, most)
        if taken < 0:
            outcome[LACKING] = MOMENTUM
            return
        if count == len(tile):
            for k in range(count):
                table[BEFORE, k] = table[BETA, k]
        if taken == 0:
            return
        steps += taken
        if may_pivot and taken == crawl:
            if not workspace.pivots:
                outcome[LACKING] = PIVOTS
                return
            outcome[STEPS], has_pivoted = steps, True
            call_at(workspace.pivots, (tile, source, goal, workspace))
            steps = np.int64(outcome[STEPS])  # type: ignore[assignment]


@inlined_short
def _choose_members(violations: Floats, subset: Subset, gap: float) -> tuple[int, float]:
    """Take the free variables, the violators, and some more that come closest to being either.

    Return their number, and how far from violating the others are.
    """
    room = padded_like(
        subset.work, np.int64(_MEMBERS * _count_from(violations, 0.0) + _MORE_MEMBERS)
    )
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
