"""Fit on a Dask cluster of two one-thread worker processes, on this machine's loopback."""

import statistics
import time

import numpy as np
from joblib import parallel_config

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import OURS, TWO_THREADS
from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.results import Measurements, gathered
from svm_benchmark.timing import timed_once, values_of

_N_WORKERS, _N_TRIPS = 2, 30
_WARM_UP_ROWS = 50_000  # enough for a fit to use the workers


def cluster(bench: Bench, case: Case) -> Measurements:
    """Time a warm fit, and count its work and traffic. The scheduler is in the client's process."""
    try:
        from distributed import Client, LocalCluster, get_task_stream
    except ImportError:
        raise ImportError("This case needs Dask: install the dask extra.") from None

    data, case = bench.data(case), case.having(n_jobs=_N_WORKERS)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=_N_WORKERS, threads_per_worker=1, **loopback) as workers,
        Client(workers) as client,
        parallel_config(backend="dask"),
    ):

        def processor_seconds() -> list[float]:
            return [time.process_time(), sum(client.run(time.process_time).values())]

        case.fit_call(OURS, data.rows(slice(_WARM_UP_ROWS)))()
        with get_task_stream(client) as stream:
            before = processor_seconds()
            fit = timed_once(case.fit_call(OURS, data))
            here, there = np.subtract(processor_seconds(), before)
        trips = [
            timed_once(lambda: client.submit(abs, 0, pure=False).result()).seconds
            for _ in range(_N_TRIPS)
        ]

    def sizes(prefix: str) -> list[int]:
        return [task["nbytes"] for task in stream.data if task["key"].startswith(prefix)]

    fits = {OURS: fit, TWO_THREADS: bench.time_fits(case)[OURS]}
    figures = {
        "client_share": here / (here + there),
        "cpu_seconds": here + there,
        "tasks": len(sizes("svm-task")),
        "held_mb": sum(sizes("svm-data")) / 2**20,
        "returned_mb": sum(sizes("svm-task")) / 2**20,
        "trip_ms": 1000 * statistics.median(trips),
        "same_bits": all(
            np.array_equal(getattr(fit.value, name), getattr(fits[TWO_THREADS].value, name))
            for name in ("support_", "dual_coef_", "intercept_")
        ),
    }
    return gathered(fits, prove_kernel_fits(values_of(fits), data.X, data.y), {OURS: figures})
