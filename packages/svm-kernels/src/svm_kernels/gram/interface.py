"""What a solver can ask of a kernel matrix. Most methods have a default."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from svm_runtime import cached_property

from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.engine import RowSource

Result = TypeVar("Result")

# Below this many vector operations, computing a value again is as fast as reading it from memory.
WORTH_CACHING = 150
DEFAULT_CACHE_BYTES = 200 * 2**20


class Gram(ABC):
    """The matrix K[i, j] = kernel(xᵢ, xⱼ). Indices are int64 arrays, and are not checked."""

    n_threads = 1
    dtype: np.dtype[Any]
    # |K[i, j]| is at most about reach[i] × reach[j] …
    reach: Floats
    # … and a computed K[i, j] is off by about rounding[i] × reach[j].
    rounding: Floats
    # The vector operations that computing one value takes; 0 where storing values would save none.
    value_cost = 0
    # The size of the largest tile that `tile_on_demand` can give.
    most_rows_on_demand = 0
    # Whether `tile` can give all of a program's rows at no cost.
    is_held = False
    # X, if K = X Xᵀ.
    linear_features: Matrix = None

    @property
    def is_worth_caching(self) -> bool:
        """Whether reading a value from memory is faster than computing it."""
        return self.value_cost >= WORTH_CACHING

    @cached_property
    def largest_rounding(self) -> float:
        """The error of the least accurate value."""
        return float(self.rounding.max() * self.reach.max())

    def __len__(self) -> int:
        return len(self.reach)

    @abstractmethod
    def tile(self, rows: Indices) -> NDArray[Any]:
        """Return K[rows, rows], with each row padded to whole vectors by finite numbers."""

    @abstractmethod
    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        """Return weights @ K[columns, rows], for weights of shape (outputs, len(columns)).

        `keep` hints that these values will be needed again; `rows` must then ascend.
        """

    def apply_exactly(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        """Like `apply`, in float64 whatever this matrix's precision."""
        return self.apply(rows, columns, weights)

    def in_float64(self) -> "Gram":
        """Return the same matrix, computed in float64."""
        return self

    def with_cache(self, n_bytes: int) -> "Gram":
        """Return the same matrix, with a cache of its own for one solver on one thread."""
        return self

    def holding(self, rows: Indices) -> "Gram":
        """Return the same matrix on these ascending rows, with all their values in memory."""
        return self

    def with_classes(self, codes: Indices, n_bytes: float) -> "Gram":
        """Return the same matrix, which may keep `n_bytes` for the tiles of pairs of classes."""
        return self

    def tile_on_demand(self, size: int) -> tuple[Floats, RowSource]:
        """Return an empty float64 tile, and the source from which compiled code fills its rows."""
        raise NotImplementedError

    def digest(self) -> str | None:
        """Return a hash of what the values are made from, if sums of them are worth saving."""
        return None

    def workers(self) -> dict[str, int]:
        """Return the number of threads of each worker, if this matrix is on a cluster."""
        return {}

    def map_on_workers(
        self, tasks: Iterable[Callable[..., Result]], on_done: Callable[[], object]
    ) -> list[Result]:
        """Run each `task(gram, n_threads=...)` on a worker, with its threads and a whole matrix."""
        raise NotImplementedError

    def with_threads(self, n_threads: int) -> Self:
        """Return a view of the same matrix that uses this many threads."""
        view = copy(self)
        view.n_threads = n_threads
        return view
