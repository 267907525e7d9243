"""Write a file so that a failure leaves the old one as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def atomic_writer(path: str | os.PathLike[str], *, text: bool = False) -> Iterator[IO[Any]]:
    """Yield a file that takes the place of `path` when the block ends without an error.

    It takes bytes, or with `text` strings, which become UTF-8 with their line ends unchanged.
    A link is followed, an old file's permissions are kept, and a device or a pipe is written to.
    """
    path = Path(path)
    kind = "t" if text else "b"
    options: dict[str, Any] = {"encoding": "utf-8", "newline": ""} if text else {}
    if path.exists() and not path.is_file():
        with path.open(f"w{kind}", **options) as file:
            yield file
        return

    target = path.resolve()
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    try:
        with draft.open(f"x{kind}", **options) as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):  # Speak of the name that the user knows.
            raise type(error)(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)
