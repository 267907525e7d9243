"""A kernel matrix whose large products are computed on a cluster, by blocks of rows.

The workers keep packed rows and nothing else. A call sends them its columns and weights, and each
returns the sums of its own rows. A row's sum does not depend on the other rows, so it has the same
bits as a local one.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime.cluster import Blocks, Cluster, cluster_for
from svm_runtime.simd import HAS_AVX512, lane_count

from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import KernelEngine
from svm_kernels.engine.layouts import Points
from svm_kernels.gram.cached import BlockGram
from svm_kernels.gram.computed import KernelGram, RepackedGram
from svm_kernels.gram.interface import Gram, GramWrapper
from svm_kernels.kernel import Formula

# In vector operations, the time of a round trip through Dask, and of a byte that comes back.
# AVX-512's vectors fill twice as many registers, so an operation on them takes longer.
_TRIP_COST, _BYTE_COST = (2.5e7, 1.5) if HAS_AVX512 else (6e7, 3)
# Past this many values in all copies, columns are sent once and the workers pass them on.
_MOST_COPIED = 2**21


@contextmanager
def on_current_cluster(gram: Gram) -> Iterator[Gram]:
    """Yield the matrix on joblib's Dask cluster if there is one and it pays, and else as it is."""
    cluster = cluster_for(len(gram) ** 2 * gram.value_cost)
    if cluster and isinstance(gram, KernelGram):
        with cluster:
            yield ShardedGram(gram, cluster)
    else:
        yield gram


class _Request(NamedTuple):
    """What every worker needs for one product. The parts' sums are added in their order."""

    formula: Formula
    parts: list[tuple[Points, Floats]]  # columns, and their weights
    wants_values: bool


class _Product(NamedTuple):
    """The sums of some rows and, if they are wanted, their values."""

    sums: Floats
    values: NDArray[Any]


