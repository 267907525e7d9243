"""Rows of small whole numbers times one step, such as pixels and counts.

One instruction multiplies twice as many 16-bit integers as floats, and their sums are exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime.simd import add_pair_products, as_floats, filled, load, store

from svm_kernels.arrays import Indices
from svm_kernels.engine.layouts.dense import start_of, transpose_rows
from svm_kernels.engine.layouts.interface import Scratch
from svm_kernels.kernel import Formula


class IntegerPoints(NamedTuple):
    """Point i is `words[i * n_words : (i + 1) * n_words]`, with two features in each word.

    A dot product is `unit`, the step's square, times that of the integers. Becoming integers
    has moved no row by more than `off_grid` float32 roundings of its norm.
    """

    words: NDArray[np.int32]
    half_norms: NDArray[np.float32]
    n_words: int
    unit: float
    off_grid: float

    @property
    def n_terms(self) -> NDArray[Any]:
        """The sums are exact, but both rows have moved, as far as a sum this long would be off."""
        return np.array([max(2 * self.n_words, (8 * self.off_grid) ** 2)])

    @property
    def cost(self) -> int:
        return self.n_words

    def new_scratch(self) -> Scratch:
        return Scratch.new(np.float32, np.int32, self.n_words)

    def take(self, rows: Indices) -> "IntegerPoints":
        words = self.words.reshape(-1, self.n_words)[rows]
        return self._replace(words=words.ravel(), half_norms=self.half_norms[rows])

    def fill_panel(self, formula: Formula, rows: Indices, scratch: Scratch) -> None:
        transpose_rows(self.words, self.n_words, rows, scratch.panel, scratch.starts)

    def fill_sums(self, formula: Formula, columns: Indices, count: int, scratch: Scratch) -> None:
        """Four columns at a time: the products need registers too, before they are added."""
        words, length, panel, chunk = self.words, self.n_words, scratch.panel, scratch.chunk
        for c in range(0, count, 4):
            at0, at1 = start_of(columns, c, length), start_of(columns, c + 1, length)
            at2, at3 = start_of(columns, c + 2, length), start_of(columns, c + 3, length)
            sum0 = sum1 = sum2 = sum3 = filled(panel, 0)
            for word in range(np.uint64(length)):
                x = load(panel, word)
                sum0 = add_pair_products(sum0, x, filled(panel, words[at0 + word]))
                sum1 = add_pair_products(sum1, x, filled(panel, words[at1 + word]))
                sum2 = add_pair_products(sum2, x, filled(panel, words[at2 + word]))
                sum3 = add_pair_products(sum3, x, filled(panel, words[at3 + word]))
            store(chunk, c, as_floats(sum0, chunk) * self.unit)
            store(chunk, c + 1, as_floats(sum1, chunk) * self.unit)
            store(chunk, c + 2, as_floats(sum2, chunk) * self.unit)
            store(chunk, c + 3, as_floats(sum3, chunk) * self.unit)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        pass
