"""The passes over all rows, whether dense or sparse.

Python calls them by name. The solvers' compiled loops call them through `Products`, by address,
because a function that is called by name is optimised again as a part of each caller.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_runtime import REORDER, Callback, call_at, compiled_loop, compiled_with, inlined

from svm_solvers.linear.design import dense_passes, sparse_passes
from svm_solvers.linear.design.normal_equations import factorise_in_place
from svm_solvers.linear.design.rows import Rows, fetch, rows_of


class Products(NamedTuple):
    """Rows, and the addresses of the passes over them. The last two are 0 unless X is small."""

    data: Rows
    multiply: int
    combine: int
    add_outer_products: int
    factorise: int


def products_of(data: Rows, is_small: bool) -> Products:
    """Look up the passes, which compiles those that are new."""
    return Products(data, *_addresses(data.is_sparse, is_small))


@cache
def _addresses(is_sparse: bool, is_small: bool) -> tuple[int, int, int, int]:
    data, vector, square = rows_of(np.zeros((1, 1)), 0.0), np.zeros(1), np.zeros((1, 1))
    passes = sparse_passes if is_sparse else dense_passes
    outer = Callback(passes.add_outer_products)
    return (
        Callback(passes.fill_product).address(data, vector, vector),
        Callback(passes.fill_combination).address(data, vector, vector),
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
