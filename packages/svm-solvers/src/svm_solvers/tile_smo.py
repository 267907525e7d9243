"""The inner level: SMO on one square tile of the kernel matrix.

Each step raises the variable with the highest score, and lowers the one that then promises the
largest fall of the objective, (gᵢ − gⱼ)² / curvature (Fan, Chen and Lin, JMLR 2005).

Both searches are branch-free passes over whole vectors. A variable at its bound has a huge penalty
added to its score, and each candidate carries its position in its lowest bits, so that a plain
maximum is also an argmax. The choice is therefore only nearly the best, which costs nothing: the
step itself is exact, and the outer level decides when the problem is solved.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels import on_demand, panels
from svm_kernels.arrays import Floats, Indices
from svm_kernels.compilation import compiled_with, inlined
from svm_kernels.lanes import (
    aligned_empty,
    bits,
    filled,
    from_bits,
    largest,
    load,
    maximum,
    positions,
    store,
    where,
    width,
)
from svm_kernels.on_demand import LineSource, line_of
from svm_kernels.threads import checkpoint

from svm_solvers import feasible
from svm_solvers.feasible import fit_into_bounds

MAX_TILE = 2048  # A position takes the lowest eleven bits of a key.
_POSITION = MAX_TILE - 1

# The lines of the work array. Each group has its own pair of penalty lines.
_SCORES, _HALF_DIAGONAL, _NO_RISE, _NO_FALL = range(4)
_PENALTY = 1e36
_BETWEEN_INTERRUPTS = 50_000_000  # steps × variables


def step_allowance(n_variables: int, n_free: int = 0) -> int:
    """Return the steps that take about as long as a Newton step, which is tried after them."""
    return int(2000 + 20 * n_variables + int(n_free) ** 3 // 20_000)


class Variants(NamedTuple):
    """Programs on one tile that differ in their bounds, one to a line, to be solved in turn.

    Line 0 of `betas` and `scores` is a point and its scores, line 1 of `betas` is the first
    program's start, and the solution of program v is written into line v + 1. The programs come in
    runs of `period`, whose bounds only widen, so each solution starts the next. A run starts near
    the first solution of the run before it.
    """

    betas: Floats
    scores: Floats
    lowers: Floats
    uppers: Floats
    period: int = 1


def optimise_tile(
    tile: NDArray[Any],
    variants: Variants,
    groups: Indices,
    n_groups: int,
    target: float,
    max_steps: int,
    source: LineSource | None = None,
) -> Indices:
    """Bring each variant's gap down to `target`, and return the steps that each took.

    One that takes `max_steps` is given up, as are those that would start from it, with that count.
    Without a `source`, the tile is complete.
    """
    work = aligned_empty(2 + 2 * n_groups, tile.shape[1], tile.dtype)
    steps = np.zeros(len(variants.lowers), np.int64)
    done = 0
    while done < len(steps):
        checkpoint()
        done = _each_variant(tile, source, variants, groups, target, max_steps, work, steps, done)
    return steps


@compiled_with(on_demand.__file__, panels.__file__, feasible.__file__)
def _each_variant(
    tile: NDArray[Any],
    source: LineSource | None,
    variants: Variants,
    groups: Indices,
    target: float,
    max_steps: int,
    work: NDArray[Any],
    steps: Indices,
    first: int,
) -> int:
    """Go on from variant `first`, for a short while; return the next one."""
    effort = 0
    betas, all_scores, lowers, uppers, period = variants
    for v in range(first, len(steps)):
        if effort > _BETWEEN_INTERRUPTS:
            return v
        parent = v if v == 0 or v % period else v + 1 - period
        if v and steps[parent - 1] == max_steps:  # Leave what follows to a cleverer method.
            steps[v] = max_steps
            continue
        before, beta, scores = betas[parent], betas[v + 1], all_scores[v + 1]
        for k in range(len(beta)):
            scores[k] = all_scores[parent, k]
            beta[k] = before[k] if v else beta[k]
        if v and v % period == 0:
            fit_into_bounds(beta, lowers[v], uppers[v], groups, before)
        for j in range(len(beta)):
            if beta[j] != before[j]:
                line, change = tile[_line(source, tile, j)], beta[j] - before[j]
                for k in range(len(beta)):
                    scores[k] -= change * line[k]
        steps[v] = _smo(
            tile, source, scores, beta, lowers[v], uppers[v], groups, target, max_steps, work
        )
        effort += steps[v] * len(beta)
    return len(steps)


@inlined
def _line(source: LineSource | None, tile: NDArray[Any], k: int) -> int:
    """Say where in the tile variable k's line is. Numba compiles only the branch that applies."""
    if source is None:
        return k
    return line_of(source, tile, k)


@inlined
def _diagonal(source: LineSource | None, tile: NDArray[Any], k: int) -> float:
    if source is None:
        return float(tile[k, k])
    return float(source.diagonal[k])


@inlined
def _mark_bounds(work: NDArray[Any], k: int, group: int, can_rise: bool, can_fall: bool) -> None:
    work[_NO_RISE + 2 * group, k] = 0.0 if can_rise else _PENALTY
    work[_NO_FALL + 2 * group, k] = 0.0 if can_fall else _PENALTY


