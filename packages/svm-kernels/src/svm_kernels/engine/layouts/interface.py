"""What the panel loop needs from a layout of packed rows.

A *panel* is one vector's worth of rows, transposed so that each feature is one vector. A layout is
a named tuple of arrays. Its methods `fill_panel`, `fill_sums` and `clear_panel` are compiled.
"""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from svm_runtime import by_class
from svm_runtime.simd import SQUARE, aligned_empty, lane_count

from svm_kernels.arrays import Indices
from svm_kernels.kernel import Formula

# Columns in a chunk. A float32 sum runs over one chunk only, and then joins a float64 total.
# Layouts take 2, 3, 4 or 6 columns at a time, and each of these must divide it.
CHUNK = 24


class Scratch(NamedTuple):
    """One thread's memory."""

    chunk: NDArray[Any]  # a vector of sums, and then of kernel values, for each column
    norms: NDArray[Any]  # the panel's half norms, and below them its sums with a zero row
    panel: NDArray[Any]
    slots: NDArray[np.uint32]  # for sparse rows, each feature's place in the panel
    starts: Indices  # for `transpose_square`

    @classmethod
    def new(cls, dtype: Any, panel_dtype: Any, height: int, n_slots: int = 0) -> "Scratch":
        """Allocate it for kernel values of `dtype`, and a panel of `height` vectors."""
        lanes = lane_count(dtype)
        vectors = aligned_empty(CHUNK + 2, lanes, dtype)
        panel, slots = aligned_empty(height, lanes, panel_dtype), np.zeros(n_slots, np.uint32)
        return cls(vectors[:CHUNK], vectors[CHUNK:], panel, slots, np.empty(SQUARE, np.int64))


class Points(Protocol):
    """Packed rows, in any layout."""

    @property
    def half_norms(self) -> NDArray[Any]:
        """½‖x‖² of each row, in the precision of the kernel values."""

    @property
    def n_terms(self) -> NDArray[Any]:
        """How many rounded terms a sum has: for each row, or one number for all."""

    @property
    def cost(self) -> int:
        """The vector operations that one sum takes, on average."""

    def new_scratch(self) -> Scratch:
        """Allocate the memory for panels of these rows."""

    def take(self, rows: Indices) -> Self:
        """Return a copy of some rows."""


@by_class
def fill_panel(points: Points, formula: Formula, rows: Indices, scratch: Scratch) -> None:
    """Put these rows, at most one for each lane, into the panel."""


@by_class
def fill_sums(
    points: Points, formula: Formula, columns: Indices, count: int, scratch: Scratch
) -> None:
    """Fill the chunk with the formula's sums between the panel and the first `count` columns.

    There is always a whole `CHUNK` of columns, so a layout may take several at a time.
    """


@by_class
def clear_panel(points: Points, rows: Indices, scratch: Scratch) -> None:
    """Undo whatever `fill_panel` left that would disturb the next panel."""
