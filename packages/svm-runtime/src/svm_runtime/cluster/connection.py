"""One job's use of a Dask client: its workers, the data that it leaves on them, and its tasks."""

import asyncio
import concurrent.futures
import math
import sys
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any, Self, TypeAlias, TypeVar

from svm_runtime.cluster.versions import Versions, first_difference, version_probe
from svm_runtime.forks import cached_property
from svm_runtime.threads import cancelled_when, checkpoint

Future: TypeAlias = Any  # Dask's
_Fetch: TypeAlias = concurrent.futures.Future[list[tuple[str, Any]]]  # addresses and results
Workers: TypeAlias = dict[str, int]  # the number of threads at each address
Result = TypeVar("Result")

_WORTH_A_CLUSTER = 1e11  # A fit or a prediction of this size takes one core a second or more.
_SECONDS_BETWEEN_CHECKPOINTS = 0.2
# Every message costs each side about a millisecond, so the list of workers is kept this long.
_SECONDS_BETWEEN_COUNTS = 1.0
# Tasks in waiting hide the time of a message, and make an adaptive cluster grow.
_TASKS_PER_THREAD = 4
_submitting = threading.Lock()  # Dask's configuration belongs to the whole process.


class ClusterError(OSError):
    """The cluster has no workers, has one with other code, or cannot be reached."""


def is_worth_a_cluster(work: float) -> bool:
    """Whether a job gains. Its work is rows × columns × the cost of a kernel value."""
    return work >= _WORTH_A_CLUSTER


def cluster_for(work: float) -> "Cluster | None":
    """Return the cluster of joblib's active backend, if that is Dask and this much work gains.

    Inside a Dask task there is none. A task that waited for other tasks could wait for ever.
    """
    if not is_worth_a_cluster(work) or "distributed" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend()
    if not hasattr(backend, "wait_for_workers_timeout") or _is_in_a_task():
        return None
    return Cluster(backend.client, backend.wait_for_workers_timeout or 0)


def _is_in_a_task() -> bool:
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


