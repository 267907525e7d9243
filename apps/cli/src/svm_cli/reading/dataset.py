"""Labelled rows to train on, from a table or from a LIBSVM file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_datasets.files import LibsvmRows
from svm_kernels.arrays import Floats, Indices
from svm_kernels.kernel import KERNELS
from svm_selection import Splitter

from svm_cli.messages import counted, listed, log, quoted
from svm_cli.options import PRECOMPUTED, ColumnChoices, Dialect, Notation
from svm_cli.reading.columns import IGNORED, LeftOut, plan_columns
from svm_cli.reading.features import (
    Features,
    count_words,
    kernel_features,
    libsvm_features,
    table_features,
)
from svm_cli.reading.files.frames import read_table
from svm_cli.reading.files.layout import Expected
from svm_cli.reading.files.libsvm import (
    has_row_numbers,
    is_kernel_matrix,
    is_libsvm_data,
    read_libsvm_data,
    refuse_index_0,
    row_numbers,
)
from svm_cli.reading.labels import (
    LABEL_NAMES,
    LEAST_REGRESSION_ROWS,
    check_classes,
    check_header,
    find_label,
    read_classes,
)
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Cells, Table

NOVELTY_CLASSES = ("outlier", "inlier")  # in the order of the estimator's −1 and +1
# LIBSVM data this narrow or this full costs little more when dense, and can then be centred.
_NARROW, _DENSE_SHARE = 30, 0.25


@dataclass(frozen=True)
class Schema:
    """What a model reads and answers.

    `target` is the label's rule, whose categories are the classes: none for regression, and
    `NOVELTY_CLASSES` for a one-class model. `columns` is empty for LIBSVM data. The groups are the
    ids in the column `group`, less their last `stem` parts.
    """

    target: Column
    columns: tuple[Column, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    zero_based: bool = False
    precomputed: bool = False
    one_class: bool = False
    group: str | None = None
    time: str | None = None
    stem: int = 0

    @property
    def ignored(self) -> set[str]:
        """The names of the columns that the user had left out."""
        return {each.name for each in self.left_out if each.reason == IGNORED}

    @property
    def label(self) -> str | None:
        """The name of the label's column, if the model was trained on a table with one."""
        return self.target.name or None

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order of their numbers."""
        return self.target.categories

    @property
    def column_names(self) -> set[str]:
        """The names of all columns of the training table."""
        names = [each.name for each in self.columns] + [each.name for each in self.left_out]
        return {*names, self.target.name} - {""}


@dataclass(frozen=True)
class Dataset:
    """`y` holds class numbers or targets.

    `indices` are a LIBSVM file's features, or a precomputed kernel's row numbers, counted from 0.
    `split` says in words how the rows are split.
    """

    path: Path
    schema: Schema
    features: Features
    y: NDArray[Any]
    rows: Indices
    indices: Indices
    groups: Indices | None = None
    times: Floats | None = None
    copies: Indices | None = None
    split: str = ""

    def splitter(self, seed: int) -> Splitter:
        """Return the description of the rows from which every split is drawn."""
        return Splitter(self.y, not self.schema.classes, self.groups, self.times, self.copies, seed)

    def by_column(self) -> Iterator[tuple[Column, Floats]]:
        """Yield each column's numbers, positions of categories, or text lengths; NaN for a gap."""
        measurements, texts, start = iter(self.features.dense.T), iter(self.features.word_counts), 0
        all_flags = self.features.sparse.tocsc() if self.schema.columns else self.features.sparse
        for column in self.schema.columns:
            if column.is_measured:
                yield column, next(measurements)
            elif column.words:
                yield column, np.where((lengths := next(texts).sum(axis=1)) > 0, lengths, np.nan)
            else:
                numbers = [at if value else np.nan for at, value in enumerate(column.categories, 1)]
                flags = all_flags[:, start : (start := start + len(numbers))]
                yield column, flags @ np.array(numbers, np.float64)

    def without(self, reasons: Mapping[str, str]) -> "Dataset":
        """Leave out those of these columns that are in use, each for its reason."""
        schema, features = self.schema, self.features
        if not (gone := {c.name: reasons[c.name] for c in schema.columns if c.name in reasons}):
            return self
        measured = [c.name not in gone for c in schema.columns if c.is_measured]
        flags = [c.name not in gone for c in schema.columns for _ in c.categories]
        texts = zip((c for c in schema.columns if c.words), features.word_counts, strict=True)
        features = Features(
            features.dense[:, np.flatnonzero(measured)],
            features.sparse[:, np.flatnonzero(flags)],
            tuple(counts for column, counts in texts if column.name not in gone),
        )
        columns = tuple(column for column in schema.columns if column.name not in gone)
        left_out = (*schema.left_out, *(LeftOut(*each) for each in gone.items()))
        schema = replace(schema, columns=columns, left_out=left_out)
        return replace(self, schema=schema, features=features)

    def with_time(self, name: str, times: Floats) -> "Dataset":
        """Have the rows split forwards in these times."""
        return replace(self, schema=replace(self.schema, time=name), times=times)

    def with_column(self, column: Column, values: Floats) -> "Dataset":
        """Add a measured column."""
        left_out = tuple(each for each in self.schema.left_out if each.name != column.name)
        schema = replace(self.schema, columns=(*self.schema.columns, column), left_out=left_out)
        dense = np.column_stack([self.features.dense, values])
        return replace(self, schema=schema, features=replace(self.features, dense=dense))


