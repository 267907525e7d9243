"""Fit on a Dask cluster of two one-thread worker processes, on this machine's loopback."""

import statistics
import time
from typing import Any

from sklearn.base import clone

from svm_benchmark.results import Figures
from svm_benchmark.timing import Timed, timed_once

N_WORKERS = 2
_WARM_UP_ROWS = 50_000  # enough for a fit to use the workers
_N_TRIPS = 30


def fit_on_loopback(model: Any, X: Any, y: Any) -> tuple[Timed, Figures]:
    """Time a warm fit, and count its work and traffic. The scheduler is in the client's process."""
    try:
        from distributed import Client, LocalCluster, get_task_stream
    except ImportError:
        raise ImportError("This case needs Dask: install the dask extra.") from None
    from joblib import parallel_config

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=N_WORKERS, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
        parallel_config(backend="dask"),
    ):

        def processor_seconds() -> tuple[float, float]:
            return time.process_time(), sum(client.run(time.process_time).values())

        clone(model).fit(X[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS])
        with get_task_stream(client) as stream:
            before = processor_seconds()
            fit = timed_once(lambda: model.fit(X, y))
            after = processor_seconds()
        trips = [
            timed_once(lambda: client.submit(abs, 0, pure=False).result()).seconds
            for _ in range(_N_TRIPS)
        ]

    def sizes(prefix: str) -> list[int]:
        return [task["nbytes"] for task in stream.data if task["key"].startswith(prefix)]

    here, there = after[0] - before[0], after[1] - before[1]
    return fit, {
        "client_share": here / (here + there),
        "cpu_seconds": here + there,
        "tasks": len(sizes("svm-task")),
        "held_mb": sum(sizes("svm-data")) / 2**20,
        "returned_mb": sum(sizes("svm-task")) / 2**20,
        "trip_ms": 1000 * statistics.median(trips),
    }
