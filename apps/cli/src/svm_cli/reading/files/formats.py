"""Tell a file's format, and read those whose cells have types: Parquet, Excel and data frames."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from svm_datasets.files import uncompressed

from svm_cli.messages import listed, log, quoted
from svm_cli.options import Dialect
from svm_cli.reading.cells import folded, name_key, proven_mark, spelt
from svm_cli.reading.files import records
from svm_cli.reading.files.arff import read_arff
from svm_cli.reading.files.records import Expected, Row
from svm_cli.reading.files.text import SAMPLE_LINES, first_lines, read_separated
from svm_cli.reading.table import Cells, Table, as_texts, check_size, refuse_repeats

MAX_WORKBOOK_BYTES = 2**31  # once it is unzipped
UNCALCULATED = "(a formula that was never calculated)"
_FORMATS = {".parquet": "Parquet", ".pq": "Parquet", ".xlsx": "Excel", ".xlsm": "Excel"}
_ARCHIVES = (".zip", ".7z", ".rar", ".zst", ".tar", ".tgz")
# openpyxl shows these two only if it may keep an object for every cell, the empty ones included.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA_ALONE = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def format_of(path: Path, dialect: Dialect) -> str:
    """Return "Parquet", "Excel", "ARFF" or "text". A folder holds the parts of a Parquet table."""
    suffix, inner_suffix = path.suffix.lower(), uncompressed(path).suffix.lower()
    if path.exists() and not (path.is_file() or path.is_dir()):  # A pipe cannot be read twice.
        raise ValueError(f"{path} is not a regular file. Save the data to a file first.")
    if inner_suffix in _ARCHIVES:
        raise ValueError(f"Unpack {path} first. Only .gz, .bz2 and .xz are decompressed.")
    if suffix in (".xls", ".xlsb", ".ods"):
        raise ValueError(f"{path} is a kind of workbook that is not read. Save it as .xlsx or CSV.")
    if suffix in _FORMATS or path.is_dir():
        return _FORMATS.get(suffix, "Parquet")
    lines = (line for line in map(str.strip, first_lines(path, dialect)) if line and line[0] != "%")
    starts_as_arff = re.match(r"(?i)@(relation|attribute)(\s|$)", next(lines, ""))
    return "ARFF" if starts_as_arff or inner_suffix == ".arff" else "text"


def read_table(path: Path, dialect: Dialect, expected: Expected) -> Table:
    """Read a table of any format."""
    if (kind := format_of(path, dialect)) != "Excel" and dialect.sheet is not None:
        raise ValueError(f"{path} is not an .xlsx workbook, so it has no sheets.")
    readers = {"Parquet": _read_parquet, "Excel": _read_workbook, "ARFF": read_arff}
    return readers.get(kind, read_separated)(path, dialect, expected)


def frame_table(path: Path, frame: Any, expected: Expected, has_header: bool = True) -> Table:
    """Return a frame's columns with their types. A named index is a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise ValueError(f"{path} holds no rows.")
    names = [str(name).strip() or f"unnamed {n}" for n, name in enumerate(frame.columns, 1)]
    refuse_repeats(path, names)
    literal, rows = set(map(name_key, expected.as_text)), np.arange(1, len(frame) + 1)
    columns = []
    for name, (_, series) in zip(names, frame.items(), strict=True):
        for title, part in _parts(path, name, series):
            values = _values(part, as_text=name_key(name) in literal)
            mark = proven_mark(values) if values.dtype == object else None
            columns.append(Cells(path, title, values, rows, mark, part.dtype.name == "category"))
    return Table(columns, has_header)


def _parts(path: Path, name: str, series: Any) -> list[tuple[str, Any]]:
    """Give each place in a column of vectors a column of its own."""
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    first, lists = series.iloc[series.notna().argmax()], (list, np.ndarray)
    if not (isinstance(first, lists) and len(first) and pd.api.types.is_number(first[0])):
        return [(name, series)]
    vectors = [list(cell) if isinstance(cell, lists) else [] for cell in series]
    check_size(path, len(vectors), max(map(len, vectors)))
    return [(f"{name}[{j}]", part) for j, part in pd.DataFrame(vectors).items()]


