"""The data as compiled loops see it, and what they do with one row, at the cost of its non-zeros.

Indices are unsigned throughout, which spares Numba a test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import Floats, Indices, Matrix, read_only
from svm_runtime import call_at, inlined, inlined_sum
from svm_runtime.simd import prefetch

from svm_solvers.linear.design.conversion import converter_for

_PREFETCHED_VALUES = 64  # After these, the CPU's own prefetcher has caught on.
_CACHED_WEIGHTS = 200_000  # about what the second-level cache holds
_NO_FEATURES = read_only(np.empty(0, np.uint32))


class Rows(NamedTuple):
    """X for compiled loops. Row i has the entries from `starts[i]` to `starts[i + 1]`, and `bias`.

    It is for one thread, and does not keep X alive.
    """

    values: Floats  # all entries, or with a `converter` room for four rows'
    starts: Indices
    features: NDArray[np.uint32]  # the feature of each entry; empty for dense rows
    is_sparse: bool
    bias: float
    converter: int  # its address, or 0 if `values` is X's own memory
    source: int  # the address of X's first entry
    stride: int  # in bytes, from one dense row or one sparse entry to the next
    step: int  # in entries, within a row
    target: int  # the address of `values`


class Row(NamedTuple):
    """Where a row lies in `Rows.values` and in `Rows.features`."""

    first_value: np.uint64
    first_feature: np.uint64
    length: np.uint64


class Columns(NamedTuple):
    """X by columns: the rows of Xᵀ, and the bias as one more."""

    features: Rows
    bias: Rows


def rows_of(X: Matrix, bias: float) -> Rows:
    """Describe a matrix from `stored_form`."""
    is_sparse = sparse.issparse(X)
    if is_sparse:
        entries, starts = X.data, X.indptr.astype(np.int64)
        features = read_only(np.ascontiguousarray(X.indices, np.int32).view(np.uint32))
    else:
        entries, starts, features = X, np.arange(0, X.size + 1, X.shape[1]), _NO_FEATURES
    if entries.dtype == np.float64 and entries.flags.c_contiguous:
        values, converter = entries.reshape(-1), 0
    else:
        values, converter = np.empty(4 * np.diff(starts).max()), converter_for(entries.dtype)
    source, step = entries.ctypes.data, entries.strides[-1] // entries.itemsize
    values, stride = read_only(values), entries.strides[0]
    target = values.ctypes.data if converter else source
    return Rows(values, starts, features, is_sparse, bias, converter, source, stride, step, target)


def for_this_thread(data: Rows) -> Rows:
    """Return the same rows, with room of their own for converted ones."""
    if not data.converter:
        return data
    values = read_only(np.empty(len(data.values)))
    return data._replace(values=values, target=values.ctypes.data)


@inlined
def fetch(data: Rows, row: int) -> Row:
    """Make a row's values available as float64, until the next `fetch`."""
    start = data.starts[np.uint64(row)]
    length = data.starts[np.uint64(row + 1)] - start
    if data.converter:
        source = data.source + data.stride * (start if data.is_sparse else row)
        call_at(data.converter, (source, data.step, length, data.target))
    return Row(np.uint64(0 if data.converter else start), np.uint64(start), np.uint64(length))


@inlined
def fetch_four(data: Rows, row: int) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """Do as `fetch` does, for dense rows from this one on; return where they start in `values`."""
    length, left = data.starts[1], len(data.starts) - 1 - row
    if data.converter:
        for k in range(4 if left > 4 else left):
            source, target = data.source + data.stride * (row + k), data.target + 8 * length * k
            call_at(data.converter, (source, data.step, length, target))
    a = 0 if data.converter else row * length
    b = a + length * (left > 1)
    c = b + length * (left > 2)
    return np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(c + length * (left > 3))


@inlined
def fetch_column(columns: Columns, j: int) -> tuple[Rows, Row]:
    """Do as `fetch` does, for the column of weight j.

    A step counts no references to the arrays that it returns, so its caller must not either: it
    has to be a `compiled_loop`.
    """
    is_bias = j == len(columns.features.starts) - 1
    data = columns.bias if is_bias else columns.features
    return data, fetch(data, 0 if is_bias else j)


@inlined
def _sparse_dot(data: Rows, x: Row, weights: Floats) -> float:
    """Two plain sums. Left to itself LLVM uses vector gathers, which many CPUs do slowly."""
    values, features, (at, start, length) = data.values, data.features, x
    one = np.uint64(1)
    first, second, n_odd = 0.0, 0.0, length & one
    if n_odd:
        first = values[at] * weights[features[start]]
    for k in range(n_odd, length, np.uint64(2)):
        first += values[at + k] * weights[features[start + k]]
        second += values[at + k + one] * weights[features[start + k + one]]
    return first + second


@inlined_sum
def row_dot(data: Rows, x: Row, weights: Floats) -> float:
    """Return x·w."""
    total = 0.0
    if data.is_sparse:
        total = _sparse_dot(data, x, weights)
    else:
        for k in range(x.length):
            total += data.values[x.first_value + k] * weights[k]
    return total + data.bias * weights[len(weights) - 1]  # type: ignore[no-any-return]


@inlined_sum
def add_row(data: Rows, x: Row, factor: float, weights: Floats) -> None:
    """Add factor × x to w."""
    weights[len(weights) - 1] += factor * data.bias
    if data.is_sparse:
        for k in range(x.length):
            weights[data.features[x.first_feature + k]] += factor * data.values[x.first_value + k]
    else:
        for k in range(x.length):
            weights[k] += factor * data.values[x.first_value + k]


@inlined
def prefetch_rows(data: Rows, soon: int, later: int) -> None:
    """Rows come in random order, so start fetching one's entries, and where another one starts."""
    prefetch(data.starts, later)
    start = data.starts[soon]
    source = data.source + data.stride * (start if data.is_sparse else soon)
    length = data.starts[soon + 1] - start
    for k in range(0, length if length < _PREFETCHED_VALUES else _PREFETCHED_VALUES, 8):
        prefetch(data.values, ((source - data.target) >> 3) + k)  # that is, X's own memory
        if data.is_sparse:
            prefetch(data.features, start + k)


@inlined
def prefetch_weights(data: Rows, row: int, weights: Floats) -> None:
    """Start fetching a sparse row's weights, if they are too many to stay in the cache."""
    if data.is_sparse and len(weights) > _CACHED_WEIGHTS:
        for at in range(np.uint64(data.starts[row]), np.uint64(data.starts[row + 1])):
            prefetch(weights, data.features[at])
