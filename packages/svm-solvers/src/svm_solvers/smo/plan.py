"""Decide how to solve a program, and how much memory its kernel values get.

A plan depends only on the program's shape and the cache's size, and never on the number of threads,
so neither do the bits of a solution. A value's cost is `Gram.value_cost`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from svm_kernels import Gram
from svm_kernels.gram import DEFAULT_CACHE_BYTES, SMALL_GRAM
from svm_runtime.simd import padded

# The most rows of a held matrix. SMO keeps a variable's position in thirteen bits.
MAX_TILE = 8192
# Up to this size a whole float64 matrix is read fast enough for small tiles to be copied from it.
MOST_SHARED_BYTES = 2**26
# Below this cost, computing a value again is as fast as reading it from memory.
WORTH_CACHING = 150
# One fit reads only a part of its matrix, so computing all of it pays from this many fits on …
FITS_TO_HOLD = 4
# … and from this many fits × a value's cost, since steps on a tile that large are slower.
COST_TO_HOLD = 350
# Up to about this many rows, half of a pair's matrix costs no more than its decomposition's values
# and rounds. With k classes a pair is held up to (k − 1) / k of it.
LARGEST_HELD_PAIR = 2560


@dataclass(frozen=True)
class Settings:
    """What a caller asks for. It changes a solver's time and memory, but not its optimum."""

    cache_bytes: float = DEFAULT_CACHE_BYTES
    shrinking: bool = True
    n_classes: int = 2  # if the programs are pairs of more classes
    sharers: int = 1  # how many callers like this one share `cache_bytes`
    threads: Callable[[], int] | None = None  # how many are free by now, if that can change


@dataclass(frozen=True)
class Plan:
    """How to solve the programs of one size. Whatever no single tile finishes is decomposed.

    Attributes
    ----------
    is_one_tile : SMO takes the whole program at once. If that is too hard, the decomposition goes
        on in float64, like the tile.
    is_on_demand : that tile's rows are computed only when SMO first reads them.
    may_copy_tiles : tiles that overlap may be copied from the whole matrix.
    starts_by_interior_point : the decomposition starts from a linear solver's rounded solution.
    holds_matrix : the program's whole matrix is computed once, and is the decomposition's tile.
    cache_bytes : the most that the decomposition may spend on its latest kernel rows.
    room : how many such programs fit side by side in the caller's share of the cache.
    shrinking, threads : as in `Settings`.
    """

    is_one_tile: bool
    is_on_demand: bool
    may_copy_tiles: bool
    starts_by_interior_point: bool
    holds_matrix: bool
    cache_bytes: float
    room: float
    shrinking: bool
    threads: Callable[[], int] | None

    @classmethod
    def of(
        cls, gram: Gram, n_variables: int, settings: Settings, *, n_fits: int = 1, n_rows: int = 0
    ) -> "Plan":
        """Plan `n_fits` fits that can share a held matrix, of `n_rows` if that is fewer."""
        size, budget = n_rows or n_variables, settings.cache_bytes
        is_on_demand = n_variables <= gram.most_rows_on_demand
        # A regression has two variables for each row, so one on few rows may have twice as many.
        largest_tile = 2 * SMALL_GRAM if len(gram) <= SMALL_GRAM else SMALL_GRAM
        is_one_tile = is_on_demand or n_variables <= largest_tile
        if (k := settings.n_classes) > 2 and gram.value_cost:
            pays = n_variables * k <= LARGEST_HELD_PAIR * (k - 1)
        else:
            pays = n_fits >= FITS_TO_HOLD and n_fits * gram.value_cost >= COST_TO_HOLD
        fits = size <= MAX_TILE and _matrix_bytes(gram, size) <= budget
        holds_matrix = pays and fits and not is_one_tile
        memory = _matrix_bytes(gram, size) if holds_matrix else _row_bytes(gram, size, budget)
        return cls(
            is_one_tile=is_one_tile,
            is_on_demand=is_on_demand,
            may_copy_tiles=8 * len(gram) ** 2 <= min(budget, MOST_SHARED_BYTES),
            starts_by_interior_point=gram.linear_features is not None,
            holds_matrix=holds_matrix,
            cache_bytes=0 if holds_matrix else budget,
            room=max(1, budget / settings.sharers // memory) if memory else math.inf,
            shrinking=settings.shrinking,
            threads=settings.threads,
        )

    def cached(self, gram: Gram, n_variables: int) -> Gram:
        """Give the matrix a cache if that pays, which can differ between its two precisions."""
        n_bytes = _row_bytes(gram, n_variables, self.cache_bytes)
        return gram.with_cache(n_bytes) if n_bytes else gram


def _matrix_bytes(gram: Gram, size: int) -> int:
    return gram.dtype.itemsize * size * padded(size, gram.dtype)


def _row_bytes(gram: Gram, size: int, budget: float) -> int:
    return int(min(budget, _matrix_bytes(gram, size))) if gram.value_cost >= WORTH_CACHING else 0
