"""Write a file so that a failure leaves the old one as it was."""

import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

# Linux lists a process's open files in /proc, and links /dev/fd to that. Others have only /dev/fd.
_DESCRIPTOR = re.compile(r"(/dev|/proc/(?P<process>\d+)(/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_LINKS = 40  # as in Linux, so that a loop of links ends


@contextmanager
def atomic_writer(path: str | os.PathLike[str], *, text: bool = False) -> Iterator[IO[Any]]:
    """Yield a file that takes the place of `path` when the block ends without an error.

    It takes bytes, or with `text` strings, which become UTF-8 with their line ends unchanged.
    A link is followed, and an old file's permissions are kept. A device, a pipe or an open
    descriptor such as /dev/stdout is not replaced: the content follows what it already has.
    """
    path = Path(path)
    descriptor = _descriptor_behind(path)
    is_stream = descriptor or (path.exists() and not path.is_file())
    with _appending(path, descriptor) if is_stream else _replacing(path) as file:
        if text:
            wrapper = io.TextIOWrapper(file, encoding="utf-8", newline="")
            yield wrapper
            wrapper.detach()  # This flushes it, and leaves the file open.
        else:
            yield file


def _descriptor_behind(path: Path) -> re.Match[str] | None:
    """Follow links one by one, because `resolve` would go on to the descriptor's file."""
    for _ in range(_MOST_LINKS):
        path = path.parent.resolve() / path.name
        descriptor = _DESCRIPTOR.fullmatch(path.as_posix())
        if descriptor or not path.is_symlink():
            return descriptor
        path = path.parent / path.readlink()
    return None


@contextmanager
def _appending(path: Path, descriptor: re.Match[str] | None) -> Iterator[IO[bytes]]:
    content = io.BytesIO()  # A stream cannot seek, as the writer of an archive does.
    yield content
    for stream in filter(None, (sys.stdout, sys.stderr)):  # What was printed earlier comes first.
        stream.flush()
    # Opened afresh, our own file would have a second position, and later output would overwrite.
    is_ours = descriptor and descriptor["process"] in (None, Path("/proc/self").resolve().name)
    try:
        target = os.dup(int(descriptor["number"])) if descriptor and is_ours else path
        with open(target, "ab") as file:  # noqa: PTH123
            file.write(content.getvalue())
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    target = path.resolve()
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # A rename alone would replace a write-protected file.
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
