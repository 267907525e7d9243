"""The primal active-set method, for where SMO crawls and few variables belong between their bounds.

That is the case of a kernel matrix of nearly low rank, with a large C or a small ν. The variables
of a *basis* go straight to their joint optimum while all others stay put. If one of them meets a
bound on the way it leaves the basis, and if none does, the worst violators join it (Scheinberg,
JMLR 2006). Each such *pivot* updates a Cholesky factor. Their number does not grow with C.

Without them, 500 rows of magic at C = 10⁴ take 1.45 times as long.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats
from svm_kernels.engine import RowSource, diagonal_of, place_of
from svm_runtime import callback_with, inlined_short
from svm_runtime.simd import padded_like

from svm_solvers.smo.tile import cholesky
from svm_solvers.smo.tile.subset import BETA, GROUP, LOWER, SCORE, UPPER
from svm_solvers.smo.tile.workspace import (
    STEPS,
    VIOLATION,
    Goal,
    Workspace,
    measure_gap,
    set_violations,
    target_of,
    update_scores,
)

Positions = NDArray[np.uint32]  # the positions in the tile of the basis's variables

_LARGEST_BASIS = 128  # Past about this size, pivots are slower than SMO and its Newton steps.
_JOINING = 5  # at once, since updating all scores takes longer than taking some out again
_PIVOTS_PER_VARIABLE = 6  # Twice the most that is usually needed; more is rounding's doing.
_RIDGE = 50  # roundings of the diagonal, which keep the basis's matrix positive definite
# The last four rows of `Workspace.factor` are vectors over the basis: R⁻ᵀ of the two groups'
# indicators, each score's height above its level, and the direction of the move.
_INDICATORS, _HEIGHTS, _DIRECTION = -4, -2, -1


def new_factor(n_variables: int) -> Floats:
    """Allocate `Workspace.factor`."""
    size = min(n_variables, _LARGEST_BASIS)
    return np.empty((size - _INDICATORS, size))


@callback_with(_nrt=False)
def take_pivots(tile: NDArray[Any], source: RowSource, goal: Goal, workspace: Workspace) -> None:
    """Move the table's β towards the goal, from an empty basis, and add to the outcome's steps."""
    table, factor, basis = workspace.table, workspace.factor, workspace.subset.members
    length, n_groups = padded_like(tile, len(tile)), workspace.subset.n_groups
    # The basis's matrix may be singular along a move that would change a group's sum. Adding the
    # mean diagonal, `shift`, to all entries within each group mends that, and alters no other move.
    shift, size, leaving = 0.0, 0, -1
    for k in range(len(tile)):
        shift += abs(diagonal_of(source, tile, k)) / len(tile)
    left = goal.max_steps - int(workspace.outcome[STEPS])
    for _ in range(min(left, _PIVOTS_PER_VARIABLE * len(tile))):
        if leaving < 0:
            update_scores(tile, source, workspace, length)
            gap, middles = measure_gap(table, length, n_groups)
            if not target_of(goal, gap, middles) < gap < np.inf:
                return
            levels = _level_basis(table, factor[_HEIGHTS], basis[:size], middles)
            set_violations(table, length, n_groups, levels)
            room = min(_JOINING, factor.shape[1] - size)
            if room == 0 and size < len(tile):
                return
            for _ in range(room):
                joining = _worst_outside(table[VIOLATION, : len(tile)], basis[:size])
                if joining < 0:
                    break
                basis[size], row = joining, tile[place_of(source, tile, joining)]
                if not _join(table, factor, basis[: size + 1], row, shift):
                    return  # The kernel is not positive semi-definite.
                level = levels[np.int64(table[GROUP, joining])]
                factor[_HEIGHTS, size], size = table[SCORE, joining] - level, size + 1
        else:
            cholesky.remove(factor, size, leaving, factor[_INDICATORS:_HEIGHTS])
            size -= 1
            for i in range(leaving, size):
                basis[i], factor[_HEIGHTS, i] = basis[i + 1], factor[_HEIGHTS, i + 1]
        _find_direction(table, factor, basis[:size])
        leaving = _move(table, factor, basis[:size])
        workspace.outcome[STEPS] += 1


@inlined_short
def _group_means(
    table: Floats, basis: Positions, values: Floats, defaults: tuple[float, float]
) -> tuple[float, float]:
    """Average the basis's values in each group, if it has any there."""
    first = second = n_second = 0.0
    for i in range(len(basis)):
        group = table[GROUP, basis[i]]
        first, second = first + values[i] * (1 - group), second + values[i] * group
        n_second += group
    n_first = len(basis) - n_second
    first = first / n_first if n_first else defaults[0]
    return first, second / n_second if n_second else defaults[1]


