"""Open a text file, which is decompressed if its name says so."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

_COMPRESSIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
    ".xz": ("xz", lzma.open),
}


def uncompressed(path: Path) -> Path:
    """Return the name that a file had before it was compressed.

    >>> uncompressed(Path("rows.csv.xz")).name
    'rows.csv'
    """
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


@contextmanager
def open_text(path: Path, encoding: str | None, advice: str = "") -> Iterator[IO[str]]:
    """Yield the file, with every line end as a line feed. With no encoding named, it is UTF-8.

    Raises
    ------
    UnicodeError : if the file is not in this encoding; with the `advice` if none was named.
    ValueError : if it is not compressed as its name says, or is cut short.
    """
    compression, opener = _COMPRESSIONS.get(path.suffix.lower(), ("", open))
    try:
        with opener(path, "rt", encoding=encoding or "UTF-8") as file:
            yield file
    except UnicodeError:
        problem = f"{encoding} text." if encoding else f"UTF-8 text.{advice}"
        raise UnicodeError(f"{path} is not {problem}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if not compression or getattr(error, "errno", None):  # That is the system's complaint.
            raise
        raise ValueError(f"{path} is not a whole {compression} file: {error}.") from None
