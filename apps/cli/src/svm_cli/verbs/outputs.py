"""Check the files that a command will write, before it does any work."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path


def prepare_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse to overwrite an input or to write one file twice, and create the folders."""
    taken = list(inputs)
    for path in taken:
        path.stat()  # A missing input is reported before any folder is made.
    for path in filter(None, outputs):
        for other in taken:
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise ValueError(f"Writing {path} would overwrite {other}. Choose another name.")
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "is a folder; name a file", str(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise PermissionError(errno.EACCES, "cannot be written", str(path))
        taken.append(path)
