"""Refuse a request that cannot fit in memory, before anything is allocated."""

import contextlib
import math
from functools import cache
from pathlib import Path

from svm_runtime.forks import no_fork

_ALWAYS_FITS = 2**26  # Importing the libraries has taken more.


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    """Raise `MemoryError` if `what`, which needs `n_bytes`, is more than this process may have."""
    if n_bytes > _ALWAYS_FITS:
        limit, holder = _memory_limit()
        if n_bytes > limit:
            raise MemoryError(
                f"{what} needs {n_bytes / 1e9:,.1f} GB, and this {holder} has "
                f"{limit / 1e9:,.1f} GB. {way_out}"
            )


@cache
def _memory_limit() -> tuple[float, str]:
    with no_fork:
        import psutil

    machine, container = psutil.virtual_memory().total, _container_bytes(Path("/"))
    return (container, "container") if container < machine else (machine, "machine")


def _container_bytes(root: Path) -> float:
    """Return the lowest limit of this process's control group and of those above it."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:  # Only Linux has control groups.
        return math.inf
    limit = math.inf
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        # Version 1 has a tree for each controller, and version 2 has one for all.
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in own, *own.parents:  # A container sees its own group as the top.
            with contextlib.suppress(OSError, ValueError):  # The file may say "max".
                text = (root / "sys/fs/cgroup" / controllers / folder / file).read_text()
                limit = min(limit, int(text))
    return limit
