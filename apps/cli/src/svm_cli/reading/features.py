"""Rows as numbers, before any fit has filled or scaled them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices

from svm_cli.options import Notation
from svm_cli.reading.cells import folded
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Cells, Table

MAX_WORDS = 1_000_000  # Beyond this, the rarest words of a column are dropped.
_MANY_ROWS = 5
_LONG_NUMBER = re.compile(r"\d{6}")


@dataclass(frozen=True)
class Features:
    """A dense block of measurements, with NaN for gaps, beside a CSR block that is mostly zeros.

    `word_counts` has a CSR block for each column of text. Counting learns nothing from the rows:
    each fit drops the words that its own training rows lack.
    """

    dense: Floats
    sparse: Any
    word_counts: tuple[Any, ...] = ()

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Indices | slice) -> "Features":
        word_counts = tuple(block[rows] for block in self.word_counts)
        return Features(self.dense[rows], self.sparse[rows], word_counts)

    @property
    def width(self) -> int:
        return sum(block.shape[1] for block in (self.dense, self.sparse, *self.word_counts))

    def spans(self) -> Floats:
        """Return the least and the greatest value of each dense feature; zeros if it has none."""
        ends: Floats = np.column_stack([np.fmin.reduce(self.dense), np.fmax.reduce(self.dense)])
        return np.nan_to_num(ends)


def table_features(table: Table, columns: Sequence[Column], flags: Notation) -> Features:
    """Put numbers and dates in the dense block, and a 0/1 feature per category in the other."""
    measured = [column for column in columns if column.is_measured]
    dense = np.empty((len(table.rows), len(measured)))
    for j, column in enumerate(measured):
        dense[:, j] = column.measurements(column.cells_in(table, flags))
    blocks = [_one_hot(c, c.cells_in(table, flags)) for c in columns if c.kind == "category"]
    one_hot = sparse.hstack(blocks, format="csr") if blocks else sparse.csr_array((len(dense), 0))
    counts = (count_words(c.cells_in(table, flags), c.words)[0] for c in columns if c.words)
    return Features(dense, one_hot, tuple(counts))


def _one_hot(column: Column, cells: Cells) -> Any:
    codes = np.where((known := column.codes(cells)) < 0, column.fallback, known).astype(np.int32)
    rows = np.flatnonzero(codes >= 0).astype(np.int32)
    entries = np.ones(len(rows)), (rows, codes[rows])
    return sparse.csr_array(entries, shape=(len(codes), len(column.categories)))


def count_words(cells: Cells, words: Sequence[str] = ()) -> tuple[Any, tuple[str, ...]]:
    """Count these words in each row, or else all that recur; and return the words too.

    A word of one text may be a name or a card number, unless many rows have that text. Long
    numbers are never kept.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    codes, texts = cells.texts
    vectorizer = CountVectorizer(
        preprocessor=folded, vocabulary=words or None, max_features=MAX_WORDS, dtype=np.float64
    )
    try:
        counts = sparse.csr_array(vectorizer.fit_transform(texts))
    except ValueError:
        raise ValueError(f"{cells.where}: it holds no words.") from None
    if not words:
        is_in = (counts > 0).T.astype(np.int64)
        recurs = (is_in.sum(axis=1) > 1) | (is_in @ np.bincount(codes) >= _MANY_ROWS)
        found = vectorizer.get_feature_names_out()
        recurs &= np.array([not _LONG_NUMBER.search(word) for word in found])
        if not recurs.any():
            raise ValueError(f"{cells.where}: none of its words is in two rows.")
        counts, words = counts[:, recurs], found[recurs].tolist()
    counts.sort_indices()
    return counts[codes], tuple(words)