class Cluster:
    """A context manager, at whose end all that was submitted is dropped or stopped.

    Parameters
    ----------
    client : a `distributed.Client`.
    patience : the seconds to wait while there is no worker.
    """

    def __init__(self, client: Any, patience: float) -> None:
        self._client, self._patience = client, patience
        self._workers: Workers = {}
        self._counted_at = -math.inf
        self._futures: set[Future] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release(list(self._futures))

    @cached_property
    def _versions(self) -> Versions:
        return version_probe()()

    def workers(self) -> Workers:
        """Return the workers, once there is one, after checking the code of any new ones."""
        if time.monotonic() > self._counted_at + _SECONDS_BETWEEN_COUNTS:
            self._count_workers()
        return self._workers

    def _count_workers(self) -> None:
        try:
            workers = dict(self._client.nthreads()) or self._wait_for_workers()
            new = sorted(workers.keys() - self._workers.keys())
            probe = partial(self._client.run, version_probe(), workers=new, on_error="ignore")
            answers = probe() if new else {}
        except (OSError, AttributeError) as error:  # A closed client has no `scheduler`.
            raise ClusterError("The connection to the Dask scheduler was lost.") from error
        if not workers:
            raise ClusterError(
                f"The Dask cluster has had no workers for {self._patience:g} seconds. Start some, "
                "or allow longer with parallel_config's wait_for_workers_timeout."
            )
        for address, versions in answers.items():
            if difference := first_difference(self._versions, versions):
                raise ClusterError(
                    f"The Dask worker at {address} {difference}. "
                    "Install the same version on every machine, and restart the workers."
                )
        self._workers, self._counted_at = workers, time.monotonic()

    def _wait_for_workers(self) -> Workers:
        given_up = time.monotonic() + self._patience
        errand = self.hold(None)  # An adaptive cluster starts a worker only for a waiting task.
        try:
            while not (workers := dict(self._client.nthreads())) and time.monotonic() < given_up:
                checkpoint()
                time.sleep(_SECONDS_BETWEEN_CHECKPOINTS)
        finally:
            self.release([errand])
        return workers

    def hold(self, value: object, worker: str | None = None) -> Future:
        """Put a value on a worker. It is a task's result, so Dask restores it if that one dies."""
        return self._submit("data", worker, partial(_unchanged, value))

    def submit(self, task: Callable[..., object], held: Sequence[Future], worker: str) -> Future:
        """Start `task(*held, n_threads=...)`, on this worker unless Dask knows better."""
        return self._submit("task", worker, partial(_run_while_wanted, task), *held)

    def _submit(self, name: str, worker: str | None, *call: Any) -> Future:
        import dask

        # Dask advises scattering large data instead, but what is scattered dies with its worker.
        no_warning = {"distributed.admin.large-graph-warning-threshold": sys.maxsize}
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with _submitting, dask.config.set(no_warning):
            future = self._client.submit(*call, key=f"svm-{name}-{uuid.uuid4().hex}", **place)
            self._futures.add(future)
        return future

    def release(self, futures: Iterable[Future]) -> None:
        """Let Dask forget these values, and stop these tasks."""
        for future in futures:
            self._futures.discard(future)
            future.release()

    def results(self, futures: Sequence[Future]) -> list[Any]:
        """Fetch these tasks' results in one message, and release the tasks."""
        _, results = self._wait_for_one([self._start_fetch(futures)])
        self.release(futures)
        return results

    def map(
        self,
        tasks: Iterable[Callable[..., Result]],
        common: Future,
        on_done: Callable[[int, Result], object] = lambda *_: None,
    ) -> list[Result]:
        """Return `task(common, n_threads=...)` for each task, with its worker's number of threads.

        Tasks are taken in their order, and only as the workers have room for them. `on_done` is
        given each one's position and result as it ends.
        """
        waiting = enumerate(tasks)
        under_way: dict[_Fetch, tuple[int, str, Future]] = {}
        results: dict[int, Result] = {}
        while True:
            workers = self.workers()
            loads = Counter(worker for _, worker, _ in under_way.values())
            room = _TASKS_PER_THREAD * sum(workers.values()) - len(under_way)
            for index, task in islice(waiting, max(0, room)):
                worker = min(workers, key=lambda address: loads[address] / workers[address])
                loads[worker] += 1
                future = self.submit(task, [common], worker)
                under_way[self._start_fetch([future])] = index, worker, future
            if not under_way:
                return [results[index] for index in range(len(results))]
            fetch, [result] = self._wait_for_one(list(under_way))
            index, _, future = under_way.pop(fetch)
            self.release([future])
            results[index] = result
            on_done(index, result)

    def _start_fetch(self, futures: Sequence[Future]) -> _Fetch:
        """Fetch in the background, until the results have come or the tasks are released."""

        async def gather() -> Any:
            try:
                return await self._client.gather(list(futures), asynchronous=True)
            except concurrent.futures.CancelledError as error:
                raise ClusterError(f"Dask has cancelled a task: {error}") from None

        return asyncio.run_coroutine_threadsafe(gather(), self._client.loop.asyncio_loop)

    def _wait_for_one(self, fetches: list[_Fetch]) -> tuple[_Fetch, list[Any]]:
        """Return the first fetch to end, and its results. Meanwhile, watch for reasons to stop."""
        done: set[_Fetch] = set()
        while not done:
            done, _ = concurrent.futures.wait(
                fetches, _SECONDS_BETWEEN_CHECKPOINTS, concurrent.futures.FIRST_COMPLETED
            )
            checkpoint()
            known = self.workers()
        fetch = done.pop()
        # A worker that has just joined may have run a task, with other code.
        if fetch.exception() or any(address not in known for address, _ in fetch.result()):
            self._count_workers()
        return fetch, [result for _, result in fetch.result()]


def _unchanged(value: Result) -> Result:
    return value


def _run_while_wanted(task: Callable[..., Result], *held: object) -> tuple[str, Result]:
    """Return the worker's address and the result.

    Dask only marks a running task as cancelled. Its next `checkpoint` then ends it.
    """
    from distributed import get_worker

    worker = get_worker()
    own = worker.state.tasks[worker.get_current_task()]
    with cancelled_when(lambda: own.state == "cancelled"):
        return worker.address, task(*held, n_threads=worker.state.nthreads)
