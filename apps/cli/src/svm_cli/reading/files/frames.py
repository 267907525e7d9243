"""Tables whose cells have types: data frames, Parquet files and Excel workbooks."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from svm_kernels.arrays import Indices

from svm_cli.messages import quoted
from svm_cli.options import Dialect
from svm_cli.reading.cells import name_key, proven_mark, typed
from svm_cli.reading.files.layout import Expected, find_layout
from svm_cli.reading.files.records import data_records, read_text_table, without_total
from svm_cli.reading.files.text import SAMPLE_LINES, check_size, require_regular_file
from svm_cli.reading.files.workbooks import sheet_values
from svm_cli.reading.table import Cells, Table

_PARQUET, _EXCEL = (".parquet", ".pq"), (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods")


def is_text_file(path: Path) -> bool:
    """Whether a file's name leaves it to be read as text."""
    return not (path.suffix.lower() in _PARQUET + _EXCEL + _OTHER_WORKBOOKS or path.is_dir())


def read_table(path: Path, dialect: Dialect, expected: Expected) -> Table:
    """Read a table of any format. A folder holds the parts of a Parquet table."""
    suffix = path.suffix.lower()
    if not path.is_dir():
        require_regular_file(path)
    if suffix in _OTHER_WORKBOOKS:
        raise ValueError(f"{path} is a kind of workbook that is not read. Save it as .xlsx or CSV.")
    if suffix in _EXCEL:
        return _read_workbook(path, dialect, expected)
    if dialect.sheet is not None:
        raise ValueError(f"{path} is not an .xlsx workbook, so it has no sheets.")
    return (read_text_table if is_text_file(path) else _read_parquet)(path, dialect, expected)


def frame_table(
    path: Path, frame: Any, expected: Expected, has_header: bool = True, rows: Indices | None = None
) -> Table:
    """Return a frame's columns with their types. A named index is a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() or f"unnamed {n}" for n, name in enumerate(frame.columns, 1)]
    if not (len(frame) and names):
        raise ValueError(f"{path} holds no rows.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{path}: {count} columns are named {quoted(name)}. Rename them.")
    literal = {name_key(name) for name in expected.as_text}
    rows = np.arange(1, len(frame) + 1) if rows is None else rows
    columns = [
        _cells(Cells(path, part_name, rows, rows), part, name_key(name) in literal)
        for name, (_, column) in zip(names, frame.items(), strict=True)
        for part_name, part in _parts(path, name, column)
    ]
    return Table(columns, has_header)


def _parts(path: Path, name: str, column: Any) -> list[tuple[str, Any]]:
    """Give each place in a column of vectors a column of its own."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    lists = (list, np.ndarray)
    first = column.iloc[column.notna().argmax()]
    if not (isinstance(first, lists) and len(first) and pd.api.types.is_number(first[0])):
        return [(name, column)]
    vectors = [cell if isinstance(cell, lists) else [] for cell in column]
    check_size(path, len(vectors), max(map(len, vectors)))
    return [(f"{name}[{j}]", part) for j, part in pd.DataFrame(map(list, vectors)).items()]


def _cells(place: Cells, column: Any, as_text: bool) -> Cells:
    """Return the column at this place with the values of a series."""
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:
        # float32's 0.1 is written as 0.1, which is another number than its value in float64.
        digits = column.to_numpy(np.float32, na_value=np.nan).astype(str)
        return replace(place, values=digits.astype(np.float64))
    if column.dtype.kind == "f" or (column.dtype.kind in "iu" and not as_text):
        return replace(place, values=column.to_numpy(np.float64, na_value=np.nan))
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # The cells are lists or the like.
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    texts = np.array([*map(_spelt, distinct), ""], object)  # A gap has the code −1.
    is_nominal = isinstance(column.dtype, pd.CategoricalDtype)
    return replace(place, values=texts[codes], mark=proven_mark(texts), is_nominal=is_nominal)


def _spelt(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    is_number = pd.api.types.is_number(value) and not pd.api.types.is_bool(value)
    return typed(value) if is_number else str(value)


@contextmanager
def _reading(path: Path, kind: str, library: str) -> Iterator[None]:
    """Name the extra that is missing, and the file that the library cannot read."""
    path.stat()
    if find_spec(library) is None:
        extra = f"svm-cli[{kind.lower()}]"
        raise ValueError(f"Reading {path} needs {library}: install the extra {extra}.")
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # A damaged file raises almost anything in these libraries.
        if str(error).startswith(str(path)):
            raise
        noun = "folder" if path.is_dir() else "file"
        raise ValueError(f"{path} is not a whole {kind} {noun}: {error}") from None


def _read_parquet(path: Path, dialect: Dialect, expected: Expected) -> Table:
    with _reading(path, "Parquet", "pyarrow"):
        from pyarrow.dataset import dataset

        parts = dataset(path, format="parquet")
        check_size(path, parts.count_rows(), len(parts.schema))
        frame = pd.read_parquet(path, engine="pyarrow")
    if not dialect.has_header:
        frame.columns = range(1, frame.shape[1] + 1)
    return frame_table(path, frame, expected, dialect.has_header)


def _read_workbook(path: Path, dialect: Dialect, expected: Expected) -> Table:
    with _reading(path, "Excel", "openpyxl"):
        values = sheet_values(path, dialect.sheet)

    def padded(row: list[Any], width: int) -> list[Any]:
        return row + [np.nan] * (width - len(row))

    width = max(map(len, values[:SAMPLE_LINES]), default=0)
    sample = [list(map(_spelt, padded(row, width))) for row in values[:SAMPLE_LINES]]
    layout = find_layout(path, sample, expected, dialect.header_rows)
    width = len(layout.names)
    texts = (list(map(_spelt, padded(row, width))) for row in values[layout.n_above :])
    rows = np.array([number for number, _ in data_records(path, texts, layout)], np.int64)
    records = [padded(values[number - 1], width)[:width] for number in rows]
    frame = pd.DataFrame(records, columns=layout.names, dtype=object).infer_objects()
    return without_total(frame_table(path, frame, expected, dialect.has_header, rows))
