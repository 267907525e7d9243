"""Rows of zeros and ones, packed into words whose dot products are population counts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_kernels.arrays import Indices
from svm_kernels.engine.layouts.dense import transpose_rows
from svm_kernels.engine.layouts.interface import Scratch
from svm_kernels.kernel import Formula
from svm_kernels.simd import as_floats, count_ones, filled, load, store

# Of one word. The CPUs that we compile for count the ones of a vector with a table of 16 entries.
WORD_COST = 4


class BitPoints(NamedTuple):
    """Point i is `words[i * n_words : (i + 1) * n_words]`. A word is as wide as a kernel value.

    A dot product is `unit` times the number of shared ones.
    """

    words: NDArray[Any]
    half_norms: NDArray[Any]
    n_words: int
    unit: float

    @property
    def n_terms(self) -> NDArray[Any]:
        return np.broadcast_to(1, len(self.half_norms))

    @property
    def cost(self) -> int:
        return WORD_COST * self.n_words

    def new_scratch(self) -> Scratch:
        return Scratch.new(self.half_norms.dtype, self.words.dtype, self.n_words)

    def take(self, rows: Indices) -> "BitPoints":
        words = self.words.reshape(-1, self.n_words)[rows]
        return BitPoints(words.ravel(), self.half_norms[rows], self.n_words, self.unit)

    def fill_panel(self, formula: Formula, rows: Indices, scratch: Scratch) -> None:
        transpose_rows(self.words, self.n_words, rows, scratch.panel, scratch.starts)

    def fill_sums(self, formula: Formula, columns: Indices, scratch: Scratch) -> None:
        chunk, panel = scratch.chunk, scratch.panel
        for c in range(np.uint64(len(columns))):
            start, counts = np.uint64(columns[c] * self.n_words), filled(panel, 0)
            for word in range(np.uint64(self.n_words)):
                counts += count_ones(load(panel, (word, 0)) & self.words[start + word])
            store(chunk, (c, 0), as_floats(counts, chunk) * self.unit)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        pass