def read_dataset(path: Path, dialect: Dialect, choices: ColumnChoices) -> tuple[Dataset, Table]:
    """Read a training file of any format. The table also has the columns that are left out."""
    if is_libsvm_data(path, dialect):
        rows, table = read_libsvm_data(path, dialect, needs_labels=not choices.one_class)
        named = (choices.ignore, choices.categorical, choices.numeric, choices.text, choices.time)
        if choices.label or any(named) or (choices.group not in (None, "qid")):
            but = " but its qid, for --group" if "qid" in table else ""
            raise ValueError(f"{path} is in LIBSVM's format, which has no columns to name{but}.")
        return _from_libsvm(rows, table, dialect, choices)
    return _from_table(path, dialect, choices)


def _from_table(path: Path, dialect: Dialect, choices: ColumnChoices) -> tuple[Dataset, Table]:
    if choices.kernel == PRECOMPUTED:
        raise ValueError(f"A precomputed kernel comes in LIBSVM's format, and {path} is a table.")
    names = LABEL_NAMES if choices.label is None else (choices.label,)
    as_text = [*choices.categorical, *choices.text, *filter(None, [choices.group])]
    as_text += [] if choices.regression else names
    whole = read_table(path, dialect, Expected(names, as_text))
    if not (is_filled := whole.is_filled()).any():
        raise ValueError(f"{path} holds no rows below its header.")
    whole = whole if is_filled.all() else whole.take(is_filled)
    table, label = whole.mapped(lambda cells: whole.judged(cells, dialect.notation)), None
    if choices.one_class:
        choices = _without_label(table, choices)
        check_header(table, list(table.columns)[-1], is_label=False)
    else:
        check_header(table, label := find_label(table, choices.label))
    unused = {table[n].name for n in (*choices.ignore, choices.group, choices.time, label) if n}
    others = [cells for name, cells in table.columns.items() if name not in unused]
    y, rule, has_label = _targets(table, label or "", choices, others)
    table = table if has_label.all() else table.take(has_label)
    columns, left_out = plan_columns(table, label, choices)
    features = table_features(table, columns, Notation())
    words = {c.name: count_words(table[c.name]) for c in columns if c.kind == "text"}
    features = replace(features, word_counts=tuple(counts for counts, _ in words.values()))
    columns = tuple(replace(c, words=words[c.name][1]) if c.name in words else c for c in columns)
    schema = Schema(rule, columns, left_out, one_class=choices.one_class)
    return Dataset(path, schema, features, y, table.rows, np.empty(0, np.int64)), table


def _without_label(table: Table, choices: ColumnChoices) -> ColumnChoices:
    """A one-class model must not learn from a label that the file happens to have."""
    kept = {table[name].name for name in (*choices.categorical, *choices.numeric, *choices.text)}
    names = [choices.label] if choices.label else [name for name in LABEL_NAMES if name in table]
    names = [table[name].name for name in names if table[name].name not in kept]
    if names:
        log.info(f"A one-class model uses no label, so {listed(names)} is left out.")
    return replace(choices, ignore=[*choices.ignore, *names])


def measurement_names(schema: Schema, indices: Indices) -> list[str]:
    """Name a table's number and date columns, or LIBSVM data's features."""
    if schema.columns:
        return [column.title for column in schema.columns if column.is_measured]
    first = 0 if schema.zero_based else 1
    return [f"feature {index + first}" for index in indices.tolist()]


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


