"""How many threads and how much memory this process may use."""

import math
import multiprocessing
import os
import sys
from functools import cache
from numbers import Integral

import joblib

from svm_runtime.control_groups import allowed_bytes, allowed_cores
from svm_runtime.forks import no_fork

_SHARE = "OMP_NUM_THREADS"
_SET_BY_DASK_TOO = "MALLOC_TRIM_THRESHOLD_"
_ALWAYS_FITS = 2**26  # bytes; importing the libraries has taken more.


def usable_cores() -> int:
    """Count the cores that this process may use.

    That is the least of its CPU affinity, its container's quota, and `OMP_NUM_THREADS`, which
    joblib and Dask set in their worker processes to each one's share.
    """
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    cores = _cpu_count(affinity, os.environ.get("LOKY_MAX_CPU_COUNT"))
    share = _share_before_dask() if _has_started_dask_workers() else os.environ.get(_SHARE, "")
    has_share = share.isdecimal() and int(share) > 0
    return min(cores, int(share)) if has_share else cores


def thread_count(n_jobs: int | None) -> int:
    """Turn `n_jobs` into a number of threads: None and −1 mean all cores, −2 all but one."""
    if n_jobs is None:
        return usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, usable_cores() + 1 + int(n_jobs))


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


@cache
def _cpu_count(affinity: int, loky_limit: str | None) -> int:
    """Reading files is slow, so this is kept for as long as joblib's other inputs stay the same."""
    return math.ceil(min(int(joblib.cpu_count()), allowed_cores()))  # joblib sees one group only.


def _has_started_dask_workers() -> bool:
    """Dask sets its workers' variables in the process that starts them, and never restores them."""
    return (
        "distributed.nanny" in sys.modules
        and _SET_BY_DASK_TOO in os.environ
        and not multiprocessing.current_process().name.startswith("Dask Worker")
    )


_share_at_import = None if _has_started_dask_workers() else os.environ.get(_SHARE, "")


@cache
def _share_before_dask() -> str:
    if _share_at_import is not None:
        return _share_at_import
    with no_fork:
        import psutil

        return str(psutil.Process().environ().get(_SHARE, ""))  # as the process was started
