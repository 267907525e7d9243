"""Cross-validate a grid of C and kernels, sharing work between the fits.

A *piece* of the search is one kernel on up to five folds. It walks C upwards, each solution
starting the next, and its folds share their kernel values. Folds that preprocess their data have
none to share, and are a piece each.

Pieces go through joblib: on threads by default, and on a cluster under
`joblib.parallel_config(backend="dask")`.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from svm_kernels import Kernel, gram_of
from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix
from svm_kernels.runtime import thread_count
from svm_solvers import Stopping
from svm_solvers.smo import DEFAULT_CACHE_BYTES, ProgramBatch, Shape, room_for
from svm_solvers.smo.path import FOLDS_AT_ONCE, Paths, solve_paths

from svm_selection.grid import Grid
from svm_selection.splits import Split
from svm_selection.tasks import Fold, Task

Preprocess = Callable[[Any, Indices], Matrix]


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
) -> Grid:
    """Score every C and kernel on every split.

    Parameters
    ----------
    task : a `Classification` or a `Regression`.
    preprocess : `preprocess(X, train)` learns from the training rows of X, and returns all of its
        rows as a matrix. With it, X can be anything, such as a data frame.
    cache_bytes : the memory for kernel values, for all of a machine's threads together.
    on_progress : called with the number of fits just finished.

    >>> from svm_selection import Classification, stratified_folds
    >>> X, y = np.arange(20.0)[:, None], np.repeat([0, 1, 0, 1], 5)
    >>> task, kernels = Classification(y, np.ones(20)), [Kernel(gamma=1e-4), Kernel(gamma=0.1)]
    >>> search_grid(X, task, stratified_folds(y), [10.0], kernels).best
    (0, 1)
    """
    costs = np.asarray(Cs, dtype=np.float64)
    if costs.ndim != 1 or not (len(costs) and len(kernels) and len(splits)):
        raise ValueError("A search needs at least one C, one kernel and one split.")
    if not (np.isfinite(costs) & (costs > 0)).all():
        raise ValueError(f"Every C must be positive and finite, not {costs.tolist()}.")
    ascending, position = np.unique(costs, return_inverse=True)
    X = X if preprocess else as_matrix(X)

    folds, n_threads = list(range(len(splits))), thread_count(n_jobs)
    step = 1 if preprocess else FOLDS_AT_ONCE
    groups = [folds[k : k + step] for k in range(0, len(folds), step)]
    # Large γ means many support vectors, so those pieces start first.
    order = sorted(range(len(kernels)), key=lambda j: -kernels[j].gamma)
    pieces = [(j, group) for j in order for group in groups]
    shape = Shape.of(
        gram_of(kernels[0], preprocess(X, splits[0].train) if preprocess else X),
        task.most_variables(),
        len(groups[0]) * len(ascending),
    )
    at_once = int(min(n_threads, len(pieces), room_for(shape, cache_bytes)))

    # An incomplete last wave of pieces has the idle threads too.
    last_wave = len(pieces) % at_once
    threads = [n_threads // at_once] * (len(pieces) - last_wave) + [n_threads] * last_wave

    job = _Job(X, task, splits, ascending, preprocess, tol, cache_bytes, at_once)
    scores, seconds = np.empty((2, len(costs), len(kernels), len(splits)))
    converged = True
    parallel = Parallel(at_once, prefer="threads", return_as="generator", batch_size=1)
    try:
        results = parallel(
            delayed(job.run)(kernels[j], group, count)
            for (j, group), count in zip(pieces, threads, strict=True)
        )
        for result, (j, group) in zip(results, pieces, strict=True):
            scores[:, j, group] = result.scores[position]
            seconds[:, j, group] = result.seconds / result.scores.size
            converged &= result.converged
            if on_progress is not None:
                on_progress(len(costs) * len(group))
    finally:
        job.abandoned = True
    return Grid(costs, tuple(kernels), scores, seconds, converged)


class _PieceResult(NamedTuple):
    scores: Floats
    seconds: float
    converged: bool


@dataclass
class _Job:
    """What every piece needs.

    It travels inside each piece. Arrays passed as arguments would be parked on one Dask worker
    instead, and be lost if that worker died.
    """

    X: Any
    task: Task
    splits: Sequence[Split]
    Cs: Floats
    preprocess: Preprocess | None
    tol: float
    cache_bytes: float
    at_once: int
    abandoned: bool = False  # Stops pieces on this process's threads after Ctrl-C or an error.

    def run(self, kernel: Kernel, group: list[int], n_threads: int) -> _PieceResult:
        began, outcomes = time.perf_counter(), []
        splits = [self.splits[k] for k in group]
        X = as_matrix(self.preprocess(self.X, splits[0].train)) if self.preprocess else self.X
        gram = gram_of(kernel, X, n_threads)
        stopping = Stopping(self.tol, on_progress=self._check_wanted)

        def solve(batch: ProgramBatch, shares: Floats) -> Paths:
            self._check_wanted()
            Cs, cache = self.Cs.tolist(), self.cache_bytes
            paths = solve_paths(gram, batch, shares, Cs, stopping, cache, sharers=self.at_once)
            outcomes.append(paths.stop_reason == "converged")
            return paths

        folds = [Fold(X, split, kernel, self.Cs, n_threads) for split in splits]
        scores = np.array(self.task.scores(folds, solve)).T
        return _PieceResult(scores, time.perf_counter() - began, all(outcomes))

    def _check_wanted(self, *_: float) -> None:
        if self.abandoned:
            raise CancelledError
