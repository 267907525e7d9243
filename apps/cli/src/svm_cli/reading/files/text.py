"""The lines of a text file, and the limits on its size."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from svm_datasets.files import open_text

from svm_cli.options import Dialect

MAX_LINES = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_LINE_LENGTH = 2**24
# A file's format and layout are judged by this much of it, but by five lines at the least.
SAMPLE_LINES, _SAMPLE_CHARACTERS, _LEAST_SAMPLE_LINES = 1000, 2**18, 5
_ARCHIVES = (".zip", ".7z", ".rar", ".zst", ".tar", ".tgz")


def require_regular_file(path: Path) -> None:
    """Refuse a pipe, which cannot be read twice, and an archive."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file. Save the data to a file first.")
    if path.suffix.lower() in _ARCHIVES or path.stem.lower().endswith(".tar"):
        raise ValueError(f"Unpack {path} first. Only .gz, .bz2 and .xz are decompressed.")


def check_size(path: Path, n_lines: int, n_columns: int) -> None:
    """Refuse a table that is beyond a limit."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"{path} has {n_columns:,} columns, above the limit of {MAX_COLUMNS:,}.")
    if n_lines > MAX_LINES:
        raise ValueError(f"{path} is above the limit of {MAX_LINES:,} lines.")
    if n_lines * n_columns > MAX_CELLS:
        raise ValueError(f"{path} is above the limit of {MAX_CELLS:,} cells.")


@contextmanager
def _opened(path: Path, dialect: Dialect) -> Iterator[IO[str]]:
    require_regular_file(path)
    try:
        with open_text(path, dialect.encoding or "UTF-8") as file:
            yield file
    except UnicodeError as error:
        raise ValueError(f"{error}{_encoding_advice(dialect)}") from None


def _encoding_advice(dialect: Dialect) -> str:
    return "" if dialect.encoding else " Name its encoding, as in --encoding cp1252 or utf-16."


@contextmanager
def open_lines(path: Path, dialect: Dialect) -> Iterator[Iterator[str]]:
    """Yield the lines of a file, without a byte-order mark."""

    def checked(file: IO[str]) -> Iterator[str]:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), 1):
            if len(line) == MAX_LINE_LENGTH:
                problem = f"longer than {MAX_LINE_LENGTH:,} characters."
            elif "\0" in line:
                problem = f"a NUL byte, which is not text.{_encoding_advice(dialect)}"
            else:
                yield line.removeprefix("\ufeff")
                continue
            raise ValueError(f"{path}, row {number}: {problem}")

    with _opened(path, dialect) as file:
        yield checked(file)


def count_lines(path: Path, dialect: Dialect, n_columns: int = 1) -> int:
    """Count a file's lines, which is far quicker than parsing them, and refuse too many."""
    n_lines = 0
    with _opened(path, dialect) as file:
        while block := file.read(2**20):
            n_lines += block.count("\n")
            check_size(path, n_lines, n_columns)
    return n_lines


def first_lines(path: Path, dialect: Dialect) -> list[str]:
    """Return the lines by which a file's format and layout are judged."""
    sample: list[str] = []
    size = 0
    with open_lines(path, dialect) as lines:
        for line in islice(lines, SAMPLE_LINES):
            sample.append(line)
            size += len(line)
            if size > _SAMPLE_CHARACTERS and len(sample) > _LEAST_SAMPLE_LINES:
                break
    return sample
