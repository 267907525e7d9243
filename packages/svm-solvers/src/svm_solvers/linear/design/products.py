"""The passes over all rows: Xw, Xᵀβ and XᵀDX.

Python calls them by name. The solvers' compiled loops call them through `Products`, by address,
because a function that is called by name is optimised again as a part of each caller.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_kernels.runtime import (
    REORDER,
    Callback,
    call_at,
    compiled,
    compiled_loop,
    compiled_with,
    inlined,
)
from svm_kernels.simd import add_into, filled, load, width

from svm_solvers.linear.design.normal_equations import factorise_in_place
from svm_solvers.linear.design.rows import Rows, add_row, fetch, row_dot, rows_of

_BLOCK_ROWS = 64  # A vector's width of them stays in the first-level cache …
_SUMS = 6  # … and this many sums stay in registers.


class Products(NamedTuple):
    """Rows, and the addresses of the passes over them. The last two are 0 unless X is small."""

    data: Rows
    multiply: int
    combine: int
    add_outer_products: int
    factorise: int


def products_of(data: Rows, is_small: bool) -> Products:
    """Look up the passes, which compiles those that are new."""
    multiply, combine, outer, factorise = _addresses(data.is_sparse, is_small)
    return Products(data, multiply, combine, outer, factorise)


@cache
def _addresses(is_sparse: bool, is_small: bool) -> tuple[int, int, int, int]:
    data, vector, square = rows_of(np.zeros((1, 1)), 0.0), np.zeros(1), np.zeros((1, 1))
    outer = Callback(add_sparse_products if is_sparse else add_dense_products)
    return (
        Callback(fill_product).address(data, vector, vector),
        Callback(fill_combination).address(data, vector, vector),
        outer.address(data, vector, 0, 0, square) if is_small else 0,
        factorise_in_place.address(square, vector) if is_small else 0,
    )


@inlined
def multiply(products: Products, weights: Floats, values: Floats) -> None:
    """Set `values` to every row's x·w."""
    call_at(products.multiply, (products.data, weights, values))


@inlined
def combine(products: Products, beta: Floats, weights: Floats) -> None:
    """Set `weights` to Σ βᵢ xᵢ."""
    call_at(products.combine, (products.data, beta, weights))


@inlined
def try_to_factorise(products: Products, factors: Floats, penalty: Floats, square: Floats) -> bool:
    """Form and factorise a small system in `square`; return False if it needs more care."""
    if not products.factorise:
        return False
    for k in range(square.size):
        square.flat[k] = 0.0
    call_at(products.add_outer_products, (products.data, factors, 0, len(factors), square))
    call_at(products.factorise, (square, penalty))
    return square[0, 0] > 0  # type: ignore[no-any-return]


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


@compiled_with(_nrt=False, fastmath=REORDER)
def fill_squared_norms(data: Rows, norms: Floats) -> None:
    """Set `norms` to every row's ‖x‖²."""
    for row in range(len(norms)):
        (first, _, length), total = fetch(data, row), 0.0
        for at in range(first, first + length):
            total += data.values[at] * data.values[at]
        norms[row] = total + data.bias * data.bias


@compiled_loop
def add_column_squares(data: Rows, factors: Floats, sums: Floats) -> None:
    """Add the diagonal of Σ factorᵢ xᵢ xᵢᵀ to `sums`."""
    for row in range(len(factors)):
        if factors[row] != 0:
            x, factor = fetch(data, row), factors[row]
            sums[len(sums) - 1] += factor * data.bias * data.bias
            for k in range(x.length):
                value = data.values[x.first_value + k]
                feature = np.uint64(data.features[x.first_feature + k]) if data.is_sparse else k
                sums[feature] += factor * value * value


@compiled_loop
def add_sparse_products(data: Rows, factors: Floats, first: int, last: int, total: Floats) -> None:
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


@compiled
def add_dense_products(data: Rows, factors: Floats, first: int, last: int, total: Floats) -> None:
    """Do the same for dense rows, a block at a time. BLAS is several times slower if narrow."""
    size, count = len(total), 0
    plain = np.zeros((_BLOCK_ROWS, size + -size % _SUMS))
    scaled = np.zeros((_BLOCK_ROWS, size + -size % width(total)))
    product = np.zeros((plain.shape[1], scaled.shape[1]))
    for row in range(first, last):
        factor = factors[row]
        if factor != 0:
            at, _, length = fetch(data, row)
            for k in range(length):
                plain[count, k], scaled[count, k] = (
                    data.values[at + k],
                    factor * data.values[at + k],
                )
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
