"""Xw, Xᵀβ and XᵀDX for dense rows.

The first two take four rows at a time, which share the loads and stores of w. Past the last row
they read it again.
"""

import numpy as np
from svm_kernels.arrays import Floats
from svm_runtime import REORDER, compiled, compiled_with, inlined
from svm_runtime.simd import add_into, filled, load, padded_like, width

from svm_solvers.linear.design.rows import Rows, fetch, fetch_four

_BLOCK_ROWS = 64  # A vector's width of them stays in the first-level cache …
_SUMS = 6  # … and this many sums stay in registers.


@compiled_with(_nrt=False, fastmath=REORDER)
def fill_product(data: Rows, weights: Floats, values: Floats) -> None:
    """Set `values` to every row's x·w."""
    x, length = data.values, np.uint64(len(weights) - 1)
    for row in range(0, len(values), 4):
        a, b, c, d = fetch_four(data, row)
        first = second = third = fourth = data.bias * weights[length]
        for k in range(length):
            first, second = first + x[a + k] * weights[k], second + x[b + k] * weights[k]
            third, fourth = third + x[c + k] * weights[k], fourth + x[d + k] * weights[k]
        values[row], left = first, len(values) - row
        if left > 1:
            values[row + 1] = second
        if left > 2:
            values[row + 2] = third
        if left > 3:
            values[row + 3] = fourth


@compiled_with(_nrt=False, fastmath=REORDER)
def fill_combination(data: Rows, beta: Floats, weights: Floats) -> None:
    """Set `weights` to Σ βᵢ xᵢ."""
    x, length, total = data.values, np.uint64(len(weights) - 1), 0.0
    for k in range(length):
        weights[k] = 0.0
    for row in range(0, len(beta), 4):
        left = len(beta) - row
        first, second = beta[row], beta[row + 1] if left > 1 else 0.0
        third, fourth = beta[row + 2] if left > 2 else 0.0, beta[row + 3] if left > 3 else 0.0
        if abs(first) + abs(second) + abs(third) + abs(fourth) != 0:
            a, b, c, d = fetch_four(data, row)
            total += first + second + third + fourth
            for k in range(length):
                pair = first * x[a + k] + second * x[b + k]
                weights[k] += pair + third * x[c + k] + fourth * x[d + k]
    weights[length] = data.bias * total


@compiled
def add_outer_products(data: Rows, factors: Floats, first: int, last: int, total: Floats) -> None:
    """Add the lower half of Σ factorᵢ xᵢ xᵢᵀ, over a range of rows, to `total`.

    It works on a block of rows at a time. BLAS is several times slower on such narrow blocks.
    """
    size, count = len(total), 0
    plain = np.zeros((_BLOCK_ROWS, size + -size % _SUMS))
    scaled = np.zeros((_BLOCK_ROWS, padded_like(total, size)))
    product = np.zeros((plain.shape[1], scaled.shape[1]))
    for row in range(first, last):
        factor = factors[row]
        if factor != 0:
            at, _, length = fetch(data, row)
            for k in range(length):
                value = data.values[at + k]
                plain[count, k], scaled[count, k] = value, factor * value
            plain[count, length], scaled[count, length] = data.bias, factor * data.bias
            count += 1
        if count == _BLOCK_ROWS or row == last - 1:
            _add_block_product(plain, scaled, count, product)
            count = 0
    for i in range(size):
        for j in range(i + 1):
            total[i, j] += product[i, j]


@inlined
def _add_block_product(plain: Floats, scaled: Floats, count: int, product: Floats) -> None:
    """Add the lower half of plainᵀ scaled."""
    for j in range(0, scaled.shape[1], width(scaled)):
        for i in range(j - j % _SUMS, plain.shape[1], _SUMS):
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = filled(scaled, 0.0)
            for row in range(np.uint64(count)):
                vector, own = load(scaled, (row, j)), plain[row, i:]
                sum0 += vector * own[0]
                sum1 += vector * own[1]
                sum2 += vector * own[2]
                sum3 += vector * own[3]
                sum4 += vector * own[4]
                sum5 += vector * own[5]
            add_into(product, (i, j), sum0)
            add_into(product, (i + 1, j), sum1)
            add_into(product, (i + 2, j), sum2)
            add_into(product, (i + 3, j), sum3)
            add_into(product, (i + 4, j), sum4)
            add_into(product, (i + 5, j), sum5)
