"""Make a start that a program allows: from its sums, or from a guess such as an earlier β."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices
from svm_runtime import compiled_brief, inlined_short

from svm_solvers.program import Program

_GOLDEN_SECTION = 0.618034  # Steps of this share of a ring spread most evenly over it.


def fill_in_turn(totals: ArrayLike, capacity: Floats, owners: Indices | None = None) -> Floats:
    """Share each total among the variables that it owns, filling each in turn.

    The order is scattered, because files are often sorted. Without `owners` there is one total.
    """
    owners = np.zeros(len(capacity), np.int64) if owners is None else owners
    stride = round(_GOLDEN_SECTION * len(capacity))
    while math.gcd(stride, len(capacity)) > 1:
        stride += 1
    amounts = np.array(capacity, np.float64)
    _fill(np.array(totals, np.float64, ndmin=1), owners, stride, amounts)
    return amounts


@compiled_brief
def _fill(left: Floats, owners: Indices, stride: int, amounts: Floats) -> None:
    for turn in range(len(amounts)):
        k = turn * stride % len(amounts)
        amounts[k] = min(amounts[k], left[owners[k]])
        left[owners[k]] -= amounts[k]


def starting_near(program: Program, guess: Floats) -> Program:
    """Return the program with its start close to the guess."""
    start = np.array(guess, np.float64)
    if start.shape != program.start.shape:
        raise ValueError(f"The guess has shape {start.shape}, not {program.start.shape}.")
    _make_feasible(start, program.lower, program.upper, program.groups, program.start)
    return replace(program, start=start)


@compiled_brief
def _make_feasible(
    beta: Floats, lower: Floats, upper: Floats, groups: Indices, like: Floats
) -> None:
    fit_into_bounds(beta, lower, upper, groups, like)


@inlined_short
def fit_into_bounds(
    beta: Floats, lower: Floats, upper: Floats, groups: Indices, like: Floats
) -> None:
    """Move β, in place, within its bounds, and give each group the sum that it has in `like`.

    The difference is spread thinly, since a large change to a few variables would throw all the
    scores off. Free variables repay it first and those at 0 last, so that most stay at a bound.
    """
    for group in range(2):
        excess = size = 0.0
        for k in range(len(beta)):
            if groups[k] == group:
                beta[k] = min(max(beta[k], lower[k]), upper[k])
                excess, size = excess + (beta[k] - like[k]), max(size, abs(beta[k]))
        for turn in range(3):
            if abs(excess) <= 1e-11 * size:
                break
            total = 0.0
            for k in range(len(beta)):
                total += _room(beta[k], lower[k], upper[k], excess, turn) * (groups[k] == group)
            share, before = min(abs(excess) / total, 1.0) * (1.0 if excess > 0 else -1.0), excess
            for k in range(len(beta)):
                room = _room(beta[k], lower[k], upper[k], before, turn) * (groups[k] == group)
                if room > 0:
                    moved = min(max(beta[k] - share * room, lower[k]), upper[k])
                    excess, beta[k] = excess + (moved - beta[k]), moved


def first_point(joined: Program, starts: Indices | None = None) -> Floats:
    """Return the start of a program or a batch, with 0 for each program whose optimum that is."""
    if joined.n_groups > 1 or not np.count_nonzero(joined.start):
        return joined.start
    beta = joined.start.copy()
    starts = np.array([0, len(beta)]) if starts is None else starts
    _zero_each(beta, joined.linear, joined.lower, joined.upper, starts)
    return beta


@compiled_brief
def _zero_each(beta: Floats, linear: Floats, lower: Floats, upper: Floats, starts: Indices) -> None:
    for m in range(len(starts) - 1):
        own = slice(starts[m], starts[m + 1])
        zero_if_optimal(beta[own], linear[own], lower[own], upper[own])


@inlined_short
def zero_if_optimal(beta: Floats, linear: Floats, lower: Floats, upper: Floats) -> None:
    """Set the β of one group to 0 if that is optimal, as when all targets fit in the tube.

    SMO would leave the rounding of β's sum in one variable. With nothing larger beside it, that
    one would pass for free, and put the level at one end of its range.
    """
    top, bottom, total, size = -np.inf, np.inf, 0.0, 0.0
    for k in range(len(beta)):
        if top > bottom or not lower[k] <= 0 <= upper[k]:
            return
        top = max(top, linear[k]) if upper[k] > 0 else top
        bottom = min(bottom, linear[k]) if lower[k] < 0 else bottom
        total, size = total + beta[k], size + abs(beta[k])
    if top <= bottom and abs(total) <= 1e-9 * size:
        for k in range(len(beta)):
            beta[k] = 0.0


@inlined_short
def _room(beta: float, lower: float, upper: float, excess: float, turn: int) -> float:
    """How much of the excess a variable can take, if this is its turn."""
    is_free = (lower < beta) & (beta < upper)  # `and` would branch on the label.
    if turn != (0 if is_free else 1 if beta != 0 else 2):
        return 0.0
    return min(beta - lower if excess > 0 else upper - beta, abs(excess))
