"""Run many independent tasks over shared data, on threads or on a cluster."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from svm_runtime import map_in_threads
from svm_runtime.cluster.connection import cluster_for

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


def map_tasks(
    function: Callable[[Shared, Item, int], Result],
    shared: Shared,
    items: Sequence[Item],
    n_threads: int,
    *,
    most_at_once: float = math.inf,
    work: float = math.inf,
    on_done: Callable[[int, Result], object] = lambda *_: None,
) -> list[Result]:
    """Return `function(shared, item, threads)` for each item, where it may use that many threads.

    Items start in their order, so put the costliest first. After Ctrl-C or an error no more start,
    and the running ones end at their next `checkpoint`.

    Parameters
    ----------
    shared : goes to each worker once. The function and the item go with each task.
    n_threads, most_at_once : this process's threads, and how many tasks it has memory for. A
        cluster runs one task on each of its threads.
    work : that of all items together. If it is not `is_worth_a_cluster`, they run here.
    on_done : called in this process with each item's position and result, one call at a time.

    >>> map_tasks(lambda text, count, _: text * count, "ab", [2, 1], n_threads=2)
    ['abab', 'ab']
    """
    if len(items) and (cluster := cluster_for(work)):
        with cluster:
            share = max(1, sum(cluster.workers().values()) // len(items))
            tasks = (partial(_run_on_worker, function, item, share) for item in items)
            return cluster.map(tasks, cluster.hold(shared), on_done)

    at_once = max(1, int(min(n_threads, most_at_once, len(items))))
    in_full_waves, reporting = len(items) - len(items) % at_once, threading.Lock()

    def run(index: int) -> Result:
        # An incomplete last wave has the idle threads too.
        threads = n_threads // at_once if index < in_full_waves else n_threads
        result = function(shared, items[index], threads)
        with reporting:
            on_done(index, result)
        return result

    return map_in_threads(run, range(len(items)), at_once)


def _run_on_worker(
    function: Callable[[Shared, Item, int], Result],
    item: Item,
    most_threads: int,
    shared: Shared,
    n_threads: int,
) -> Result:
    return function(shared, item, min(most_threads, n_threads))
