"""The five kernel machines, each as an instance of the one program.

`C` is a number or one cost per row, which is how weights enter. `rows` names the rows of the kernel
matrix that the targets belong to, in ascending order; by default, all of them.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices

from svm_solvers.feasible import fill_in_turn
from svm_solvers.labels import as_costs, as_signs
from svm_solvers.program import Program


def classification(y: ArrayLike, C: ArrayLike, rows: Indices | None = None) -> Program:
    """C-SVC (Cortes and Vapnik 1995): β = yα with 0 ≤ α ≤ C, and Σβ = 0. C may be infinite."""
    signs = as_signs(y)
    costs = as_costs(C, len(signs))
    lower, upper = np.where(signs < 0, -costs, 0.0), np.where(signs > 0, costs, 0.0)
    return _program(signs, lower, upper, rows)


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
    program = classification(y, weights, rows)
    signs, capacity = program.linear, program.upper - program.lower
    starts = np.array([0, len(signs)]) if starts is None else starts
    nus, largest = np.broadcast_arrays(nu, largest_nus(signs, capacity, starts))
    worst = np.argmax(nus - largest)
    if nus[worst] > largest[worst] * (1 + 1e-12):
        raise ValueError(
            f"specified nu is infeasible: nu={nus[worst]:g}, but it can be at most "
            f"{largest[worst]:.4g}, twice the smaller class's share of the weight."
        )
    shares, groups = nus * np.add.reduceat(capacity, starts[:-1]) / 2, (signs > 0).astype(np.int64)
    owners = 2 * np.arange(len(shares)).repeat(np.diff(starts)) + groups
    start = signs * fill_in_turn(shares.repeat(2), capacity, owners)
    return replace(program, linear=np.zeros(len(start)), start=start, groups=groups)


def one_class(
    n_rows: int, nu: float, weights: ArrayLike = 1.0, rows: Indices | None = None
) -> Program:
    """The one-class SVM (Schölkopf et al. 2001): 0 ≤ β ≤ weight, and Σβ = ν × the total weight."""
    upper, zeros = as_costs(weights, n_rows), np.zeros(n_rows)
    return replace(_program(zeros, zeros, upper, rows), start=fill_in_turn(nu * upper.sum(), upper))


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
    pull = fill_in_turn(nu * costs.sum() / 2, costs)
    return replace(program, start=_interleave(pull, -pull), groups=np.tile([0, 1], len(costs)))


def _program(linear: Floats, lower: Floats, upper: Floats, rows: Indices | None) -> Program:
    n = len(linear)
    rows = np.arange(n) if rows is None else rows
    return Program(linear, lower, upper, np.zeros(n), rows, np.zeros(n, np.int64))


def _interleave(even: Floats, odd: Floats) -> Floats:
    return np.column_stack([even, odd]).ravel()
