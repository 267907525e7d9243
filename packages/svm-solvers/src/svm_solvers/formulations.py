"""The five kernel machines, each as an instance of the one program.

`C` is a number or one cost per row, which is how weights enter. `rows` names the rows of the kernel
matrix that the targets belong to, in ascending order; by default, all of them.
"""

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices

from svm_solvers.feasible import fill_in_turn
from svm_solvers.labels import as_costs, as_signs
from svm_solvers.program import Program


def classification(y: ArrayLike, C: ArrayLike, rows: Indices | None = None) -> Program:
    """C-SVC (Cortes and Vapnik 1995): β = yα with 0 ≤ α ≤ C, and Σβ = 0. C may be infinite."""
    signs = as_signs(y)
    return _program(signs, _bounds_by_sign(signs, as_costs(C, len(signs))), rows)


def largest_nus(signs: Floats, weights: Floats, starts: Indices) -> Floats:
    """Return the largest feasible ν of problems that lie end to end, as in a `ProgramBatch`.

    It is twice the smaller class's share of the weight.
    """
    sides = np.add.reduceat([weights * (signs < 0), weights * (signs > 0)], starts[:-1], axis=1)
    return np.asarray(2 * sides.min(axis=0) / sides.sum(axis=0))


def nu_classification(
    y: ArrayLike,
    nu: ArrayLike,
    weights: ArrayLike = 1.0,
    rows: Indices | None = None,
    starts: Indices | None = None,
) -> Program:
    """ν-SVC (Schölkopf et al. 2000): 0 ≤ α ≤ weight, and each class's α sums to ν × total / 2.

    The two levels of the solution are b ± ρ. Dividing β and b by ρ gives margins of 1. With
    `starts`, this is the joined program of a batch, and each of its problems may have its own ν.
    """
    signs = as_signs(y)
    capacity = as_costs(weights, len(signs))
    starts = np.array([0, len(signs)]) if starts is None else starts
    largest = largest_nus(signs, capacity, starts)
    nus = np.full(len(largest), nu)
    worst = np.argmax(nus - largest)
    if nus[worst] > largest[worst] * (1 + 1e-12):
        raise ValueError(
            f"specified nu is infeasible: nu={nus[worst]:g}, but it can be at most "
            f"{largest[worst]:.4g}, twice the smaller class's share of the weight."
        )
    shares, groups = nus * np.add.reduceat(capacity, starts[:-1]) / 2, (signs > 0).astype(np.int64)
    owners = 2 * np.arange(len(shares)).repeat(starts[1:] - starts[:-1]) + groups
    start = signs * fill_in_turn(shares.repeat(2), capacity, owners)
    return _program(np.zeros(len(signs)), _bounds_by_sign(signs, capacity), rows, start, groups)


def one_class(
    n_rows: int, nu: float, weights: ArrayLike = 1.0, rows: Indices | None = None
) -> Program:
    """The one-class SVM (Schölkopf et al. 2001): 0 ≤ β ≤ weight, and Σβ = ν × the total weight."""
    upper, zeros = as_costs(weights, n_rows), np.zeros(n_rows)
    return _program(zeros, (zeros, upper), rows, fill_in_turn(nu * upper.sum(), upper))


def regression(y: ArrayLike, C: ArrayLike, epsilon: float, rows: Indices | None = None) -> Program:
    """ε-SVR (Vapnik 1995). Row i has the variables 2i, which pulls f up, and 2i + 1, down."""
    targets = np.asarray(y, dtype=np.float64)
    return _with_two_per_row(targets, epsilon, as_costs(C, len(targets)), rows)


def nu_regression(y: ArrayLike, C: ArrayLike, nu: float, rows: Indices | None = None) -> Program:
    """ν-SVR (Schölkopf et al. 2000): the pulls up and down each sum to ν × ΣC / 2.

    The two levels of the solution are b ± ε.
    """
    targets = np.asarray(y, dtype=np.float64)
    costs = as_costs(C, len(targets))
    if np.isinf(costs).any():
        raise ValueError("ν-regression needs a finite C: its multipliers sum to ν × C × n.")
    # Equal pulls on the same rows cancel, so f starts at 0.
    pull = fill_in_turn(nu * costs.sum() / 2, costs)
    groups = np.arange(2 * len(costs)) & 1
    return _with_two_per_row(targets, 0.0, costs, rows, _interleave(pull, -pull), groups)


def _program(
    linear: Floats,
    bounds: tuple[Floats, Floats],
    rows: Indices | None,
    start: Floats | None = None,
    groups: Indices | None = None,
) -> Program:
    """By default the variables have a row each, start at 0 and are one group."""
    n = len(linear)
    rows, start = np.arange(n) if rows is None else rows, np.zeros(n) if start is None else start
    return Program(linear, *bounds, start, rows, np.zeros(n, int) if groups is None else groups)


def _bounds_by_sign(signs: Floats, costs: Floats) -> tuple[Floats, Floats]:
    return np.where(signs < 0, -costs, 0.0), np.where(signs > 0, costs, 0.0)


def _with_two_per_row(
    targets: Floats,
    epsilon: float,
    costs: Floats,
    rows: Indices | None,
    start: Floats | None = None,
    groups: Indices | None = None,
) -> Program:
    zeros, rows = np.zeros(len(costs)), np.arange(len(costs)) if rows is None else np.asarray(rows)
    bounds = _interleave(zeros, -costs), _interleave(costs, zeros)
    linear = _interleave(targets - epsilon, targets + epsilon)
    return _program(linear, bounds, rows.repeat(2), start, groups)


def _interleave(even: Floats, odd: Floats) -> Floats:
    return np.array([even, odd]).T.ravel()
