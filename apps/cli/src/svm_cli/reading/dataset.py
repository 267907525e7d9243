"""Labelled rows to train on, from a table or from a LIBSVM file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_datasets.files import LibsvmRows
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import counted, log, quoted
from svm_cli.options import PRECOMPUTED, Dialect
from svm_cli.reading.columns import Column, ColumnChoices, LeftOut, plan_columns
from svm_cli.reading.features import Features, kernel_features, libsvm_features, table_features
from svm_cli.reading.labels import (
    LABEL_NAMES,
    LEAST_REGRESSION_ROWS,
    check_classes,
    check_header,
    find_label,
    read_classes,
)
from svm_cli.reading.layout import Expected
from svm_cli.reading.libsvm import (
    has_row_numbers,
    is_kernel_matrix,
    is_libsvm_data,
    read_libsvm_data,
    refuse_index_0,
    row_numbers,
)
from svm_cli.reading.records import read_text_table
from svm_cli.reading.table import Table

# LIBSVM data this narrow or this full costs little more when dense, and can then be centred.
_NARROW, _DENSE_SHARE = 30, 0.25


@dataclass(frozen=True)
class Schema:
    """What a model reads and answers.

    `label` is None and `columns` is empty for LIBSVM data; `classes` is empty for regression.
    """

    label: str | None
    classes: tuple[str, ...]
    exact_labels: bool = False
    columns: tuple[Column, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    zero_based: bool = False
    precomputed: bool = False


@dataclass(frozen=True)
class Dataset:
    """`y` holds class numbers or targets.

    `indices` are a LIBSVM file's features, or a precomputed kernel's row numbers, counted from 0.
    """

    path: Path
    schema: Schema
    features: Features
    y: NDArray[Any]
    rows: Indices
    indices: Indices


@dataclass(frozen=True)
class Target:
    """What the user wants predicted, and with which kernel, if that is decided."""

    label: str | None = None
    regression: bool = False
    exact_labels: bool = False
    kernel: str | None = None


def read_dataset(path: Path, dialect: Dialect, target: Target, choices: ColumnChoices) -> Dataset:
    """Read a training file of either format."""
    if is_libsvm_data(path, dialect):
        if target.label or choices.ignore or choices.categorical or choices.numeric:
            raise ValueError(f"{path} is in LIBSVM's format, which has no columns to name.")
        return _from_libsvm(path, dialect, target)
    if target.kernel == PRECOMPUTED:
        raise ValueError(f"A precomputed kernel comes in LIBSVM's format, and {path} is a table.")
    names = LABEL_NAMES if target.label is None else (target.label,)
    as_text = [*choices.categorical, *(() if target.regression else names)]
    table = read_text_table(path, dialect, Expected(names, as_text))
    label = find_label(table, target.label)
    check_header(table, label)
    y, classes, has_label = _targets(table, label, target)
    table = table.take(has_label)
    columns, left_out = plan_columns(table, label, choices, dialect.dates)
    schema = Schema(label, classes, target.exact_labels, columns, left_out)
    features = table_features(table, columns, dialect.dates)
    return Dataset(path, schema, features, y, table.rows, np.empty(0, np.int64))


def labelled(table: Table, label: str, is_missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which rows have a label, and warn of the others."""
    if is_missing.all():
        raise ValueError(f"{table.path}, column {quoted(label)}: no row has a label.")
    if is_missing.any():
        first = int(np.argmax(is_missing))
        cell = table.columns[label][first]
        spelt = f", which has {quoted(cell)}" if isinstance(cell, str) and cell.strip() else ""
        log.warning(
            f"Left out {counted(int(is_missing.sum()), 'row')} without a label in column "
            f"{quoted(label)}. The first is row {table.rows[first]}{spelt}."
        )
    return ~is_missing


def _targets(
    table: Table, label: str, target: Target
) -> tuple[NDArray[Any], tuple[str, ...], NDArray[np.bool_]]:
    where = f"{table.path}, column {quoted(label)}"
    if not target.regression:
        codes, classes = read_classes(table, label, target.exact_labels)
        has_label = labelled(table, label, codes < 0)
        check_classes(where, codes[has_label], classes)
        return codes[has_label], classes, has_label
    values: Floats = table.numbers(label, ", or leave out --regression")
    has_label = labelled(table, label, np.isnan(values))
    values = values[has_label]
    if len(values) < LEAST_REGRESSION_ROWS or np.ptp(values) == 0:
        raise ValueError(
            f"{where}: regression needs {LEAST_REGRESSION_ROWS} or more rows whose labels vary."
        )
    return values, (), has_label


def _from_libsvm(path: Path, dialect: Dialect, target: Target) -> Dataset:
    rows, table = read_libsvm_data(path, dialect, needs_labels=True)
    if target.kernel == PRECOMPUTED or is_kernel_matrix(rows):
        return _from_kernel_matrix(rows, table, target)
    if not dialect.zero_based:
        refuse_index_0(path, rows, dialect)
    elif len(rows.lines) > LEAST_REGRESSION_ROWS and (np.diff(row_numbers(rows)) == 1).all():
        log.warning(
            "Index 0 counts the rows, as in a precomputed kernel, and is learnt as a feature. "
            "These rows are no symmetric kernel matrix; if it is only a counter, remove it."
        )
    X = rows.from_index(0 if dialect.zero_based else 1)
    y, classes, _ = _targets(table, "label", target)
    indices = np.unique(X.indices).astype(np.int64)
    if not len(indices):
        raise ValueError(f"{path} has labels, but no features.")
    as_dense = len(indices) <= _NARROW or X.nnz >= _DENSE_SHARE * len(y) * len(indices)
    schema = Schema(None, classes, zero_based=bool(dialect.zero_based))
    return Dataset(path, schema, libsvm_features(X, indices, as_dense), y, table.rows, indices)


def _from_kernel_matrix(rows: LibsvmRows, table: Table, target: Target) -> Dataset:
    path = table.path
    if target.kernel not in (None, PRECOMPUTED):
        raise ValueError(f"{path} is a precomputed kernel, so it cannot take another kernel.")
    if not has_row_numbers(rows):
        raise ValueError(
            f"{path} is no precomputed kernel to train on. Row i of one is `label 0:i 1:K(i,1) "
            "2:K(i,2) …`, with a value for every training row."
        )
    if not is_kernel_matrix(rows):
        raise ValueError(f"{path}: a precomputed kernel must be symmetric, and this is not.")
    if target.kernel is None:
        log.info(f"{path} is a precomputed kernel: index 0 numbers its rows.")
    numbers = row_numbers(rows).astype(np.int64)
    order = np.argsort(numbers)
    y, classes, _ = _targets(table, "label", target)
    schema, features = (
        Schema(None, classes, precomputed=True),
        kernel_features(rows.by_index[order]),
    )
    return Dataset(path, schema, features, y[order], table.rows[order], numbers[order] - 1)
