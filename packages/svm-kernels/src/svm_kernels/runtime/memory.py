"""Refuse a request that cannot fit in memory, before anything is allocated."""

from functools import cache

_ALWAYS_FITS = 2**28


@cache
def _machine_bytes() -> int:
    import psutil

    return int(psutil.virtual_memory().total)


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    """Raise `MemoryError` if `what`, which needs `n_bytes`, is larger than the machine's memory."""
    if n_bytes > _ALWAYS_FITS and n_bytes > _machine_bytes():
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, and this machine has "
            f"{_machine_bytes() / 1e9:,.1f} GB. {way_out}"
        )
