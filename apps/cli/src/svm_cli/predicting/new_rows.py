"""Read a data file the way that a model's training file was read."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from svm_cli.messages import counted, listed, log
from svm_cli.modelling.model import CommandModel
from svm_cli.options import Dialect, Notation
from svm_cli.predicting.familiarity import check_familiar
from svm_cli.predicting.libsvm_rows import libsvm_rows_for
from svm_cli.reading.cells import category_key, is_number
from svm_cli.reading.dataset import Schema, measurement_names, refuse_negatives
from svm_cli.reading.features import Features, table_features
from svm_cli.reading.files.formats import read_table
from svm_cli.reading.files.libsvm import is_libsvm_data, read_libsvm_data
from svm_cli.reading.files.records import Expected
from svm_cli.reading.table import Table


def read_rows(
    model: CommandModel,
    path: Path,
    dialect: Dialect,
    as_text: Collection[str] = (),
    needs_labels: bool = False,
    extrapolate: bool = False,
) -> tuple[Features, Table]:
    """Return a file's features, and its table with any other columns.

    A table's columns are matched by name, and a LIBSVM file's features by index.
    """
    columns = model.schema.columns
    if not columns:
        if not is_libsvm_data(path, dialect, is_expected=True):
            raise ValueError(f"The model takes data in LIBSVM's format, and {path} is not in it.")
        rows, table = read_libsvm_data(path, dialect, needs_labels)
        features = libsvm_rows_for(model, path, rows, dialect)
        _check(model, features, table, dialect.notation, extrapolate)
        return features, table
    if is_libsvm_data(path, dialect):
        raise ValueError(f"The model takes a table with named columns, and {path} is LIBSVM data.")
    width = _numbered_width(model.schema)
    literal = [*(column.name for column in columns if not column.is_measured), *as_text]
    if width and not dialect.has_header:  # Without the label, each one is a place further left.
        literal += [str(int(name) - 1) for name in literal if name.isdecimal()]
    widths = (width - 1, width) if width else ()
    table = read_table(path, dialect, Expected([c.name for c in columns], literal, widths))
    if width:
        table = _by_position(table, model.schema, width, needs_labels)
    elif not table.has_header and not all(column.name in table for column in columns):
        raise ValueError(
            f"The model finds its columns by name, so {path} needs a header with "
            f"{listed([column.name for column in columns])}."
        )
    return table_rows_for(model, table, dialect.notation, extrapolate), table


def _check(
    model: CommandModel, features: Features, table: Table, flags: Notation, extrapolate: bool
) -> None:
    if model.history is not None:
        names = measurement_names(model.schema, model.indices)
        refuse_negatives(model.kernel_name, features, names, table.path, table.rows)
        texts = [c.cells_in(table, flags) for c in model.schema.columns if c.kind == "category"]
        check_familiar(model, features, table.path, texts, extrapolate)


def table_rows_for(
    model: CommandModel, table: Table, flags: Notation, extrapolate: bool
) -> Features:
    """Return the model's columns of a table, and speak of gaps that matter."""
    columns = model.schema.columns
    features = table_features(table, columns, flags)
    if len(empty := table.rows[~table.is_filled()]):
        log.warning(
            f"{table.path} has {counted(len(empty), 'empty row')}, from row {empty[0]} on. Each "
            "gets the answer for a row of gaps."
        )
    if model.predictor.scaling is None:
        for row, position in np.argwhere(np.isnan(features.dense))[:1]:
            cells = table[columns[position].name]
            raise cells.error_at(row, "a missing value, which this model cannot fill.")
    _check(model, features, table, flags, extrapolate)
    return features


def _numbered_width(schema: Schema) -> int:
    """Count the training file's columns if they were named 1, 2, 3, …; otherwise return 0."""
    names = schema.column_names
    return len(names) if names == {str(n + 1) for n in range(len(names))} else 0


def _by_position(table: Table, schema: Schema, width: int, needs_labels: bool) -> Table:
    """Give the columns their numbers in the training file, although the label may be absent."""
    found, label = len(table.columns), schema.label
    names = [str(n + 1) for n in range(width)]
    if table.has_header:
        if not table.columns.keys() <= set(names) and all(map(is_number, table.columns)):
            raise ValueError(f"{table.path} seems to lack a header. Pass --no-header.")
        return table
    last_used = max(int(column.name) for column in schema.columns)
    counts = f"{table.path} has {counted(found, 'column')}, and the training file had {width}"
    if found > width:
        log.warning(f"{counts}. The last ones are ignored.")
    if found < width - 1 and (found < last_used or int(label or width) < last_used):
        raise ValueError(f"{counts}. Only the label column may be absent.")
    if label is None or int(label) > found or (needs_labels and found >= last_used):
        if found < last_used:
            raise ValueError(f"{counts}.")
        return table
    if found == width - 1 or (found == width and not any(table[names[-1]].texts[1])):
        # One column is absent or empty. It is the label's, or else the last one.
        keys = [text for text in table[label].texts[1] if category_key(text)]
        could_be_label = not schema.classes or -1 not in schema.target.positions(keys)
        if found < last_used or not could_be_label:
            log.info(f"{table.path} lacks the label, so its later columns are one place early.")
            names = [*(name for name in names if name != label), label]
            return table.mapped(lambda cells: replace(cells, name=names[int(cells.name) - 1]))
        if found < width and (not keys or any(map(is_number, keys))):
            raise ValueError(
                f"{counts}. Either the label in column {label} or the last column is absent. "
                "Add the absent one; it may be empty."
            )
    return table
