"""One piece of a search: the fits that share kernel values and start from each other."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from svm_kernels import Kernel, gram_of
from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix
from svm_kernels.gram import DEFAULT_CACHE_BYTES
from svm_solvers import Stopping, StopReason
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import Paths, PathSeries

from svm_selection.search.wide_data import SharedMatrix
from svm_selection.splits import Split
from svm_selection.tasks import FitLog, Fold, Task

Preprocess = Callable[[Any, Indices], Matrix]
GivenKernel = Literal["precomputed"] | Callable[[Any, Any], Matrix]


class Limits(NamedTuple):
    """A search's tolerance, its memory for kernel values, its threads and its time in seconds."""

    tol: float = 1e-3
    cache_bytes: float = DEFAULT_CACHE_BYTES
    n_jobs: int | None = None
    max_time: float = math.inf


class Piece(NamedTuple):
    """The positions of some kernels and of some splits."""

    kernels: list[int]
    splits: list[int]


class PieceResult(NamedTuple):
    """`scores` is indexed by task, C, kernel and split."""

    scores: Floats
    seconds: float
    log: FitLog


@dataclass(kw_only=True)
class Job:
    """What every piece needs.

    It travels inside each piece. Arrays passed as arguments would be parked on one Dask worker
    instead, and be lost if that worker died.
    """

    X: Any
    tasks: Sequence[Task]
    splits: Sequence[Split]
    Cs: Floats
    kernels: Sequence[Kernel]
    given: GivenKernel | None
    preprocess: Preprocess | None
    limits: Limits
    deadline: float  # by the wall clock, the only one that machines share
    is_wide: bool = False
    shared: SharedMatrix | None = None
    n_threads: int
    at_once: int = 1
    pieces: Sequence[Piece] = ()
    finished: list[Piece] = field(default_factory=list)  # by this process
    abandoned: bool = False  # Stops pieces on this process's threads after Ctrl-C or an error.

    def rows_for(self, split: Split) -> Any:
        """Return all rows, as this split's preprocessing leaves them."""
        return as_matrix(self.preprocess(self.X, split.train)) if self.preprocess else self.X

    def run(self, piece: Piece, n_threads: int) -> PieceResult:
        """Fit and score a piece. What is not finished in time scores NaN."""
        began, log = time.perf_counter(), FitLog(time.monotonic() + self.deadline - time.time())
        splits = [self.splits[k] for k in piece.splits]
        kernels = [self.kernels[j] for j in piece.kernels]
        scores = np.full((len(self.tasks), len(self.Cs), len(kernels), len(splits)), np.nan)
        stopping = Stopping(self.limits.tol, None, log.deadline, self._check_wanted)
        X, shared, cache_bytes = None, self.shared, self.limits.cache_bytes
        for j, kernel in enumerate(kernels):
            if stopping.is_overdue:
                log.stop_reasons.append(StopReason.MAX_TIME)
                break
            X = self.rows_for(splits[0]) if X is None else X
            if self.is_wide:
                shared = shared or SharedMatrix.of(X, kernels, n_threads)
                gram = gram_of("precomputed", shared.values_for(kernel), n_threads)
            else:
                gram = gram_of(self.given or kernel, X, n_threads, cache_bytes=cache_bytes)
            given = gram if self.is_wide or self.given else None
            folds = [Fold(X, s, kernel, self.Cs, n_threads, given=given, log=log) for s in splits]
            series = PathSeries(
                gram,
                self.Cs.tolist(),
                stopping,
                cache_bytes,
                length=len(self.tasks),
                sharers=self.at_once,
            )
            solve = partial(self._solve, series, log, n_threads)
            for t, task in enumerate(self.tasks):
                self._check_wanted()
                for k, finished in enumerate(task.scores(folds, solve)):
                    scores[t, : len(finished), j, k] = finished
        self.finished.append(piece)
        return PieceResult(scores, time.perf_counter() - began, log)

    def _solve(
        self, series: PathSeries, log: FitLog, n_threads: int, batch: ProgramBatch, shares: Floats
    ) -> Paths:
        def threads() -> int:
            """The last pieces take over the threads of those that have finished."""
            return max(n_threads, self.n_threads // max(1, len(self.pieces) - len(self.finished)))

        paths = series.solve(batch, shares, threads)
        log.stop_reasons.append(paths.stop_reason)
        return paths

    def _check_wanted(self, *_: float) -> None:
        if self.abandoned:
            raise CancelledError
