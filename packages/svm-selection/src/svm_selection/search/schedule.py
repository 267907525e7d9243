"""Split a search into pieces, run them, and gather their scores.

A *piece* is one kernel on up to five folds. It walks C upwards, each solution starting the next,
and its folds share their kernel values. Folds that preprocess their data have none to share, and
are a piece each; on wide data such a piece takes all the kernels, which share one matrix.

Pieces run on threads, or on a cluster under `joblib.parallel_config(backend="dask")`.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from svm_kernels import Kernel, gram_of
from svm_kernels.arrays import as_matrix
from svm_kernels.gram import DEFAULT_CACHE_BYTES
from svm_runtime import thread_count
from svm_runtime.cluster import map_tasks
from svm_solvers import StopReason
from svm_solvers.smo import Shape, room_for
from svm_solvers.smo.path import FOLDS_AT_ONCE

from svm_selection.grid import Grid
from svm_selection.search.pieces import GivenKernel, Job, Limits, Piece, PieceResult, Preprocess
from svm_selection.search.wide_data import SharedMatrix
from svm_selection.splits import Split
from svm_selection.tasks import Task


def search_grid(
    X: Any,
    task: Task,
    splits: Sequence[Split],
    Cs: Sequence[float],
    kernels: Sequence[Kernel],
    *,
    preprocess: Preprocess | None = None,
    tol: float = 1e-3,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    n_jobs: int | None = None,
    on_progress: Callable[[int], object] | None = None,
    max_time: float | None = None,
) -> Grid:
    """Score every C and kernel on every split.

    Parameters
    ----------
    task : a `Classification` or a `Regression`.
    preprocess : `preprocess(X, train)` learns from the training rows of X, and returns all of its
        rows as a matrix. With it, X can be anything, such as a data frame.
    cache_bytes : the memory for kernel values, for all of a machine's threads together.
    on_progress : called with the number of fits just finished.
    max_time : seconds after which to stop. The fits that are not finished by then score NaN.

    >>> from svm_selection import Classification, stratified_folds
    >>> X, y = np.arange(20.0)[:, None], np.repeat([0, 1, 0, 1], 5)
    >>> task, kernels = Classification(y, np.ones(20)), [Kernel(gamma=1e-4), Kernel(gamma=0.1)]
    >>> search_grid(X, task, stratified_folds(y), [10.0], kernels).best
    (0, 1)
    """
    limits = Limits(tol, cache_bytes, n_jobs, math.inf if max_time is None else max_time)
    return search_grids(X, [task], splits, Cs, kernels, limits, preprocess, on_progress)[0]


def search_grids(
    X: Any,
    tasks: Sequence[Task],
    splits: Sequence[Split],
    Cs: Sequence[float],
    kernels: Sequence[Kernel] | GivenKernel,
    limits: Limits,
    preprocess: Preprocess | None = None,
    on_progress: Callable[[int], object] | None = None,
) -> list[Grid]:
    """Return `search_grid` for each of several tasks that differ a little, as in a regression's ε.

    `kernels` may also be "precomputed" or a function. Such a kernel has no γ, and is linear in its
    own feature space, so the grids list it as the linear kernel.
    """
    deadline, costs = time.time() + limits.max_time, np.asarray(Cs, dtype=np.float64)
    given = None
    if isinstance(kernels, str) or callable(kernels):
        given, kernels = kernels, [Kernel("linear")]
    if costs.ndim != 1 or not (len(costs) and len(kernels) and len(splits)):
        raise ValueError("A search needs at least one C, one kernel and one split.")
    if not (np.isfinite(costs) & (costs > 0)).all():
        raise ValueError(f"Every C must be positive and finite, not {costs.tolist()}.")
    ascending, position = np.unique(costs, return_inverse=True)
    job = Job(
        X=X if preprocess or callable(given) else as_matrix(X),
        tasks=tasks,
        splits=splits,
        Cs=ascending,
        kernels=kernels,
        given=given,
        preprocess=preprocess,
        limits=limits,
        deadline=deadline,
        n_threads=thread_count(limits.n_jobs),
    )
    job.pieces = _plan(job)

    def report(_: int, result: PieceResult) -> None:
        if on_progress is not None:
            on_progress(result.scores[:, position].size)

    results = map_tasks(
        Job.run, job, job.pieces, job.n_threads, most_at_once=job.at_once, on_done=report
    )
    scores, seconds = np.empty((2, len(tasks), len(costs), len(kernels), len(splits)))
    for result, piece in zip(results, job.pieces, strict=True):
        j, k = np.ix_(piece.kernels, piece.splits)
        scores[..., j, k] = result.scores[:, position]
        seconds[..., j, k] = result.seconds / result.scores.size

    logs = [result.log for result in results]
    reasons = [reason for log in logs for reason in log.stop_reasons]
    reason = StopReason.MAX_TIME if StopReason.MAX_TIME in reasons else StopReason.overall(reasons)
    failure = next((log.failure for log in logs if log.failure), None)
    converged = reason == StopReason.CONVERGED
    return [
        Grid(costs, tuple(kernels), own_scores, own_seconds, converged, reason, failure)
        for own_scores, own_seconds in zip(scores, seconds, strict=True)
    ]


def _plan(job: Job) -> list[Piece]:
    """List the pieces, and tell the job what they share and how many can run at once."""
    kernels, folds, limits = job.kernels, list(range(len(job.splits))), job.limits
    step, n_threads = 1 if job.preprocess else FOLDS_AT_ONCE, job.n_threads
    groups = [folds[k : k + step] for k in range(0, len(folds), step)]
    # Large γ means many support vectors, so those pieces start first.
    order = sorted(range(len(kernels)), key=lambda j: -kernels[j].gamma)
    if limits.max_time < math.inf:  # The likeliest winners must be among those that finish.
        middle = (len(order) - 1) / 2
        order = [order[k] for k in sorted(range(len(order)), key=lambda k: abs(k - middle))]
    pieces = [Piece([j], group) for j in order for group in groups]

    X = job.rows_for(job.splits[0])
    room = 0 if job.given else SharedMatrix.room(X, kernels, limits.cache_bytes)
    job.is_wide = room > 0
    if job.is_wide and job.preprocess:
        pieces, room = [Piece(order, group) for group in groups], max(1, (room + 1) / 2)
    elif job.is_wide:
        job.shared = SharedMatrix.of(X, kernels, n_threads)
    elif job.given:  # Each piece of a function would have a cache of its own.
        room = 1 if callable(job.given) else math.inf
    else:
        n_fits, size = len(groups[0]) * len(job.Cs) * len(job.tasks), job.tasks[0].most_variables()
        shape = Shape.of(gram_of(kernels[0], X), size, n_fits, min(size, X.shape[0]))
        room = room_for(shape, limits.cache_bytes)
    job.at_once = int(min(n_threads, len(pieces), room))
    return pieces
