"""Rows as numbers, and the filling and scaling that each fit learns from its own training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices, Matrix

from svm_cli.columns import Column
from svm_cli.dates import days
from svm_cli.dialect import DateOrder
from svm_cli.messages import counted, listed, log, quoted
from svm_cli.spelling import category_key
from svm_cli.table import Table

_NARROW = 64


@dataclass(frozen=True)
class Features:
    """A dense block of measurements, with NaN for gaps, beside a CSR block that is mostly zeros."""

    dense: Floats
    sparse: Any

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Indices | slice) -> "Features":
        return Features(self.dense[rows], self.sparse[rows])


def table_features(table: Table, columns: Sequence[Column], dates: DateOrder | None) -> Features:
    """Put numbers and dates in the dense block, and a 0/1 feature per category in the other."""
    n_rows = len(table.rows)
    measured = [column for column in columns if column.kind != "category"]
    dense = np.empty((n_rows, len(measured)))
    for position, column in enumerate(measured):
        name = table.find(column.name)
        is_date = column.kind == "date"
        dense[:, position] = (
            days(table, name, dates or column.dates) if is_date else table.numbers(name)
        )
    blocks = [_one_hot(table, column) for column in columns if column.kind == "category"]
    flags = sparse.hstack(blocks, format="csr") if blocks else sparse.csr_array((n_rows, 0))
    return Features(dense, flags)


def _one_hot(table: Table, column: Column) -> Any:
    codes, texts = table.texts(table.find(column.name))
    known = {category_key(text): position for position, text in enumerate(column.categories)}
    keys = [category_key(text, table.decimal) for text in texts]
    positions = np.array([known.get(key, -1) for key in keys], np.int32)[codes]
    rows = np.flatnonzero(positions >= 0).astype(np.int32)
    if len(rows) < len(codes):
        unseen = listed(
            [text for text, key in zip(texts, keys, strict=True) if key not in known], 3
        )
        log.warning(
            f"Column {quoted(column.name)} has categories that training never saw ({unseen}) in "
            f"{counted(len(codes) - len(rows), 'row')}. They count as none of the known ones."
        )
    entries = np.ones(len(rows)), (rows, positions[rows])
    return sparse.csr_array(entries, shape=(len(codes), len(column.categories)))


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


@dataclass(frozen=True)
class Scaling:
    """Feature j becomes (x − centre[j]) × factor[j], after `fill[j]` has replaced its gaps.

    `fill` and `centre` cover the dense block only, so that zeros stay zeros in the other. A feature
    that the training rows never vary, such as a category that they lack, has factor 0.
    """

    fill: Floats
    centre: Floats
    factor: Floats

    @classmethod
    def fit(cls, features: Features, standardize: bool = True) -> "Scaling":
        """Learn medians, means and standard deviations, and the sparse block's largest values."""
        is_gap = np.isnan(features.dense)
        fill = np.nanmedian(np.where(is_gap.all(axis=0), 0.0, features.dense), axis=0)
        filled = np.where(is_gap, fill, features.dense)
        spread = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 0.0)
        centre = filled.mean(axis=0)
        largest = np.zeros(features.sparse.shape[1])
        np.maximum.at(largest, features.sparse.indices, np.abs(features.sparse.data))
        # Values within ±1 are flags or normalised text, whose proportions mean something.
        if not standardize or largest.max(initial=0) <= 1:
            largest = np.sign(largest)
        if not standardize:
            centre, spread = np.zeros_like(centre), np.ones_like(spread)
        sizes = np.concatenate([spread, largest])
        return cls(fill, centre, 1 / np.where(sizes > 1e-150, sizes, np.inf))

    def apply(self, features: Features) -> Matrix:
        """Return the scaled rows: a dense matrix, unless the sparse block is wide."""
        n_dense = len(self.fill)
        dense = np.where(np.isnan(features.dense), self.fill, features.dense)
        dense -= self.centre
        dense *= self.factor[:n_dense]
        rest = features.sparse.copy()
        rest.data *= self.factor[n_dense:][rest.indices]
        if rest.shape[1] <= max(_NARROW, n_dense):
            return np.hstack([dense, rest.toarray()]) if rest.shape[1] else dense
        return sparse.hstack([sparse.csr_array(dense), rest], format="csr") if n_dense else rest
