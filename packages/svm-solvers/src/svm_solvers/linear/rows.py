"""The data as compiled loops see it, and what they do with one row or with all of them.

A row costs only its non-zeros. Compiled loops in other files call these functions, so those loops
are declared with `compiled_with_rows`, whose disk cache watches this file too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import compiled, compiled_with, inlined, inlined_sum
from svm_kernels.simd import add_into, filled, load, prefetch, width

compiled_with_rows = compiled_with(__file__)
_PREFETCHED_ENTRIES = 64  # After these, the CPU's own prefetcher has caught on.
_CACHED_WEIGHTS = 200_000  # about what the second-level cache holds
_BLOCK_ROWS = 64  # A vector's width of them stays in the first-level cache …
_SUMS = 6  # … and this many sums stay in registers.


class Rows(NamedTuple):
    """X for compiled loops. Row i is `values[starts[i]:starts[i + 1]]`, and then `bias`."""

    values: Floats
    starts: Indices
    features: NDArray[np.uint32]  # the feature of each value; empty for dense rows
    matrix: Floats  # the same values, if they are dense
    is_sparse: bool
    bias: float


@inlined
def _sparse_dot(data: Rows, row: int, weights: Floats) -> float:
    """Two plain sums. Left to itself LLVM uses vector gathers, which many CPUs do slowly."""
    values, features, one = data.values, data.features, np.uint64(1)
    start, end = np.uint64(data.starts[row]), np.uint64(data.starts[row + 1])
    odd = (end - start) & one
    first, second = values[start] * weights[features[start]] if odd else 0.0, 0.0
    for at in range(start + odd, end, np.uint64(2)):
        first += values[at] * weights[features[at]]
        second += values[at + one] * weights[features[at + one]]
    return first + second


@inlined_sum
def dot(left: Floats, right: Floats) -> float:
    """Return the sum of products over the length of `left`."""
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@inlined
def row_dot(data: Rows, row: int, weights: Floats) -> float:
    """Return x·w."""
    total = _sparse_dot(data, row, weights) if data.is_sparse else dot(data.matrix[row], weights)
    return total + data.bias * weights[len(weights) - 1]  # type: ignore[no-any-return]


@inlined_sum
def add_row(data: Rows, row: int, factor: float, weights: Floats) -> None:
    """Add factor × x to w."""
    start, end = np.uint64(data.starts[row]), np.uint64(data.starts[row + 1])
    weights[len(weights) - 1] += factor * data.bias
    if data.is_sparse:
        for at in range(start, end):
            weights[data.features[at]] += factor * data.values[at]
    else:
        for at in range(start, end):
            weights[at - start] += factor * data.values[at]


@inlined
def prefetch_rows(data: Rows, soon: int, later: int) -> None:
    """Rows come in random order, so start fetching one's entries, and where another one starts."""
    prefetch(data.starts, later)
    start = data.starts[soon]
    for at in range(start, min(data.starts[soon + 1], start + _PREFETCHED_ENTRIES), 8):
        prefetch(data.values, at)
        if data.is_sparse:
            prefetch(data.features, at)


@inlined
def prefetch_weights(data: Rows, row: int, weights: Floats) -> None:
    """Start fetching a sparse row's weights, if they are too many to stay in the cache."""
    if data.is_sparse and len(weights) > _CACHED_WEIGHTS:
        for at in range(np.uint64(data.starts[row]), np.uint64(data.starts[row + 1])):
            prefetch(weights, data.features[at])


@inlined_sum
def _total(values: Floats) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k]
    return total


@compiled
def multiply(data: Rows, weights: Floats, values: Floats) -> None:
    """Set `values` to every row's x·w."""
    if data.is_sparse:
        for row in range(len(values)):
            values[row] = row_dot(data, row, weights)
        return
    np.dot(data.matrix, weights[:-1], values)
    intercept = data.bias * weights[-1]
    for row in range(len(values)):
        values[row] += intercept


@compiled
def combine(data: Rows, beta: Floats, weights: Floats) -> None:
    """Set `weights` to Σ βᵢ xᵢ."""
    if data.is_sparse:
        weights[:] = 0.0
        for row in range(len(beta)):
            if beta[row] != 0:
                add_row(data, row, beta[row], weights)
    else:
        np.dot(beta, data.matrix, weights[:-1])
    weights[-1] = data.bias * _total(beta)


@compiled
def add_outer_products(data: Rows, factors: Floats, first: int, last: int, total: Floats) -> None:
    """Add Σ factorᵢ xᵢ xᵢᵀ over a range of rows to `total`, of which only the lower half counts."""
    if data.is_sparse:
        for row in range(first, last):
            if factors[row] != 0:
                _add_sparse_product(data, row, factors[row], total)
        return
    size, count = len(total), 0
    plain = np.zeros((_BLOCK_ROWS, size + -size % _SUMS))
    scaled = np.zeros((_BLOCK_ROWS, size + -size % width(total)))
    product = np.zeros((plain.shape[1], scaled.shape[1]))
    for row in range(first, last):
        if factors[row] != 0:
            _copy_row(data, row, factors[row], plain, scaled, count)
            count += 1
        if count == _BLOCK_ROWS or row == last - 1:
            _add_block_product(plain, scaled, count, product)
            count = 0
    for i in range(size):
        for j in range(i + 1):
            total[i, j] += product[i, j]


@inlined
def _add_block_product(plain: Floats, scaled: Floats, count: int, product: Floats) -> None:
    """Add the lower half of plainᵀ scaled. BLAS is several times slower on such narrow blocks."""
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
            for offset, sums in enumerate((sum0, sum1, sum2, sum3, sum4, sum5)):
                add_into(product, (i + offset, j), sums)


@inlined
def _copy_row(data: Rows, row: int, factor: float, plain: Floats, scaled: Floats, at: int) -> None:
    values, copy, scaled_copy = data.matrix[row], plain[at], scaled[at]
    for k in range(len(values)):
        copy[k], scaled_copy[k] = values[k], factor * values[k]
    copy[len(values)], scaled_copy[len(values)] = data.bias, factor * data.bias


@inlined
def _add_sparse_product(data: Rows, row: int, factor: float, total: Floats) -> None:
    start, bias_row = np.uint64(data.starts[row]), total[len(total) - 1]
    bias_row[len(total) - 1] += factor * data.bias * data.bias
    for at in range(start, np.uint64(data.starts[row + 1])):
        scaled, total_row = factor * data.values[at], total[data.features[at]]
        bias_row[data.features[at]] += scaled * data.bias
        for other in range(start, at + np.uint64(1)):
            total_row[data.features[other]] += scaled * data.values[other]


@compiled
def fill_squared_norms(data: Rows, norms: Floats) -> None:
    """Set `norms` to every row's ‖x‖²."""
    for row in range(len(norms)):
        values = data.values[data.starts[row] : data.starts[row + 1]]
        norms[row] = dot(values, values) + data.bias * data.bias
