"""The values of an Excel sheet, as someone who looks at it sees them."""

import math
import re
from contextlib import closing
from pathlib import Path
from typing import Any

from svm_cli.messages import listed, log, quoted
from svm_cli.reading.cells import folded
from svm_cli.reading.files.text import check_size

MAX_WORKBOOK_BYTES = 2**31  # once it is unzipped
UNCALCULATED = "(a formula that was never calculated)"
# openpyxl shows these two only if it may keep an object for every cell, the empty ones included.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA_ALONE = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def sheet_values(path: Path, wanted: str | None) -> list[list[Any]]:
    """Return each row up to its last value, with NaN for gaps."""
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import coordinate_to_tuple, range_boundaries

    reader = ExcelReader(path, read_only=True, data_only=True)
    with closing(reader.archive) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise ValueError(f"{path} is above the limit of {MAX_WORKBOOK_BYTES:,} bytes unzipped.")
        reader.read()
        sheet = _chosen_sheet(path, reader.wb.worksheets, wanted)
        members = {each.name: link.target for each, link in reader.parser.find_sheets()}
        xml = archive.read(members[sheet.title])
        sheet.reset_dimensions()  # What a sheet declares includes cells that are only formatted.
        rows: list[list[Any]] = []
        width = 0
        for number, row in enumerate(sheet.iter_rows(values_only=True)):
            if filled := [j for j, value in enumerate(row) if value not in (None, "")]:
                check_size(path, number + 1, width := max(width, filled[-1] + 1))
                rows += [[] for _ in range(number - len(rows))]
                rows.append([math.nan if v in (None, "") else v for v in row[: filled[-1] + 1]])

    def fill(top: int, left: int, bottom: int, right: int, value: Any) -> None:
        for row in rows[top - 1 : bottom]:
            row += [math.nan] * (right - len(row))
            row[left - 1 : right] = [value] * (right - left + 1)

    for place in _FORMULA_ALONE.findall(xml):
        top, left = coordinate_to_tuple(place.decode())
        fill(top, left, top, left, UNCALCULATED)
    for place in _MERGED.findall(xml):
        left, top, right, bottom = range_boundaries(place.decode())
        is_title = left == 1 < right
        if not is_title and top <= len(rows) and left <= len(rows[top - 1]):
            fill(top, left, bottom, min(right, width), rows[top - 1][left - 1])
    return rows


def _chosen_sheet(path: Path, sheets: list[Any], wanted: str | None) -> Any:
    names = [sheet.title for sheet in sheets]
    if wanted is None:
        first, *others = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        if others := [sheet.title for sheet in others]:
            log.info(f"Reading the sheet {quoted(first.title)}. --sheet picks {listed(others)}.")
        return first
    known = {str(n): s for n, s in enumerate(sheets, 1)} | {folded(s.title): s for s in sheets}
    if folded(wanted) not in known:
        raise ValueError(f"{path} has no sheet {quoted(wanted)}. Its sheets are {listed(names)}.")
    return known[folded(wanted)]
