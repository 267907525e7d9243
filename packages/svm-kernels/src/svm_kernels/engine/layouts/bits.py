"""Rows of zeros and ones, packed into words whose dot products are population counts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime.simd import as_floats, count_ones, filled, load, store, sum_of_bytes

from svm_kernels.arrays import Indices
from svm_kernels.engine.layouts.dense import start_of, transpose_rows
from svm_kernels.engine.layouts.interface import Scratch
from svm_kernels.kernel import Formula

# Of one word. A CPU without VPOPCNTDQ counts the ones of a vector with a table of 16 entries.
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
        return np.array([1])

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

    def fill_sums(self, formula: Formula, columns: Indices, count: int, scratch: Scratch) -> None:
        """Three columns at a time. Ones are counted in bytes, while a lane's total fits in one."""
        words, length, panel, chunk = self.words, self.n_words, scratch.panel, scratch.chunk
        at_once = 255 // (8 * words.itemsize)
        for c in range(0, count, 3):
            at0, at1 = start_of(columns, c, length), start_of(columns, c + 1, length)
            at2 = start_of(columns, c + 2, length)
            sum0 = sum1 = sum2 = filled(panel, 0)
            first = 0
            while first < length:
                ones0 = ones1 = ones2 = filled(panel, 0)
                for word in range(np.uint64(first), np.uint64(min(first + at_once, length))):
                    x = load(panel, word)
                    ones0 += count_ones(x & words[at0 + word])
                    ones1 += count_ones(x & words[at1 + word])
                    ones2 += count_ones(x & words[at2 + word])
                sum0 += sum_of_bytes(ones0)
                sum1 += sum_of_bytes(ones1)
                sum2 += sum_of_bytes(ones2)
                first += at_once
            store(chunk, c, as_floats(sum0, chunk) * self.unit)
            store(chunk, c + 1, as_floats(sum1, chunk) * self.unit)
            store(chunk, c + 2, as_floats(sum2, chunk) * self.unit)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        pass
