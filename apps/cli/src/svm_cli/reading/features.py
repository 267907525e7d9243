"""Rows as numbers, before any fit has filled or scaled them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices
from svm_runtime import require_memory

from svm_cli.options import Notation
from svm_cli.reading.cells import folded
from svm_cli.reading.dates import days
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
        """The number of features."""
        return sum(block.shape[1] for block in (self.dense, self.sparse, *self.word_counts))

    def spans(self) -> Floats:
        """Return the least and the greatest value of each dense feature; zeros if it has none."""
        ends: Floats = np.column_stack([np.fmin.reduce(self.dense), np.fmax.reduce(self.dense)])
        return np.nan_to_num(ends)


def table_features(table: Table, columns: Sequence[Column], flags: Notation) -> Features:
    """Put numbers and dates in the dense block, and a 0/1 feature per category in the other."""
    n_rows = len(table.rows)
    measured = [column for column in columns if column.is_measured]
    dense = np.empty((n_rows, len(measured)))
    for j, column in enumerate(measured):
        cells = column.cells_in(table, flags)
        dense[:, j] = column.part_of(days(cells)) if column.kind == "date" else cells.numbers()
    blocks = [_one_hot(c.cells_in(table, flags), c) for c in columns if c.kind == "category"]
    one_hot = sparse.hstack(blocks, format="csr") if blocks else sparse.csr_array((n_rows, 0))
    counts = (count_words(c.cells_in(table, flags), c.words)[0] for c in columns if c.words)
    return Features(dense, one_hot, tuple(counts))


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


def _one_hot(cells: Cells, column: Column) -> Any:
    codes, texts = cells.texts
    positions = np.array(column.positions(texts, cells.notation.decimal), np.int32)[codes]
    positions[positions < 0] = column.fallback
    rows = np.flatnonzero(positions >= 0).astype(np.int32)
    entries = np.ones(len(rows)), (rows, positions[rows])
    return sparse.csr_array(entries, shape=(len(codes), len(column.categories)))


def kernel_features(by_index: Any) -> Features:
    """Hold the rows of a precomputed kernel as LIBSVM does: the row's number, then its values."""
    n_rows, width = by_index.shape
    require_memory(8 * n_rows * width, f"A kernel of {n_rows:,} × {width - 1:,}", "Use fewer rows.")
    return Features(by_index.toarray(), sparse.csr_array((n_rows, 0)))


def libsvm_features(X: Any, indices: Indices, as_dense: bool) -> Features:
    """Keep the features `indices`, which ascend, in memory that does not depend on X's width."""
    positions = np.searchsorted(indices, X.indices).clip(max=len(indices) - 1)
    is_kept = indices[positions] == X.indices
    starts = np.concatenate([[0], np.cumsum(is_kept)])[X.indptr].astype(X.indptr.dtype)
    parts = X.data[is_kept], positions[is_kept].astype(X.indices.dtype), starts
    n_rows = X.shape[0]
    kept = sparse.csr_array(parts, shape=(n_rows, len(indices)))
    if as_dense:
        return Features(kept.toarray(), sparse.csr_array((n_rows, 0)))
    return Features(np.empty((n_rows, 0)), kept)
