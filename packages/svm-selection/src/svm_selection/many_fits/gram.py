"""The kernel matrices of many fits, as the blocks on the diagonal of one `Gram`.

Row i of fit f is its row f × n + i, and no program spans two fits. The blocks are never stored.
Fits share a matrix of sums, such as dot products, and a fit's own γ, the kernel's formula and any
addition to the diagonal are applied to a kernel row when SMO first asks for it.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import COMPLETE_TILE, RowSource, empty_tile, tile_from_matrix
from svm_kernels.kernel import Formula, value
from svm_runtime import REORDER, call_at, callback_with, compiled_loop, compiled_with
from svm_runtime.simd import filled, load, padded_like, store, width

# The columns of the table that has a row for each fit. The diagonal's additions come last.
_MATRIX, _FACTOR, _RIDGES = range(3)
_MOST_ROUNDINGS = 1e6  # Distances from dot products lose more when rows are far from their centre.


class FitsGram(Gram):
    """Fit f's block is `formula(factors[f] × sums[matrix_of[f]])` plus `ridges[f]` on the diagonal.

    `sizes`, of shape (fits, rows), are the rows' squared norms, which bound values and errors.
    """

    most_rows_on_demand = 2048

    def __init__(
        self,
        formula: Formula,
        sums: Floats,
        matrix_of: Indices,
        factors: Floats,
        sizes: Floats,
        ridges: Floats,
        n_terms: int,
    ) -> None:
        reach, roundings = formula.bounds((factors[:, None] * sizes).ravel(), n_terms)
        if not (np.isfinite(reach) & (roundings <= _MOST_ROUNDINGS * reach)).all():
            raise ValueError("The kernel values would not be accurate.")
        self.dtype, self.reach = np.dtype(np.float64), np.sqrt(reach**2 + ridges.ravel())
        self.rounding = np.finfo(np.float64).eps / 2 * roundings
        self._table = np.column_stack([matrix_of, factors, ridges])
        self._points = COMPLETE_TILE.points._replace(values=sums.ravel(), n_features=sums.shape[1])
        self._formula, self._ridges = formula, ridges.ravel()

    def tile_on_demand(self, size: int) -> tuple[Floats, RowSource]:
        tile, source = tile_from_matrix(self._table, size)
        address, parameters = _address(type(self._formula)()), Formula(*self._formula)
        return tile, source._replace(address=address, parameters=parameters, points=self._points)

    def tile(self, rows: Indices) -> NDArray[Any]:
        tile, source = empty_tile(len(rows), np.float64), self.tile_on_demand(0)[1]
        _fill_tile(source._replace(rows=np.array(rows)), tile)
        return tile

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        starts, ends = len(columns) * np.arange(len(weights) + 1), np.array([0, len(rows)])
        sums = self.products(rows, ends, np.tile(columns, len(weights)), starts, weights.ravel())
        on_diagonal = [np.bincount(columns, each, len(self))[rows] for each in weights]
        return np.asarray(sums.T + self._ridges[rows] * on_diagonal)

    def products(
        self, rows: Indices, row_starts: Indices, columns: Indices, starts: Indices, beta: Floats
    ) -> Floats:
        """Return Kβ without the ridges, of shape (rows, machines).

        `row_starts` divides the rows among fits, and `starts` the columns among their machines.
        """
        out = np.empty((len(rows), (len(starts) - 1) // (len(row_starts) - 1)))
        most = int(np.diff(starts).max())
        source = self.tile_on_demand(0)[1]._replace(rows=np.empty(most + 1, np.int64))
        scratch = np.empty((2, most + 64))  # with room for a last, whole vector
        _products(source, np.array(rows), row_starts, columns, starts, np.array(beta), scratch, out)
        return out


@lru_cache(typed=True)
def _address(example: Formula) -> int:
    return _serve.address(example, COMPLETE_TILE, 0, 0, np.empty(0))


@callback_with(_nrt=False)
def _serve(formula: Formula, source: RowSource, k: int, n_rows: int, out: Floats) -> None:
    """Write the values between `source.rows[k]` and its first rows; for k < 0, their diagonal."""
    rows, table, n = source.rows, source.panels, source.points.n_features
    fit, sums = rows[0] // n, source.points.values
    first = fit * n
    matrix = np.int64(table[fit, _MATRIX]) * n * n
    if k < 0:
        for at in range(n_rows):
            out[at] = sums[matrix + (rows[at] - first) * (n + 1)]
    else:
        start = matrix + (rows[k] - first) * n - first
        for at in range(np.uint64(n_rows)):
            out[at] = sums[np.uint64(start + rows[at])]
    for spare in range(n_rows, padded_like(table, n_rows)):
        out[spare] = 0.0
    for lane in range(0, n_rows, width(table)):
        store(out, lane, value(formula, load(out, lane) * table[fit, _FACTOR], filled(out, 0.0)))
    if k < 0:
        for at in range(n_rows):
            out[at] += table[fit, _RIDGES + rows[at] - first]
    elif k < n_rows:  # A later row is a test row. A regression's rows each come twice.
        for at in range(max(k - 1, 0), min(k + 2, n_rows)):
            out[at] += table[fit, _RIDGES + rows[k] - first] * (rows[at] == rows[k])


@compiled_loop
def _fill_tile(source: RowSource, tile: Floats) -> None:
    for k in range(len(tile)):
        call_at(source.address, (source.parameters, source, k, len(tile), tile[k]))


@compiled_with(_nrt=False, fastmath=REORDER)
def _products(
    source: RowSource,
    rows: Indices,
    row_starts: Indices,
    columns: Indices,
    starts: Indices,
    beta: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    weights, values = scratch[0], scratch[1]
    for m in range(len(starts) - 1):
        (fit, machine), count = divmod(m, out.shape[1]), 0
        for k in range(starts[m], starts[m + 1]):  # List the support vectors, without a branch.
            source.rows[count], weights[count] = columns[k], beta[k]
            count += beta[k] != 0
        for row in range(row_starts[fit], row_starts[fit + 1]):
            source.rows[count], total = rows[row], 0.0
            call_at(source.address, (source.parameters, source, count, count, values))
            for at in range(np.uint64(count)):
                total += weights[at] * values[at]
            out[row, machine] = total
