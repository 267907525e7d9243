"""Solve many programs over one kernel matrix, side by side on threads or on a cluster."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from svm_kernels import Gram
from svm_kernels.gram import ShardedGram, on_current_cluster
from svm_runtime import map_in_threads
from svm_runtime.cluster import is_worth_a_cluster, map_tasks

from svm_solvers.stopping import GapProgress, Stopping

_WORTH_A_THREAD = 150  # rows; smaller problems are mostly Python, and only queue for the GIL
# From this many problems for each worker, whole ones keep a cluster busier than shared products.
_WHOLE_PER_WORKER = 2
_FEW_THREADS = 4

Result = TypeVar("Result")
# It must hold only its own problem, and change nothing else: it may run on another machine.
Solver = Callable[[Gram, Stopping], Result]


def solve_each(
    solver_of: Callable[[int], Solver[Result]],
    gram: Gram,
    sizes: Sequence[int],
    stopping: Stopping,
    *,
    most_at_once: float = math.inf,
    advance: Callable[[float], object] = lambda _: None,
    follows_gap: bool = False,
) -> list[Result]:
    """Return `solver_of(i)(gram, stopping)` for each problem i, which has `sizes[i]` variables.

    On a cluster, a few large problems are solved here, and only their products go to the workers.
    Many problems, or smaller ones, go there whole.

    Parameters
    ----------
    most_at_once : how many problems this process has memory for.
    advance : called with the progress just made, counted in problems.
    follows_gap : whether the fall of a problem's gap shows its progress.
    """

    def solve_here(gram: Gram, index: int) -> Result:
        progress = GapProgress(advance, stopping.tol)
        shows_gap = follows_gap and stopping.on_progress is None  # A caller's own comes first.
        limits = replace(stopping, on_progress=progress) if shows_gap else stopping
        result = solver_of(index)(gram, limits)
        progress(0.0)
        return result

    with on_current_cluster(gram) as gram:
        if not isinstance(gram, ShardedGram):
            return map_over_gram(solve_here, gram, sizes, most_at_once)
        # A cluster that cannot be used says so here, before any work is done.
        are_few = len(sizes) < _WHOLE_PER_WORKER * len(gram.cluster.workers())
        are_large = is_worth_a_cluster(max(sizes, default=0) ** 2 * gram.value_cost)
        if len(sizes) <= 1 or (are_few and are_large):
            return map_over_gram(solve_here, gram, sizes, most_at_once)

        # Machines share no monotonic clock, and a task may wait for its turn.
        ends_at = time.time() + stopping.seconds_left
        solve = partial(_solve_on_worker, stopping.tol, stopping.max_iter, ends_at)
        order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
        solvers = [solver_of(index) for index in order]
        results = map_tasks(solve, gram.inner, solvers, 1, on_done=lambda *_: advance(1.0))
        by_index = dict(zip(order, results, strict=True))
        return [by_index[index] for index in range(len(sizes))]


def _solve_on_worker(
    tol: float,
    max_iter: int | None,
    ends_at: float,
    gram: Gram,
    solver: Solver[Result],
    threads: int,
) -> Result:
    stopping = Stopping(tol, max_iter, time.monotonic() + ends_at - time.time())
    return solver(gram.with_threads(threads), stopping)


def map_over_gram(
    function: Callable[[Gram, int], Result],
    gram: Gram,
    sizes: Sequence[int],
    most_at_once: float = math.inf,
) -> list[Result]:
    """Call `function(gram, i)` for each of several problems, where problem i has `sizes[i]` rows.

    Problems run one per thread, largest first.
    """
    at_once = int(min(gram.n_threads, most_at_once))
    if sum(sizes) < _WORTH_A_THREAD * len(sizes):
        at_once = 1
    # Equal problems finish in waves. On few threads, those left over do better to run in turn.
    are_equal = len(set(sizes)) == 1
    n_left_over = len(sizes) % at_once if are_equal and at_once <= _FEW_THREADS else 0
    n_together = len(sizes) - n_left_over
    indices = range(n_together)
    results = map_in_threads(
        lambda index: function(gram, index), indices, at_once, sizes.__getitem__
    )
    return results + [function(gram, index) for index in range(n_together, len(sizes))]
