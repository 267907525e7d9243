"""Labelled rows to train on, from a table or from a LIBSVM file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_datasets.files import LibsvmRows
from svm_kernels.arrays import Floats, Indices
from svm_kernels.kernel import KERNELS

from svm_cli.messages import counted, listed, log, quoted
from svm_cli.options import PRECOMPUTED, Dialect
from svm_cli.reading.columns import Column, ColumnChoices, LeftOut, plan_columns
from svm_cli.reading.features import (
    Features,
    count_words,
    kernel_features,
    libsvm_features,
    table_features,
)
from svm_cli.reading.frames import read_table
from svm_cli.reading.groups import LEAST_GROUPS, read_groups, read_times, warn_of_groups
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
from svm_cli.reading.table import Table

NOVELTY_CLASSES = ("outlier", "inlier")  # in the order of the estimator's −1 and +1
# LIBSVM data this narrow or this full costs little more when dense, and can then be centred.
_NARROW, _DENSE_SHARE = 30, 0.25


@dataclass(frozen=True)
class Schema:
    """What a model reads and answers.

    `label` is None and `columns` is empty for LIBSVM data; `classes` is empty for regression.
    A one-class model has no label, and `NOVELTY_CLASSES` for classes.
    """

    label: str | None
    classes: tuple[str, ...]
    exact_labels: bool = False
    columns: tuple[Column, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    zero_based: bool = False
    precomputed: bool = False
    one_class: bool = False
    group: str | None = None
    time: str | None = None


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
    groups: Indices | None = None
    times: Floats | None = None


@dataclass(frozen=True)
class Target:
    """What the user wants predicted, and with which kernel, if that is decided."""

    label: str | None = None
    regression: bool = False
    exact_labels: bool = False
    kernel: str | None = None
    one_class: bool = False


def read_dataset(path: Path, dialect: Dialect, target: Target, choices: ColumnChoices) -> Dataset:
    """Read a training file of any format."""
    if is_libsvm_data(path, dialect):
        rows, table = read_libsvm_data(path, dialect, needs_labels=not target.one_class)
        named = (choices.ignore, choices.categorical, choices.numeric, choices.text, choices.time)
        if target.label or any(named) or (choices.group not in (None, "qid")):
            but = " but its qid, for --group" * ("qid" in table)
            raise ValueError(f"{path} is in LIBSVM's format, which has no columns to name{but}.")
        dataset, table = _from_libsvm(rows, table, dialect, target)
    else:
        dataset, table = _from_table(path, dialect, target, choices)
    return _with_groups_and_times(dataset, table, dialect, choices)


def _from_table(
    path: Path, dialect: Dialect, target: Target, choices: ColumnChoices
) -> tuple[Dataset, Table]:
    if target.kernel == PRECOMPUTED:
        raise ValueError(f"A precomputed kernel comes in LIBSVM's format, and {path} is a table.")
    names = LABEL_NAMES if target.label is None else (target.label,)
    as_text = [*choices.categorical, *choices.text, *filter(None, [choices.group])]
    table = read_table(path, dialect, Expected(names, as_text + [*names] * (not target.regression)))
    label = None
    if target.one_class:
        choices = _without_label(table, target, choices)
        check_header(table, list(table.columns)[-1], is_label=False)
    else:
        check_header(table, label := find_label(table, target.label))
    y, classes, has_label = _targets(table, label or "", target)
    table = table.take(has_label)
    columns, left_out = plan_columns(table, label, choices, dialect.dates)
    counted_words = {c.name: count_words(table, c.name) for c in columns if c.kind == "text"}
    features = table_features(table, columns, dialect.dates)
    features = replace(features, word_counts=tuple(counts for counts, _ in counted_words.values()))
    columns = tuple(
        replace(column, words=counted_words[column.name][1]) if column.kind == "text" else column
        for column in columns
    )
    schema = Schema(
        label, classes, target.exact_labels, columns, left_out, one_class=target.one_class
    )
    return Dataset(path, schema, features, y, table.rows, np.empty(0, np.int64)), table


def _without_label(table: Table, target: Target, choices: ColumnChoices) -> ColumnChoices:
    """A one-class model must not learn from a label that the file happens to have."""
    kept = {table.find(name) for name in (*choices.categorical, *choices.numeric, *choices.text)}
    names = [target.label] if target.label else [name for name in LABEL_NAMES if name in table]
    names = [name for name in map(table.find, names) if name not in kept]
    if names:
        log.info(f"A one-class model uses no label, so {listed(names)} is left out.")
    return replace(choices, ignore=[*choices.ignore, *names])


def _with_groups_and_times(
    dataset: Dataset, table: Table, dialect: Dialect, choices: ColumnChoices
) -> Dataset:
    schema, groups, times = dataset.schema, None, None
    if choices.time is not None:
        schema = replace(schema, time=(name := table.find(choices.time)))
        times = read_times(table, name, dialect.dates)
    if choices.group is not None:
        schema = replace(schema, group=(name := table.find(choices.group)))
        groups = read_groups(table, name)
        if groups.max() + 1 < LEAST_GROUPS:
            raise ValueError(
                f"{table.path}, column {quoted(name)}: tuning and testing need {LEAST_GROUPS} or "
                f"more groups, and it has {groups.max() + 1}."
            )
    elif not schema.one_class:
        texts = [column.name for column in schema.columns if column.kind == "text"]
        others = [
            n for n in table.columns if n not in (schema.label or "label", schema.time, *texts)
        ]
        warn_of_groups(table, others, dataset.y, is_regression=not schema.classes)
    return replace(dataset, schema=schema, groups=groups, times=times)


def measurement_names(schema: Schema, indices: Indices) -> list[str]:
    """Name a table's number and date columns, or LIBSVM data's features."""
    if schema.columns:
        return [column.name for column in schema.columns if column.is_measured]
    return [f"feature {index + (not schema.zero_based)}" for index in indices.tolist()]


def refuse_negatives(
    kernel: str, features: Features, names: list[str], path: Path, rows: Indices
) -> None:
    """Name the first negative value, if this kernel takes none."""
    if kernel not in KERNELS or not KERNELS[kernel].forbids_negatives:
        return
    block = features.dense if features.dense.shape[1] else features.sparse
    for row, position in np.transpose((block < 0).nonzero())[:1]:
        raise ValueError(
            f"{path}, row {rows[row]}, column {quoted(names[position])}: {block[row, position]:g} "
            f"is negative, and the {kernel} kernel takes only values of 0 or more."
        )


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
    where, n_rows = f"{table.path}, column {quoted(label)}", len(table.rows)
    if target.one_class:
        if n_rows < LEAST_REGRESSION_ROWS:
            raise ValueError(
                f"{table.path}: a one-class model needs {LEAST_REGRESSION_ROWS} or more rows."
            )
        return np.ones(n_rows, np.int64), NOVELTY_CLASSES, np.ones(n_rows, bool)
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


def _from_libsvm(
    rows: LibsvmRows, table: Table, dialect: Dialect, target: Target
) -> tuple[Dataset, Table]:
    path = table.path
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
    schema = Schema(None, classes, zero_based=bool(dialect.zero_based), one_class=target.one_class)
    return Dataset(
        path, schema, libsvm_features(X, indices, as_dense), y, table.rows, indices
    ), table


def _from_kernel_matrix(rows: LibsvmRows, table: Table, target: Target) -> tuple[Dataset, Table]:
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
    table = table.take(order)
    y, classes, _ = _targets(table, "label", target)
    schema = Schema(None, classes, precomputed=True, one_class=target.one_class)
    features = kernel_features(rows.by_index[order])
    return Dataset(path, schema, features, y, table.rows, numbers[order] - 1), table
