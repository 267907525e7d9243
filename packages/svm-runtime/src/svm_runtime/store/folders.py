"""The folders that hold machine code: the `svm-precompiled` wheel's, and the user's own.

Both are laid out as `versions/CPU level/function-digest.gz`. A file's name fixes its content, so
any number of environments and processes can share a folder without locks. Nothing here raises: a
file that cannot be read or written only costs a compilation.
"""

import contextlib
import gzip
import importlib.util
import os
import re
import sys
import sysconfig
import time
import uuid
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import llvmlite
import numba
from platformdirs import user_cache_path

from svm_runtime.store.cpu import cpu_level

WHEEL_PACKAGE = "svm_precompiled"
MOST_BYTES = 100 * 2**20  # room for everything, under about ten sets of versions
_USE_RECORDED_EVERY = 3600  # seconds; marking a file on every use would be a write for each read
# An entry, or the draft of one. Any other file in the folder is somebody else's.
_OWN_FILE = re.compile(r"\w*-[0-9a-f]{32}\.gz|[0-9a-f]{32}\.tmp")

_missing_from_wheel: list[str] = []
_notices_given: set[str] = set()


@cache
def versions() -> str:
    """Name what must be the same for two environments to share machine code."""
    python = sysconfig.get_config_var("SOABI") or f"{sys.implementation.cache_tag}-{sys.platform}"
    return f"{python}-numba{numba.__version__}-llvmlite{llvmlite.__version__}"


@cache
def wheel_folder() -> Path | None:
    """Return the installed wheel's folder, if there is one."""
    package = importlib.util.find_spec(WHEEL_PACKAGE)
    return Path(package.origin).parent if package and package.origin else None


def user_folder() -> Path | None:
    """Return the user's folder, which need not exist yet, or None for a user without a home."""
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR, "wide-margin").absolute()
    try:
        folder = user_cache_path("wide-margin", appauthor=False)
    except RuntimeError:
        return None
    return folder if folder.is_absolute() else None


def place(name: str) -> Path:
    """Return where this process's entry of that name lies, within either folder."""
    return Path(versions(), cpu_level().name, name)


def read(name: str) -> Iterator[bytes]:
    """Yield the content of each undamaged copy of an entry, the wheel's first."""
    return (content for _, content in _sound_copies(name))


def find(name: str) -> Path | None:
    """Return the file of the first undamaged copy, if there is one."""
    return next((path for path, _ in _sound_copies(name)), None)


def _sound_copies(name: str) -> Iterator[tuple[Path, bytes]]:
    for folder in filter(None, (wheel_folder(), user_folder())):
        path = folder / place(name)
        try:
            status = path.stat()
            if folder != wheel_folder() and not _is_trusted(status):
                continue
            content = gzip.decompress(path.read_bytes())  # This checks the length and a CRC.
        except Exception:  # gzip raises three kinds.
            continue
        if folder != wheel_folder() and time.time() - status.st_mtime > _USE_RECORDED_EVERY:
            with contextlib.suppress(OSError):
                os.utime(path)
        yield path, content


def _is_trusted(status: os.stat_result) -> bool:
    """An entry is code, and a home such as /tmp is open to others. A named folder is trusted."""
    if numba.config.CACHE_DIR or not hasattr(os, "geteuid"):
        return True
    return status.st_uid in (os.geteuid(), 0)


def write(name: str, content: bytes) -> None:
    """Put an entry in the user's folder, whole or not at all, and keep the folder to its size."""
    _missing_from_wheel.append(name)
    if (folder := user_folder()) is None:
        return
    path = folder / place(name)
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    with contextlib.suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(gzip.compress(content, compresslevel=6, mtime=0))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        _drop_least_recently_used(folder)


def _drop_least_recently_used(folder: Path) -> None:
    files = []
    for path in folder.glob("*-numba*-llvmlite*/*/*"):
        if _OWN_FILE.fullmatch(path.name):
            with contextlib.suppress(OSError):  # Another process may be doing the same.
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


def wheel_notice() -> str | None:
    """Say why the installed wheel does not serve this process, the first time that is known."""
    if (wheel := wheel_folder()) is None:
        return None
    if not (wheel / versions()).is_dir():
        reason = f"is ignored: it was built for {_names(wheel.glob('*-numba*'))}, not {versions()}"
    elif not (wheel / versions() / cpu_level().name).is_dir():
        levels = _names((wheel / versions()).iterdir())
        reason = f"is ignored: it has code for {levels}, and this CPU is {cpu_level().name}"
    elif _missing_from_wheel:
        reason = (
            f"has no sound code for {_missing_from_wheel[0].partition('-')[0]}: it was built from "
            "another version of Wide Margin or under other Numba settings, or it is damaged"
        )
    else:
        return None
    if reason in _notices_given:
        return None
    _notices_given.add(reason)
    return f"svm-precompiled {reason}. Rebuild it: python -m svm_estimators.precompile --wheel DIR"


def _names(paths: Iterable[Path]) -> str:
    return " and ".join(sorted(path.name for path in paths))
