"""What a solver can ask of a kernel matrix. Most methods have a default."""

from abc import ABCMeta, abstractmethod
from copy import copy
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.engine import RowSource

DEFAULT_CACHE_BYTES = 200 * 2**20


class _NeedsExactTwin(ABCMeta):
    """A solver that checked rounded values against themselves would see no error."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        gram = super().__call__(*args, **kwargs)
        if gram.dtype != np.float64 and type(gram).in_float64 is Gram.in_float64:
            raise TypeError(f"{cls.__name__} is not in float64, so it must define `in_float64`.")
        return gram


class Gram(metaclass=_NeedsExactTwin):
    """The matrix K[i, j] = kernel(xᵢ, xⱼ). Indices are int64 arrays, and are not checked.

    A subclass sets `dtype`, `reach` and `rounding`, and defines `tile` and `apply`. One in float32
    must define `in_float64` too, against which solvers check their answers.
    """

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
    _n_threads = 1

    @property
    def n_threads(self) -> int:
        """How many threads compute its values. No bit depends on that."""
        return self._n_threads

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
        exact = self.in_float64()
        if exact.dtype != np.float64:
            raise TypeError(f"`{type(self).__name__}.in_float64` gave a matrix in {exact.dtype}.")
        return exact.apply(rows, columns, weights)

    def in_float64(self) -> "Gram":
        """Return the same matrix, computed in float64."""
        return self

    def with_cache(self, n_bytes: int) -> "Gram":
        """Return the same matrix, with a cache of its own for one solver on one thread."""
        return self

    def holding(self, rows: Indices) -> "Gram":
        """Return the same matrix on these ascending rows, with all their values in memory."""
        return self

    def with_threads(self, n_threads: int) -> Self:
        """Return the same matrix, computed by this many threads."""
        view = copy(self)
        view._n_threads = n_threads
        return view

    def tile_on_demand(self, size: int) -> tuple[Floats, RowSource]:
        """Return an empty float64 tile, and the source from which compiled code fills its rows."""
        raise NotImplementedError

    def digest(self) -> str | None:
        """Return a hash of what the values are made from, if sums of them are worth saving."""
        return None


Inner = TypeVar("Inner", bound=Gram)


class GramWrapper(Gram, Generic[Inner]):
    """Another matrix's values, some of which are reached in a quicker way."""

    def __init__(self, inner: Inner) -> None:
        self.inner, self._n_threads = inner, inner.n_threads
        self.dtype, self.reach, self.rounding = inner.dtype, inner.reach, inner.rounding

    def tile(self, rows: Indices) -> NDArray[Any]:
        return self.inner.tile(rows)

    def tile_on_demand(self, size: int) -> tuple[Floats, RowSource]:
        return self.inner.tile_on_demand(size)

    def with_threads(self, n_threads: int) -> Self:
        view = super().with_threads(n_threads)
        view.inner = self.inner.with_threads(n_threads)
        return view
