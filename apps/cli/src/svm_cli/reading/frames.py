"""Tables that pandas reads or holds: Parquet files, Excel workbooks and data frames."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svm_cli.messages import listed, log, quoted
from svm_cli.options import Dialect
from svm_cli.reading.cells import folded
from svm_cli.reading.layout import Expected, find_layout
from svm_cli.reading.records import (
    column_of,
    data_records,
    gathered,
    read_text_table,
    with_decimal_mark,
)
from svm_cli.reading.table import Table
from svm_cli.reading.text import SAMPLE_LINES, check_size, require_regular_file

_PARQUET, _EXCEL, _OTHER_WORKBOOKS = (
    (".parquet", ".pq"),
    (".xlsx", ".xlsm"),
    (".xls", ".xlsb", ".ods"),
)
MAX_WORKBOOK_BYTES = 2**31  # once it is unzipped


def is_text_file(path: Path) -> bool:
    """Whether a file's name leaves it to be read as text."""
    return path.suffix.lower() not in _PARQUET + _EXCEL + _OTHER_WORKBOOKS


def read_table(path: Path, dialect: Dialect, expected: Expected) -> Table:
    """Read a table of any format."""
    suffix = path.suffix.lower()
    require_regular_file(path)
    if suffix in _OTHER_WORKBOOKS:
        raise ValueError(f"{path} is a kind of workbook that is not read. Save it as .xlsx or CSV.")
    if suffix in _EXCEL:
        return _read_workbook(path, dialect, expected)
    if dialect.sheet is not None:
        raise ValueError(f"{path} is not an .xlsx workbook, so it has no sheets.")
    return (_read_parquet if suffix in _PARQUET else read_text_table)(path, dialect, expected)


def frame_table(path: Path, frame: Any, dialect: Dialect, expected: Expected) -> Table:
    """Return the table that the frame would give as a CSV file. A named index is a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() or f"unnamed {n}" for n, name in enumerate(frame.columns, 1)]
    if not (len(frame) and names):
        raise ValueError(f"{path} holds no rows.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{path}: {count} columns are named {quoted(name)}. Rename them.")
    series = [column for _, column in frame.items()]
    literal = {folded(name) for name in expected.as_text}
    samples = (column.iloc[:SAMPLE_LINES] for column in series if column.dtype.kind not in "iuf")
    dialect = with_decimal_mark(path, dialect, _texts_among(chain.from_iterable(samples)))
    columns = {
        name: _cells(column, dialect, folded(name) in literal)
        for name, column in zip(names, series, strict=True)
    }
    return Table(path, columns, np.arange(1, len(frame) + 1), dialect.decimal or ".")


def _cells(column: Any, dialect: Dialect, as_text: bool) -> NDArray[Any]:
    # float32's 0.1 is written as 0.1, which is another number than its value in float64.
    is_exact = column.dtype.kind in "iu" or (
        column.dtype.kind == "f" and column.dtype.itemsize == 8
    )
    if is_exact and not (as_text or dialect.missing):
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):  # The cells are lists or the like.
        codes, distinct = pd.factorize(column.map(str))
    values = distinct.to_numpy() if distinct.dtype.kind == "f" else distinct
    texts = [_spelt(value, dialect) for value in values]
    return np.asarray(column_of([*texts, ""], dialect, as_text)[codes])  # A gap has the code −1.


def _texts_among(cells: Iterator[Any]) -> Iterator[str]:
    return (cell for cell in cells if isinstance(cell, str))


def _spelt(value: Any, dialect: Dialect) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    is_number = pd.api.types.is_number(value)
    return str(value).replace(".", dialect.decimal or ".") if is_number else str(value)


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
        raise ValueError(f"{path} is not a whole {kind} file: {error}") from None


def _read_parquet(path: Path, dialect: Dialect, expected: Expected) -> Table:
    with _reading(path, "Parquet", "pyarrow"):
        from pyarrow import parquet

        metadata = parquet.read_metadata(path)
        check_size(path, metadata.num_rows, metadata.num_columns)
        frame = pd.read_parquet(path, engine="pyarrow")
    if not dialect.has_header:
        frame.columns = range(1, frame.shape[1] + 1)
    table = replace(frame_table(path, frame, dialect, expected), has_header=dialect.has_header)
    is_filled = frame.notna().any(axis=1).to_numpy()  # Blank rows are skipped, as in a text file.
    if not is_filled.any():
        raise ValueError(f"{path} holds no rows.")
    return table if is_filled.all() else table.take(is_filled)


def _read_workbook(path: Path, dialect: Dialect, expected: Expected) -> Table:
    with _reading(path, "Excel", "openpyxl"):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise ValueError(
                    f"{path} is above the limit of {MAX_WORKBOOK_BYTES:,} bytes unzipped."
                )
        with pd.ExcelFile(path, engine="openpyxl") as workbook:
            name = _sheet_name(path, workbook.sheet_names, dialect.sheet)
            sheet = workbook.book[name]
            check_size(path, sheet.max_row or 0, sheet.max_column or 1)
            cells = pd.read_excel(
                workbook, name, header=None, dtype=object, na_filter=False
            ).to_numpy()
    check_size(path, n_lines=cells.shape[0], n_columns=cells.shape[1])
    dialect = with_decimal_mark(path, dialect, _texts_among(cells[:SAMPLE_LINES].flat))

    def rows(first: int, last: int | None = None) -> Iterator[list[str]]:
        return ([_spelt(cell, dialect) for cell in row] for row in cells[first:last])

    layout = find_layout(path, list(rows(0, SAMPLE_LINES)), expected, dialect.has_header)
    records = data_records(path, rows(layout.n_above), layout)
    return gathered(path, layout.names, records, len(cells), dialect, expected)


def _sheet_name(path: Path, names: list[str], wanted: str | None) -> str:
    if wanted is None:
        if len(names) > 1:
            log.info(f"Reading the sheet {quoted(names[0])}. --sheet picks {listed(names[1:])}.")
        return names[0]
    known = {str(n): name for n, name in enumerate(names, 1)} | {folded(n): n for n in names}
    if folded(wanted) not in known:
        raise ValueError(f"{path} has no sheet {quoted(wanted)}. Its sheets are {listed(names)}.")
    return known[folded(wanted)]