@inlined
def _move_and_survey(
    tile: NDArray[Any], work: NDArray[Any], i: int, j: int, length: float, group: int, floor: float
) -> tuple[int, float]:
    """Step along lines i and j; find the group's best variable to raise and its lowest score.

    Keys are measured from `floor`, the last lowest score, to spend their few digits on the gap.
    """
    best = depth = filled(work, -_PENALTY)
    position = positions(work)
    for at in range(0, work.shape[1], width(work)):
        score = load(work, (_SCORES, at)) - (load(tile, (i, at)) - load(tile, (j, at))) * length
        store(work, (_SCORES, at), score)
        height = score - floor - load(work, (_NO_RISE + 2 * group, at))
        best = maximum(best, from_bits((bits(height) & ~_POSITION) | position))
        depth = maximum(depth, floor - score - load(work, (_NO_FALL + 2 * group, at)))
        position += width(work)
    winner = largest(bits(where(best < largest(best), filled(work, 0.0), best)) & _POSITION)
    return winner, floor - largest(depth)


@inlined
def _partner(line: NDArray[Any], work: NDArray[Any], i: int, group: int, flat: float) -> int:
    """Find the variable to lower.

    A positive float's bits are nearly its logarithm, so shifting and subtracting them ranks
    difference / √curvature without a division.
    """
    top, half_diagonal = work[_SCORES, i], work[_HALF_DIAGONAL, i]
    best = bits(filled(work, -0.0))  # the lowest integer
    position = positions(work)
    for at in range(0, work.shape[1], width(work)):
        difference = top - load(work, (_SCORES, at)) - load(work, (_NO_FALL + 2 * group, at))
        curvature = half_diagonal + load(work, (_HALF_DIAGONAL, at)) - load(line, at)
        gain = bits(maximum(difference, 0.0)) - (bits(maximum(curvature, flat)) >> 1)
        best = maximum(best, (gain & ~_POSITION) | position)
        position += width(work)
    return largest(best) & _POSITION  # type: ignore[no-any-return]


@inlined
def _smo(
    tile: NDArray[Any],
    source: LineSource | None,
    scores: Floats,
    beta: Floats,
    lower: Floats,
    upper: Floats,
    groups: Indices,
    target: float,
    max_steps: int,
    work: NDArray[Any],
) -> int:
    # Inside, scores are in units of the target, which keeps them within float32's range.
    for line in range(len(work)):
        for k in range(work.shape[1]):
            work[line, k] = _PENALTY if line >= _NO_RISE else 0.0
    flat = 1e-300
    for k in range(len(beta)):
        work[_SCORES, k] = scores[k] / target
        work[_HALF_DIAGONAL, k] = 0.5 * _diagonal(source, tile, k)
        _mark_bounds(work, k, groups[k], beta[k] < upper[k], beta[k] > lower[k])
        flat = max(flat, 2e-14 * abs(work[_HALF_DIAGONAL, k]))

    steps = 0
    length = floor = other_floor = 0.0
    line_i = line_j = _line(source, tile, 0)  # The first survey moves by 0 along any line.
    while True:
        i, floor = _move_and_survey(tile, work, line_i, line_j, length / target, 0, floor)
        group, spread = 0, work[_SCORES, i] - work[_NO_RISE, i] - floor
        if len(work) > _NO_FALL + 1:
            other, other_floor = _move_and_survey(tile, work, line_i, line_i, 0.0, 1, other_floor)
            other_spread = work[_SCORES, other] - work[_NO_RISE + 2, other] - other_floor
            if other_spread > spread:
                i, group, spread = other, 1, other_spread
            # A group with nothing to lower has its floor at the penalty.
            floor, other_floor = (
                floor * (floor < _PENALTY / 2),
                other_floor * (other_floor < _PENALTY / 2),
            )
        if not spread > 1.0 or steps == max_steps:
            break

        line_i = _line(source, tile, i)
        j = _partner(tile[line_i], work, i, group, flat)
        difference = (work[_SCORES, i] - work[_SCORES, j] - work[_NO_FALL + 2 * group, j]) * target
        if not difference > 0:
            break
        line_j = _line(source, tile, j)
        half_diagonals = np.float64(work[_HALF_DIAGONAL, i]) + np.float64(work[_HALF_DIAGONAL, j])
        curvature = 2.0 * (half_diagonals - np.float64(tile[line_i, j]))
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        length = min(difference / max(curvature, flat), room_i, room_j)
        # A variable that ends within rounding of its bound goes onto it, or it would count as free.
        reach = length + 1e-13 * (abs(beta[i]) + abs(beta[j]))
        beta[i] = upper[i] if reach >= room_i else beta[i] + length
        beta[j] = lower[j] if reach >= room_j else beta[j] - length
        _mark_bounds(work, i, group, beta[i] < upper[i], beta[i] > lower[i])
        _mark_bounds(work, j, group, beta[j] < upper[j], beta[j] > lower[j])
        steps += 1

    for k in range(len(beta)):
        scores[k] = work[_SCORES, k] * target
    return steps
