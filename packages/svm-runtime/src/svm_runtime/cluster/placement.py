"""Keep blocks of rows on the workers, each worker with a share in proportion to its threads."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from svm_runtime.cluster.connection import Cluster, Future, Workers

Indices = NDArray[np.int64]

# Each worker has several blocks from all over the data. So its share stays even while the solver
# sets rows aside, and it can hand some of them to a worker that joins.
_BLOCKS_PER_WORKER, _FEWEST_BLOCKS = 4, 16
_FEWEST_PER_WORKER = 2  # When the cluster has grown this far, the rows are cut again.


class Blocks:
    """Rows `starts[k]` to `starts[k + 1]` are `futures[k]`. Nothing is sent before it is needed.

    Parameters
    ----------
    pack : gives the value that a worker keeps for some rows.
    """

    def __init__(self, cluster: Cluster, n_rows: int, pack: Callable[[Indices], object]) -> None:
        self._cluster, self._n_rows, self._pack = cluster, n_rows, pack
        self._workers: Workers = {}
        self._owners: list[str | None] = []
        self.starts: Indices = np.zeros(1, np.int64)
        self.futures: dict[int, Future] = {}

    def by_worker(self) -> dict[str, list[int]]:
        """Return each worker's blocks, after moving as few as any change of workers requires."""
        workers = self._cluster.workers()
        if workers != self._workers:
            if len(self._owners) < _FEWEST_PER_WORKER * len(workers):
                self._cut(len(workers))
            self._move_to(deal(self._owners, workers))
            self._workers = workers
        return {
            address: [k for k, owner in enumerate(self._owners) if owner == address]
            for address in workers
        }

    def release(self) -> None:
        """Drop the blocks from the workers."""
        self._cluster.release(self.futures.values())
        self._workers, self._owners, self.futures = {}, [], {}

    def _cut(self, n_workers: int) -> None:
        self.release()
        count = n_workers * max(_BLOCKS_PER_WORKER, math.ceil(_FEWEST_BLOCKS / n_workers))
        self.starts = np.unique(np.arange(count + 1) * self._n_rows // count)
        self._owners = [None] * (len(self.starts) - 1)

    def _move_to(self, owners: list[str]) -> None:
        for k, owner in enumerate(owners):
            if owner != self._owners[k]:
                if k in self.futures:
                    self._cluster.release([self.futures[k]])
                rows = np.arange(self.starts[k], self.starts[k + 1])
                self.futures[k] = self._cluster.hold(self._pack(rows), owner)
                self._owners[k] = owner


def deal(owners: list[str | None], workers: Workers) -> list[str]:
    """Return each block's worker. A block stays where it is, unless that worker has too many.

    >>> deal([None] * 6, {"a": 1, "b": 2})
    ['b', 'a', 'b', 'b', 'a', 'b']
    >>> deal(["a", "b", "a", "b", "a", "b"], {"a": 1, "c": 1, "d": 1})
    ['a', 'c', 'a', 'd', 'c', 'd']
    """
    per_thread = len(owners) / sum(workers.values())
    counts: Counter[str] = Counter()
    dealt = {}
    for k, owner in enumerate(owners):
        if owner in workers and counts[owner] < per_thread * workers[owner] - 1e-9:
            dealt[k] = owner
            counts[owner] += 1
    for k in sorted(set(range(len(owners))) - dealt.keys()):
        dealt[k] = min(workers, key=lambda address: (counts[address] + 1) / workers[address])
        counts[dealt[k]] += 1
    return [dealt[k] for k in range(len(owners))]
