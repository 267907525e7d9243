"""Fit in a new process, where peak memory and compile time can be seen."""

import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from svm_benchmark.hardware import linux_field
from svm_benchmark.timing import Timed, timed, timed_once


@dataclass(frozen=True)
class FreshFit:
    """A timed fit, and on Linux its peak resident memory above what was resident before it."""

    fit: Timed
    megabytes: float | None


def fit_in_fresh_process(
    model: Any, X: Any, y: Any, *, warm_up: tuple[Any, Any] | None, numba_cache: str | None = None
) -> FreshFit:
    """Fit after a warm-up on other rows or, with None, as the first thing after the imports."""
    environment = dict(os.environ, **({"NUMBA_CACHE_DIR": numba_cache} if numba_cache else {}))
    with TemporaryDirectory() as folder:
        path = Path(folder) / "fit.pickle"
        path.write_bytes(pickle.dumps((model, X, y, warm_up), protocol=5))
        program = f"import sys; from {__name__} import _serve; _serve(sys.argv[1])"
        subprocess.run([sys.executable, "-c", program, path], env=environment, check=True)
        result: FreshFit = pickle.loads(path.read_bytes())
    return result


def _serve(path: str) -> None:
    with Path(path).open("rb") as file:
        model, X, y, warm_up = pickle.load(file)
    if warm_up is not None:
        model.fit(X=warm_up[0], y=warm_up[1])
    before = _megabytes("VmRSS")
    fit = (timed_once if warm_up is None else timed)(lambda: model.fit(X, y))
    peak = _megabytes("VmHWM")
    growth = None if peak is None or before is None else peak - before
    Path(path).write_bytes(pickle.dumps(FreshFit(fit, growth)))


def _megabytes(field: str) -> float | None:
    kilobytes = linux_field("/proc/self/status", field)
    return None if kilobytes is None else int(kilobytes.split()[0]) / 1024