def labelled(cells: Cells, is_missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which rows have a label, and warn of the others."""
    if is_missing.all():
        raise ValueError(f"{cells.where}: no row has a label.")
    if is_missing.any():
        first = int(np.argmax(is_missing))
        cell = cells.values[first]
        spelt = f", which has {quoted(cell)}" if cells.is_text and cell.strip() else ""
        log.warning(
            f"Left out {counted(int(is_missing.sum()), 'row')} without a label in column "
            f"{quoted(cells.name)}. The first is row {cells.rows[first]}{spelt}."
        )
    return ~is_missing


def _targets(
    table: Table, label: str, choices: ColumnChoices, features: Sequence[Cells] = ()
) -> tuple[NDArray[Any], Column, NDArray[np.bool_]]:
    """Return the labels of the rows that have one, the label's rule, and which rows those are."""
    if choices.one_class:
        if (n_rows := len(table.rows)) < LEAST_REGRESSION_ROWS:
            raise ValueError(
                f"{table.path}: a one-class model needs {LEAST_REGRESSION_ROWS} or more rows."
            )
        rule = Column("", "category", categories=NOVELTY_CLASSES)
        return np.ones(n_rows, np.int64), rule, np.ones(n_rows, bool)
    cells = table[label]
    if not choices.regression:
        codes, rule = read_classes(cells, features, choices.exact_labels)
        has_label = labelled(cells, codes < 0)
        check_classes(cells.where, codes[has_label], rule.categories)
        return codes[has_label], rule, has_label
    values = cells.numbers(", or leave out --regression")
    has_label = labelled(cells, np.isnan(values))
    values = values[has_label]
    if len(values) < LEAST_REGRESSION_ROWS or np.ptp(values) == 0:
        raise ValueError(
            f"{cells.where}: regression needs {LEAST_REGRESSION_ROWS} or more labels that vary."
        )
    return values, Column(label, "number", cells.notation), has_label


def _from_libsvm(
    rows: LibsvmRows, table: Table, dialect: Dialect, choices: ColumnChoices
) -> tuple[Dataset, Table]:
    path = table.path
    if choices.kernel == PRECOMPUTED or is_kernel_matrix(rows):
        return _from_kernel_matrix(rows, table, choices)
    if not dialect.zero_based:
        refuse_index_0(path, rows, dialect)
    elif len(rows.lines) > LEAST_REGRESSION_ROWS and (np.diff(row_numbers(rows)) == 1).all():
        log.warning(
            "Index 0 counts the rows, as in a precomputed kernel, and is learnt as a feature. "
            "These rows are no symmetric kernel matrix; if it is only a counter, remove it."
        )
    X = rows.from_index(0 if dialect.zero_based else 1)
    y, rule, _ = _targets(table, "label", choices)
    indices = np.unique(X.indices).astype(np.int64)
    if not len(indices):
        raise ValueError(f"{path} has labels, but no features.")
    as_dense = len(indices) <= _NARROW or X.nnz >= _DENSE_SHARE * len(y) * len(indices)
    zero_based, features = bool(dialect.zero_based), libsvm_features(X, indices, as_dense)
    schema = Schema(replace(rule, name=""), zero_based=zero_based, one_class=choices.one_class)
    return Dataset(path, schema, features, y, table.rows, indices), table


def _from_kernel_matrix(
    rows: LibsvmRows, table: Table, choices: ColumnChoices
) -> tuple[Dataset, Table]:
    path = table.path
    if choices.kernel not in (None, PRECOMPUTED):
        raise ValueError(f"{path} is a precomputed kernel, so it cannot take another kernel.")
    if not has_row_numbers(rows):
        raise ValueError(
            f"{path} is no precomputed kernel to train on. Row i of one is `label 0:i 1:K(i,1) "
            "2:K(i,2) …`, with a value for every training row."
        )
    if not is_kernel_matrix(rows):
        raise ValueError(f"{path}: a precomputed kernel must be symmetric, and this is not.")
    if choices.kernel is None:
        log.info(f"{path} is a precomputed kernel: index 0 numbers its rows.")
    numbers = row_numbers(rows).astype(np.int64)
    order = np.argsort(numbers)
    table = table.take(order)
    y, rule, _ = _targets(table, "label", choices)
    schema = Schema(replace(rule, name=""), precomputed=True, one_class=choices.one_class)
    features = kernel_features(rows.by_index[order])
    return Dataset(path, schema, features, y, table.rows, numbers[order] - 1), table
