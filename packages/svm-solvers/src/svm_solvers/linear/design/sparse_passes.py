"""Xw, Xᵀβ and XᵀDX for sparse rows."""

import numpy as np
from svm_kernels.arrays import Floats
from svm_runtime import compiled_loop

from svm_solvers.linear.design.rows import Rows, add_row, fetch, row_dot


@compiled_loop
def fill_product(data: Rows, weights: Floats, values: Floats) -> None:
    """Set `values` to every row's x·w."""
    for row in range(len(values)):
        values[row] = row_dot(data, fetch(data, row), weights)


@compiled_loop
def fill_combination(data: Rows, beta: Floats, weights: Floats) -> None:
    """Set `weights` to Σ βᵢ xᵢ."""
    for k in range(len(weights)):
        weights[k] = 0.0
    for row in range(len(beta)):
        if beta[row] != 0:
            add_row(data, fetch(data, row), beta[row], weights)


@compiled_loop
def add_outer_products(data: Rows, factors: Floats, first: int, last: int, total: Floats) -> None:
    """Add the lower half of Σ factorᵢ xᵢ xᵢᵀ, over a range of rows, to `total`."""
    values, features, bias_row = data.values, data.features, np.uint64(len(total) - 1)
    for row in range(first, last):
        if factors[row] != 0:
            at, start, length = fetch(data, row)
            total[bias_row, bias_row] += factors[row] * data.bias * data.bias
            for k in range(length):
                scaled, feature = factors[row] * values[at + k], features[start + k]
                total[bias_row, feature] += scaled * data.bias
                for j in range(k + np.uint64(1)):
                    total[feature, features[start + j]] += scaled * values[at + j]
