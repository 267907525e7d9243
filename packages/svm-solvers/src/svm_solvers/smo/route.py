"""Choose how to solve a program, and how much memory its kernel values get.

Both choices depend only on the program's shape and the cache's size, and never on the number of
threads, so neither do the bits of a solution.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from svm_kernels import Gram
from svm_kernels.gram import SMALL_GRAM, WORTH_CACHING
from svm_runtime.simd import padded

MAX_TILE = 8192  # SMO keeps a variable's position in thirteen bits.
# Computing the whole matrix pays from this many fits on, and this many fits × a value's cost.
_FITS_TO_HOLD, _COST_TO_HOLD = 4, 350
# Even on an easy program the decomposition computes this many: a first tile and its product.
_VALUES_PER_VARIABLE = 640


class Route(Enum):
    """The ways to solve. All but the first two run the decomposition."""

    TILE_ON_DEMAND = auto()  # one float64 tile, whose rows are computed when SMO first reads them
    WHOLE_TILE = auto()  # one float64 tile, computed beforehand
    INTERIOR_POINT_START = auto()  # from the rounded solution of a linear solver
    HELD_MATRIX = auto()  # the whole matrix is computed once, for all folds and costs, or in blocks
    CACHED_ROWS = auto()  # the latest kernel rows are kept
    RECOMPUTED_ROWS = auto()  # nothing is kept

    @property
    def is_one_tile(self) -> bool:
        """Whether SMO takes the whole program at once."""
        return self in (Route.TILE_ON_DEMAND, Route.WHOLE_TILE)


class Shape(NamedTuple):
    """A program's size, how many times it is solved, and what its `Gram` says of itself."""

    n_variables: int
    n_fits: int = 1
    value_cost: int = 0
    most_rows_on_demand: int = 0
    is_linear: bool = False
    dtype: np.dtype[np.floating] = np.dtype(np.float32)
    n_rows: int = 0  # if a held matrix needs fewer rows than there are variables
    n_classes: int = 2  # of which the program is one pair
    has_few_rows: bool = False  # whether the whole matrix is small, and in float64

    @classmethod
    def of(
        cls, gram: Gram, n_variables: int, n_fits: int = 1, n_rows: int = 0, n_classes: int = 2
    ) -> "Shape":
        """Describe a program over this matrix."""
        is_linear = gram.linear_features is not None
        return cls(
            n_variables,
            n_fits,
            gram.value_cost,
            gram.most_rows_on_demand,
            is_linear,
            gram.dtype,
            n_rows,
            n_classes,
            len(gram) <= SMALL_GRAM,
        )

    @property
    def matrix_bytes(self) -> int:
        """The memory that all of the program's kernel values would take."""
        size = self.n_rows or self.n_variables
        return self.dtype.itemsize * size * padded(size, self.dtype)


def choose_route(shape: Shape, cache_bytes: float) -> Route:
    """Return the route to try first. If a tile gives up, the decomposition goes on in float64."""
    if shape.n_variables <= shape.most_rows_on_demand:
        return Route.TILE_ON_DEMAND
    # A regression has two variables for each row, so one on few rows may have twice as many.
    if shape.n_variables <= SMALL_GRAM * (2 if shape.has_few_rows else 1):
        return Route.WHOLE_TILE
    if shape.is_linear:
        return Route.INTERIOR_POINT_START
    fits = (shape.n_rows or shape.n_variables) <= MAX_TILE and shape.matrix_bytes <= cache_bytes
    if fits and _is_worth_holding(shape):
        return Route.HELD_MATRIX
    return Route.CACHED_ROWS if _cache_size(shape, cache_bytes) else Route.RECOMPUTED_ROWS


def _is_worth_holding(shape: Shape) -> bool:
    if shape.n_classes > 2 and shape.value_cost:
        # The block between the classes is a quarter of the matrix; their own blocks are shared.
        return shape.n_variables / 4 * (1 + 1 / (shape.n_classes - 1)) <= _VALUES_PER_VARIABLE
    return shape.n_fits >= _FITS_TO_HOLD and shape.n_fits * shape.value_cost >= _COST_TO_HOLD


def memory_for(shape: Shape, cache_bytes: float) -> int:
    """Return the bytes that one program's decomposition uses for kernel values."""
    is_held = choose_route(shape, cache_bytes) is Route.HELD_MATRIX
    return shape.matrix_bytes if is_held else _cache_size(shape, cache_bytes)


def room_for(shape: Shape, cache_bytes: float, sharers: int = 1) -> float:
    """Count the programs of this shape that fit side by side in a share of the cache."""
    each = memory_for(shape, cache_bytes)
    return max(1, cache_bytes / sharers // each) if each else math.inf


def _cache_size(shape: Shape, cache_bytes: float) -> int:
    return int(min(cache_bytes, shape.matrix_bytes)) if shape.value_cost >= WORTH_CACHING else 0