@inlined_short
def _subtract_by_group(
    table: Floats, basis: Positions, values: Floats, amounts: tuple[float, float]
) -> None:
    for i in range(len(basis)):
        values[i] -= amounts[1] if table[GROUP, basis[i]] else amounts[0]


@inlined_short
def _level_basis(
    table: Floats, heights: Floats, basis: Positions, middles: tuple[float, float]
) -> tuple[float, float]:
    """Return the basis's levels, and note in `heights` how far each is from its level."""
    for i in range(len(basis)):
        heights[i] = table[SCORE, basis[i]]
    levels = _group_means(table, basis, heights, middles)
    _subtract_by_group(table, basis, heights, levels)
    return levels


@inlined_short
def _worst_outside(violations: Floats, basis: Positions) -> int:
    """Return the worst violator that is not in the basis, or −1."""
    for i in range(len(basis)):
        violations[basis[i]] = 0.0
    worst, highest = -1, 0.0
    for k in range(len(violations)):
        if violations[k] > highest:
            worst, highest = k, violations[k]
    return worst


@inlined_short
def _join(table: Floats, factor: Floats, basis: Positions, row: NDArray[Any], shift: float) -> bool:
    """Add the basis's last variable, whose kernel row this is, to the factor."""
    last, column = len(basis) - 1, factor[_DIRECTION]
    group = table[GROUP, basis[last]]
    for i in range(len(basis)):
        column[i] = row[basis[i]] + shift * (table[GROUP, basis[i]] == group)
    column[last] *= 1 + _RIDGE * np.finfo(row.dtype).eps
    factor[_INDICATORS, last], factor[_INDICATORS + 1, last] = 1 - group, group
    return cholesky.append(factor, last, column, factor[_INDICATORS:_HEIGHTS])


@inlined_short
def _find_direction(table: Floats, factor: Floats, basis: Positions) -> None:
    """Find the change of the basis that makes its scores level, and keeps each group's sum."""
    size, direction = len(basis), factor[_DIRECTION]
    first, second = factor[_INDICATORS], factor[_INDICATORS + 1]
    for i in range(size):
        direction[i] = factor[_HEIGHTS, i]
    cholesky.solve_forward(factor, size, direction)
    # Here the sums are kept by being orthogonal to both indicators. An absent group's is zero.
    # The projection onto them, a × first + b × second, is a 2 × 2 system, solved by Cramer's rule.
    aa, bb = cholesky.dot(first, first, 0, size), cholesky.dot(second, second, 0, size)
    ab = cholesky.dot(first, second, 0, size)
    a, b = cholesky.dot(first, direction, 0, size), cholesky.dot(second, direction, 0, size)
    aa, bb = aa or 1.0, bb or 1.0
    a, b = (bb * a - ab * b) / (aa * bb - ab * ab), (aa * b - ab * a) / (aa * bb - ab * ab)
    for i in range(size):
        direction[i] -= a * first[i] + b * second[i]
    cholesky.solve_backward(factor, size, direction)
    # The factor magnifies rounding, which must not change the sums.
    _subtract_by_group(table, basis, direction, _group_means(table, basis, direction, (0.0, 0.0)))


@inlined_short
def _move(table: Floats, factor: Floats, basis: Positions) -> int:
    """Follow the direction, and return the place of the variable that ends the move, or −1."""
    direction, fraction, leaving = factor[_DIRECTION], 1.0, -1
    for i in range(len(basis)):
        room = table[UPPER if direction[i] > 0 else LOWER, basis[i]] - table[BETA, basis[i]]
        if abs(room) < fraction * abs(direction[i]):
            fraction, leaving = room / direction[i], i
    for i in range(len(basis)):
        k, change = basis[i], direction[i] * (np.inf if i == leaving else fraction)
        table[BETA, k] = min(max(table[BETA, k] + change, table[LOWER, k]), table[UPPER, k])
        factor[_HEIGHTS, i] *= 1 - fraction
    return leaving
