"""Labelled rows to train on, from a table or from a LIBSVM file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_kernels.kernel import KERNELS
from svm_selection import Splitter

from svm_cli.messages import quoted
from svm_cli.options import PRECOMPUTED, ColumnChoices, Dialect, Notation
from svm_cli.reading.columns import IGNORED, KINDS, LeftOut, asked_uses, plan_columns
from svm_cli.reading.features import Features, count_words, table_features
from svm_cli.reading.files import libsvm
from svm_cli.reading.files.formats import read_table
from svm_cli.reading.files.records import Expected
from svm_cli.reading.labels import LABEL_NAMES, check_header, find_label, read_labels
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Table

# LIBSVM data this narrow or this full costs little more when dense, and can then be centred.
_NARROW, _DENSE_SHARE = 30, 0.25
_FEW_ROWS = 10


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
    y: np.ndarray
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
    if libsvm.is_libsvm_data(path, dialect):
        return _from_libsvm(path, dialect, choices)
    if choices.kernel == PRECOMPUTED:
        raise ValueError(f"A precomputed kernel comes in LIBSVM's format, and {path} is a table.")
    names = LABEL_NAMES if choices.label is None else (choices.label,)
    as_text = [*choices.categorical, *choices.text, *filter(None, [choices.group])]
    as_text += [] if choices.regression else names
    whole = read_table(path, dialect, Expected(names, as_text))
    if not len((whole := whole.take(whole.is_filled())).rows):
        raise ValueError(f"{path} holds no rows below its header.")
    table = whole.mapped(lambda cells: whole.judged(cells, dialect.notation))
    label = None if choices.one_class else find_label(table, choices.label)
    check_header(table, label)
    asked = asked_uses(table, choices, label)
    others = [cells for name, cells in table.columns.items() if asked.get(name, "text") in KINDS]
    y, rule, table = read_labels(table, label, choices, others)
    columns, left_out = plan_columns(table, label, asked)
    features = table_features(table, columns, Notation())
    words = {c.name: count_words(table[c.name]) for c in columns if c.kind == "text"}
    features = replace(features, word_counts=tuple(counts for counts, _ in words.values()))
    columns = tuple(replace(c, words=words[c.name][1]) if c.name in words else c for c in columns)
    schema = Schema(rule, columns, left_out, one_class=choices.one_class)
    return Dataset(path, schema, features, y, table.rows, np.empty(0, np.int64)), table


def _from_libsvm(path: Path, dialect: Dialect, choices: ColumnChoices) -> tuple[Dataset, Table]:
    rows, table = libsvm.read_libsvm_data(path, dialect, needs_labels=not choices.one_class)
    named = (choices.ignore, choices.categorical, choices.numeric, choices.text, choices.time)
    if choices.label or any(named) or (choices.group not in (None, "qid")):
        but = " but its qid, for --group" if "qid" in table else ""
        raise ValueError(f"{path} is in LIBSVM's format, which has no columns to name{but}.")
    numbers, is_kernel = libsvm.row_numbers(rows), libsvm.is_precomputed(path, rows, choices.kernel)
    zero_based, has_counter = bool(dialect.zero_based) and not is_kernel, False
    if is_kernel:
        order = np.argsort(numbers)
        table, indices = table.take(order), numbers[order].astype(np.int64) - 1
        features = libsvm.kernel_features(rows.by_index[order])
    else:
        X = libsvm.from_first_index(path, rows, zero_based, dialect)
        if not len(indices := np.unique(X.indices).astype(np.int64)):
            raise ValueError(f"{path} has labels, but no features.")
        # An index 0 that counts the rows would give away the labels of a sorted file.
        if len(indices) > 1 and len(numbers) > _FEW_ROWS and (np.diff(numbers) == 1).all():
            indices, has_counter = indices[1:], True
        as_dense = len(indices) <= _NARROW or X.nnz >= _DENSE_SHARE * len(numbers) * len(indices)
        features = libsvm.libsvm_features(X, indices, as_dense)
    y, rule, _ = read_labels(table, "label", choices)
    left_out = (LeftOut("feature 0", "id-like"),) if has_counter else ()
    schema = Schema(replace(rule, name=""), (), left_out, zero_based, is_kernel, choices.one_class)
    return Dataset(path, schema, features, y, table.rows, indices), table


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
