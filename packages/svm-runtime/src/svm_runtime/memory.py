"""Refuse a request that cannot fit in memory, before anything is allocated."""

from functools import cache

from svm_runtime.control_groups import allowed_bytes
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

    machine, container = psutil.virtual_memory().total, allowed_bytes()
    return (container, "container") if container < machine else (machine, "machine")
