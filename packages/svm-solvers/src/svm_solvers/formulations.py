"""The five kernel machines, each as an instance of the one program.

`C` is a number or one cost per row, which is how weights enter. `rows` names the rows of the kernel
matrix that the targets belong to, in ascending order; by default, all of them.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices

from svm_solvers.labels import as_costs, as_signs
from svm_solvers.program import Program


def classification(y: ArrayLike, C: ArrayLike, rows: Indices | None = None) -> Program:
    """C-SVC (Cortes and Vapnik 1995): β = yα with 0 ≤ α ≤ C, and Σβ = 0. C may be infinite."""
    signs = as_signs(y)
    costs = as_costs(C, len(signs))
    lower, upper = np.where(signs < 0, -costs, 0.0), np.where(signs > 0, costs, 0.0)
    return _program(signs, lower, upper, rows)


def largest_nu(signs: Floats, weights: Floats) -> float:
    """Return the largest feasible ν: twice the smaller class's share of the weight."""
    return float(2 * min(weights[signs > 0].sum(), weights[signs < 0].sum()) / weights.sum())


def nu_classification(
    y: ArrayLike, nu: float, weights: ArrayLike = 1.0, rows: Indices | None = None
) -> Program:
    """ν-SVC (Schölkopf et al. 2000): 0 ≤ α ≤ weight, and each class's α sums to ν × total / 2.

    The two levels of the solution are b ± ρ. Dividing β and b by ρ gives margins of 1.
    """
    program = classification(y, weights, rows)
    positive = program.linear > 0
    capacity = program.upper - program.lower
    share = nu * capacity.sum() / 2
    largest = largest_nu(program.linear, capacity)
    if nu > largest * (1 + 1e-12):
        raise ValueError(
            f"specified nu is infeasible: nu={nu:g}, but it can be at most {largest:.4g}, "
            "twice the smaller class's share of the weight."
        )
    start = _fill(capacity * positive, share) - _fill(capacity * ~positive, share)
    return replace(
        program, linear=np.zeros(len(start)), start=start, groups=positive.astype(np.int64)
    )


def one_class(
    n_rows: int, nu: float, weights: ArrayLike = 1.0, rows: Indices | None = None
) -> Program:
    """The one-class SVM (Schölkopf et al. 2001): 0 ≤ β ≤ weight, and Σβ = ν × the total weight."""
    upper, zeros = as_costs(weights, n_rows), np.zeros(n_rows)
    return replace(_program(zeros, zeros, upper, rows), start=_fill(upper, nu * upper.sum()))


def regression(y: ArrayLike, C: ArrayLike, epsilon: float, rows: Indices | None = None) -> Program:
    """ε-SVR (Vapnik 1995). Row i has the variables 2i, which pulls f up, and 2i + 1, down."""
    targets = np.asarray(y, dtype=np.float64)
    costs, zeros = as_costs(C, len(targets)), np.zeros(len(targets))
    return _program(
        _interleave(targets - epsilon, targets + epsilon),
        _interleave(zeros, -costs),
        _interleave(costs, zeros),
        np.repeat(np.arange(len(targets)) if rows is None else rows, 2),
    )


def nu_regression(y: ArrayLike, C: ArrayLike, nu: float, rows: Indices | None = None) -> Program:
    """ν-SVR (Schölkopf et al. 2000): the pulls up and down each sum to ν × ΣC / 2.

    The two levels of the solution are b ± ε.
    """
    program = regression(y, C, 0.0, rows)
    costs = program.upper[::2]
    if np.isinf(costs).any():
        raise ValueError("ν-regression needs a finite C: its multipliers sum to ν × C × n.")
    # Equal pulls on the same rows cancel, so f starts at 0.
    pull = _fill(costs, nu * costs.sum() / 2)
    return replace(program, start=_interleave(pull, -pull), groups=np.tile([0, 1], len(costs)))


def _program(linear: Floats, lower: Floats, upper: Floats, rows: Indices | None) -> Program:
    n = len(linear)
    rows = np.arange(n) if rows is None else rows
    return Program(linear, lower, upper, np.zeros(n), rows, np.zeros(n, np.int64))


def _interleave(even: Floats, odd: Floats) -> Floats:
    return np.column_stack([even, odd]).ravel()


def _fill(capacity: Floats, total: float) -> Floats:
    """Pour `total` into the variables, filling each in turn, in a scattered order."""
    order = np.argsort(np.arange(len(capacity)) * 0.6180339887498949 % 1.0)
    before = np.cumsum(capacity[order]) - capacity[order]
    amounts = np.empty(len(capacity))
    amounts[order] = np.clip(total - before, 0.0, capacity[order])
    return amounts