def _values(series: Any, as_text: bool) -> np.ndarray:
    if series.dtype.kind == "f" and series.dtype.itemsize < 8:
        # float32's 0.1 is written as 0.1, which is another number than its value in float64.
        return np.asarray(series.to_numpy(np.float32, na_value=np.nan).astype(str), np.float64)
    if series.dtype.kind == "f" or (series.dtype.kind in "iu" and not as_text):
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    try:
        return as_texts(series)
    except (TypeError, NotImplementedError):  # The cells are lists or the like.
        return as_texts(series.map(str, na_action="ignore"))


@contextmanager
def _reading(path: Path, kind: str, library: str) -> Iterator[None]:
    """Name the extra that is missing, and the file that the library cannot read."""
    path.stat()
    if find_spec(library) is None:
        extra = f"svm-cli[{kind.lower()}]"
        raise ValueError(f"Reading {path} needs {library}: install the extra {extra}.")
    try:
        yield
    except Exception as error:  # A damaged file raises almost anything in these libraries.
        if isinstance(error, MemoryError | PermissionError) or str(error).startswith(str(path)):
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
        rows = _sheet_rows(path, dialect.sheet)
    width = max(map(len, rows[:SAMPLE_LINES]), default=0)
    sample = [row + [""] * (width - len(row)) for row in rows[:SAMPLE_LINES]]
    names, n_above = records.find_layout(path, sample, expected, dialect.header_rows)
    padded = (row + [""] * (len(names) - len(row)) for row in rows[n_above:])
    below = records.data_records(path, padded, names, n_above)
    columns = records.gathered(path, names, below, len(rows), expected.as_text)
    return records.without_total(Table(columns, dialect.has_header))


def _sheet_rows(path: Path, wanted: str | None) -> list[Row]:
    """Return each row up to its last value, as someone who looks at the sheet sees it."""
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import range_boundaries

    reader, width = ExcelReader(path, read_only=True, data_only=True), 0
    rows: list[Row] = []
    with closing(reader.archive) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise ValueError(f"{path} is above the limit of {MAX_WORKBOOK_BYTES:,} bytes unzipped.")
        reader.read()
        sheet = _chosen_sheet(path, reader.wb.worksheets, wanted)
        members = {each.name: link.target for each, link in reader.parser.find_sheets()}
        xml = archive.read(members[sheet.title])
        sheet.reset_dimensions()  # What a sheet declares includes cells that are only formatted.
        for number, row in enumerate(sheet.iter_rows(values_only=True)):
            if filled := [j for j, value in enumerate(row) if value not in (None, "")]:
                check_size(path, number + 1, width := max(width, filled[-1] + 1))
                rows += [[] for _ in range(number - len(rows))]
                rows.append(list(map(spelt, row[: filled[-1] + 1])))

    def fill(text: str, left: int, top: int, right: int, bottom: int) -> None:
        for row in rows[top - 1 : bottom]:
            row += [""] * (right - len(row))
            row[left - 1 : right] = [text] * (right - left + 1)

    for place in _FORMULA_ALONE.findall(xml):
        fill(UNCALCULATED, *range_boundaries(place.decode()))
    for place in _MERGED.findall(xml):
        left, top, right, bottom = range_boundaries(place.decode())
        is_title = left == 1 < right
        if not is_title and top <= len(rows) and left <= len(rows[top - 1]):
            fill(rows[top - 1][left - 1], left, top, min(right, width), bottom)
    return rows


def _chosen_sheet(path: Path, sheets: list[Any], wanted: str | None) -> Any:
    if wanted is None:
        first, *others = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        if names := [sheet.title for sheet in others]:
            log.info(f"Reading the sheet {quoted(first.title)}. --sheet picks {listed(names)}.")
        return first
    known = {str(n): s for n, s in enumerate(sheets, 1)} | {folded(s.title): s for s in sheets}
    if folded(wanted) not in known:
        names = [sheet.title for sheet in sheets]
        raise ValueError(f"{path} has no sheet {quoted(wanted)}. Its sheets are {listed(names)}.")
    return known[folded(wanted)]
