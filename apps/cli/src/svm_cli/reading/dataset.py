"""Labelled rows to train on, from a table or from a LIBSVM file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_datasets import read_libsvm
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import counted, log, quoted
from svm_cli.options import Dialect
from svm_cli.reading.columns import Column, ColumnChoices, LeftOut, plan_columns
from svm_cli.reading.features import Features, libsvm_features, table_features
from svm_cli.reading.labels import LABEL_NAMES, check_classes, find_label, read_classes
from svm_cli.reading.layout import count_lines, is_libsvm_data
from svm_cli.reading.table import MAX_MAGNITUDE, Table, read_table

_LEAST_REGRESSION_ROWS = 10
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


@dataclass(frozen=True)
class Dataset:
    """`y` holds class numbers or targets. `indices` are a LIBSVM file's features, from 0."""

    path: Path
    schema: Schema
    features: Features
    y: NDArray[Any]
    rows: Indices
    indices: Indices


@dataclass(frozen=True)
class Target:
    """What the user wants predicted."""

    label: str | None = None
    regression: bool = False
    exact_labels: bool = False


def read_dataset(path: Path, dialect: Dialect, target: Target, choices: ColumnChoices) -> Dataset:
    """Read a training file of either format."""
    if is_libsvm_data(path):
        if target.label or choices.ignore or choices.categorical or choices.numeric:
            raise ValueError(f"{path} is in LIBSVM's format, which has no columns to name.")
        return _from_libsvm(path, dialect, target)
    expected = LABEL_NAMES if target.label is None else (target.label,)
    as_text = [*choices.categorical, *(() if target.regression else expected)]
    table = read_table(path, dialect, expected, as_text)
    label = find_label(table, target.label, dialect.has_header)
    y, classes, has_label = _targets(table, label, target)
    table = table.take(has_label)
    columns, left_out = plan_columns(table, label, choices, dialect.dates)
    schema = Schema(label, classes, target.exact_labels, columns, left_out)
    features = table_features(table, columns, dialect.dates)
    return Dataset(path, schema, features, y, table.rows, np.empty(0, np.int64))


def read_libsvm_rows(path: Path, dialect: Dialect) -> tuple[Any, Table]:
    """Return a LIBSVM file's features, and its labels as a table of the one column "label"."""
    count_lines(path)
    try:
        X, labels = read_libsvm(path, zero_based=dialect.zero_based)
    except ValueError as error:
        hint = str(error).replace("say so if the file is", "pass --zero-based if the file is")
        raise ValueError(hint) from None
    if (too_large := np.flatnonzero(np.abs(X.data) > MAX_MAGNITUDE)).size:
        row = np.searchsorted(X.indptr, too_large[0], side="right")
        raise ValueError(f"{path}, row {row}: a value beyond the limit of ±{MAX_MAGNITUDE:g}.")
    return X, Table(path, {"label": labels}, np.arange(1, len(labels) + 1))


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
    if len(values) < _LEAST_REGRESSION_ROWS or np.ptp(values) == 0:
        raise ValueError(
            f"{where}: regression needs {_LEAST_REGRESSION_ROWS} or more rows whose labels vary."
        )
    return values, (), has_label


def _from_libsvm(path: Path, dialect: Dialect, target: Target) -> Dataset:
    X, table = read_libsvm_rows(path, dialect)
    y, classes, _ = _targets(table, "label", target)
    indices = np.unique(X.indices).astype(np.int64)
    as_dense = len(indices) <= _NARROW or X.nnz >= _DENSE_SHARE * len(y) * len(indices)
    features = libsvm_features(X, indices, as_dense)
    return Dataset(path, Schema(None, classes), features, y, table.rows, indices)