class ShardedGram(GramWrapper[KernelGram], BlockGram):
    """Tiles, and products that cost less than a round trip, stay with the local matrix."""

    def __init__(self, local: KernelGram, cluster: Cluster) -> None:
        super().__init__(local)
        self.cluster = cluster
        self.value_cost, self.most_rows_on_demand = local.value_cost, local.most_rows_on_demand
        self._blocks = Blocks(cluster, len(local), local.packed)
        # One product at a time: Dask would move a queued one to an idle worker, with its blocks.
        self._lock = threading.Lock()
        self._float64: list[Gram] = []  # made once, for all views

    def block(self, rows: Indices, columns: Indices) -> NDArray[Any]:
        return self.inner.block(rows, columns)

    def apply_and_store(
        self, rows: Indices, columns: Indices, weights: Floats, block: NDArray[Any] | None
    ) -> Floats:
        row_bytes = weights.itemsize * len(weights) + (0 if block is None else block[:, 0].nbytes)
        if not self._pays(len(rows) * len(columns), len(rows) * row_bytes):
            return self.inner.apply_and_store(rows, columns, weights, block)
        if (rows[1:] > rows[:-1]).all():
            return self._on_workers(rows, columns, weights, block)
        if block is not None:
            return self.inner.apply_and_store(rows, columns, weights, block)
        distinct, places = np.unique(rows, return_inverse=True)
        return self._on_workers(distinct, columns, weights, None).take(places, 1)

    def apply_exactly(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        if self.dtype == np.float64:
            return self.apply(rows, columns, weights)
        # This takes a float64 copy of all the rows to the workers, which must pay too. Only a
        # repacked matrix adds in the same order as the local `apply_exactly`.
        n_bytes = 0 if self._float64 else 8 * self.inner.X.size
        pays = self._pays(2 * len(rows) * len(columns), n_bytes)
        if pays and isinstance(self.inner.in_float64(), RepackedGram):
            return self.in_float64().apply(rows, columns, weights)
        return self.inner.apply_exactly(rows, columns, weights)

    def in_float64(self) -> Gram:
        if self.dtype == np.float64:
            return self
        with self._lock:
            if not self._float64:
                self._float64.append(ShardedGram(self.inner.in_float64(), self.cluster))
        return self._float64[0]

    def digest(self) -> str:
        return self.inner.digest()

    def _pays(self, n_values: int, n_bytes: int) -> bool:
        """Whether this process would need longer for the values than for the trip."""
        operations = n_values * self.value_cost / lane_count(self.dtype)
        return operations / self.n_threads > _TRIP_COST + _BYTE_COST * n_bytes

    def _on_workers(
        self, rows: Indices, columns: Indices, weights: Floats, block: NDArray[Any] | None
    ) -> Floats:
        """Like `apply_and_store`, for rows that strictly ascend."""
        local = self.inner
        parts = [
            (local.packed(columns[part]), weights[:, part])
            for part in local.column_parts(len(columns))
        ]
        request = _Request(local.formula, parts, block is not None)
        with self._lock:
            shares = self._blocks.by_worker()
            ends = np.searchsorted(rows, self._blocks.starts).tolist()
            wanted = {
                worker: blocks
                for worker, share in shares.items()
                if (blocks := [k for k in share if ends[k] < ends[k + 1]])
            }
            products = self._multiply_blocks(rows, request, wanted)
        sums = np.empty((len(weights), len(rows)))
        for blocks, product in zip(wanted.values(), products, strict=True):
            places = [slice(ends[k], ends[k + 1]) for k in blocks]
            _spread(product.sums, places, sums)
            if block is not None:
                _spread(product.values, places, block)
                block[:, len(rows) :] = 0.0
        return sums

    def _multiply_blocks(
        self, rows: Indices, request: _Request, wanted: dict[str, list[int]]
    ) -> list[_Product]:
        """Give each worker one task, for all of its blocks that are wanted."""
        cluster, starts, is_wanted = self.cluster, self._blocks.starts, np.zeros(len(self), bool)
        is_wanted[rows] = True
        size = self.value_cost * sum(weights.shape[1] for _, weights in request.parts)
        held = [cluster.hold(request)] if size * len(wanted) > _MOST_COPIED else []
        task, futures = _multiply if held else partial(_multiply, request), []
        for worker, blocks in wanted.items():
            mask = np.concatenate([is_wanted[starts[k] : starts[k + 1]] for k in blocks])
            inputs = held + [self._blocks.futures[k] for k in blocks]
            futures.append(cluster.submit(partial(task, mask=np.packbits(mask)), inputs, worker))
        products = cluster.results(futures)
        cluster.release(held)
        return products


def _spread(joined: NDArray[Any], places: list[slice], target: NDArray[Any]) -> None:
    """Copy the consecutive columns of `joined` into these places."""
    for place in places:
        target[:, place], joined = np.hsplit(joined, [place.stop - place.start])


def _multiply(
    columns: _Request, *blocks: Points, mask: NDArray[np.uint8], n_threads: int
) -> _Product:
    """Run on a worker. The mask has a bit for each row of the blocks."""
    ends = np.cumsum([len(points.half_norms) for points in blocks])
    products = [
        _multiply_block(columns, points, np.flatnonzero(is_wanted), n_threads)
        for points, is_wanted in zip(blocks, np.split(np.unpackbits(mask), ends), strict=False)
    ]
    sums, values = zip(*products, strict=True)
    return _Product(np.hstack(sums), np.hstack(values))


def _multiply_block(columns: _Request, points: Points, rows: Indices, n_threads: int) -> _Product:
    sums, values = [], [np.empty((0, len(rows)), points.half_norms.dtype)]
    for column_points, weights in columns.parts:
        engine = KernelEngine(columns.formula, points, column_points)
        own = np.arange(weights.shape[1])
        kept = engine.empty_block(len(rows), len(own)) if columns.wants_values else None
        sums.append(engine.product(rows, own, weights, n_threads, kept))
        if kept is not None:
            values.append(kept[:, : len(rows)])
    return _Product(sum(sums[1:], sums[0]), np.vstack(values))
