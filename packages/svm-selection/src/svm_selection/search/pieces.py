"""One piece of a search: the fits that share kernel values and start from each other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from svm_kernels import Gram, Kernel, gram_of
from svm_kernels.arrays import Floats, Indices, as_matrix
from svm_runtime import checkpoint
from svm_solvers import Stopping, StopReason
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import Paths, PathSeries

from svm_selection.search.families import Family, Setting
from svm_selection.search.wide_data import SharedMatrix
from svm_selection.splits import Split
from svm_selection.tasks import FitLog, Fold, FoldTrial


class Piece(NamedTuple):
    """Some settings of one family on some splits. Its `Cs` rise."""

    family: int
    tasks: tuple[int, ...]
    Cs: tuple[float, ...]
    kernels: tuple[Kernel, ...]
    splits: tuple[int, ...]

    @property
    def n_fits(self) -> int:
        return len(self.tasks) * len(self.Cs) * len(self.kernels) * len(self.splits)


class PieceResult(NamedTuple):
    """The trials that were finished in time, by setting and split."""

    trials: dict[tuple[Setting, int], FoldTrial]
    log: FitLog


@dataclass(kw_only=True)
class SearchJob:
    """What the pieces that run together need. A cluster's workers get it once."""

    X: Any
    families: Sequence[Family]
    splits: Sequence[Split]
    cache_bytes: float
    deadline: float  # by the wall clock, the only one that machines share
    n_threads: int
    halves: dict[int, list[Indices]] = field(default_factory=dict)  # of these splits' test rows
    # The families with wide data, and their matrix unless each split has its own.
    wide: dict[int, SharedMatrix | None] = field(default_factory=dict)
    wants_values: bool = False
    at_once: int = 1
    n_pieces: int = 0
    finished: list[Piece] = field(default_factory=list)  # by this process

    def rows_for(self, family: Family, split: Split) -> Any:
        """Return all rows, as the family's preprocessing leaves them for this split."""
        X = family.preprocess(self.X, split.train) if family.preprocess else self.X
        return X if callable(family.given) else as_matrix(X)

    def run(self, piece: Piece, n_threads: int) -> PieceResult:
        """Fit and score as much of a piece as time allows."""
        began, family, log = time.perf_counter(), self.families[piece.family], FitLog()
        stopping = Stopping(family.tol, None, time.monotonic() + self.deadline - time.time())
        trials: dict[tuple[Setting, int], FoldTrial] = {}
        X, shared = None, self.wide.get(piece.family)
        for kernel in piece.kernels:
            if stopping.is_overdue:
                log.stop_reasons.append(StopReason.MAX_TIME)
                break
            X = self.rows_for(family, self.splits[piece.splits[0]]) if X is None else X
            given = None
            if piece.family in self.wide:
                shared = shared or SharedMatrix.of(X, piece.kernels, n_threads)
                given = gram_of("precomputed", shared.values_for(kernel), n_threads)
            elif family.given:
                given = gram_of(family.given, X, n_threads, cache_bytes=self.cache_bytes)
            common = stopping, log, n_threads, given, self.wants_values
            folds = [
                Fold(X, self.splits[k], kernel, np.array(piece.Cs), self._samples(k), *common)
                for k in piece.splits
            ]
            trials |= self._trials(piece, folds)
        self.finished.append(piece)
        seconds = (time.perf_counter() - began) / piece.n_fits
        return PieceResult({at: own._replace(seconds=seconds) for at, own in trials.items()}, log)

    def _samples(self, split: int) -> list[Indices]:
        return [np.arange(len(self.splits[split].test)), *self.halves.get(split, ())]

    def _trials(self, piece: Piece, folds: Sequence[Fold]) -> dict[tuple[Setting, int], FoldTrial]:
        first, tasks, trials = folds[0], self.families[piece.family].tasks, {}
        series = self._series(piece, first) if tasks[0].most_variables() else None
        for t in piece.tasks:
            checkpoint()
            found = tasks[t].trials(folds, partial(self._solve, series, first))
            for k, by_C in zip(piece.splits, found, strict=True):
                for C, trial in zip(piece.Cs, by_C, strict=False):
                    trials[Setting(piece.family, t, C, first.kernel), k] = _trimmed(trial, first)
        return trials

    def _series(self, piece: Piece, fold: Fold) -> PathSeries:
        gram: Gram | None = fold.given
        if gram is None:
            gram = gram_of(fold.kernel, fold.X, fold.n_threads)
        sharing = {"length": len(piece.tasks), "sharers": self.at_once}
        return PathSeries(gram, piece.Cs, fold.stopping, self.cache_bytes, **sharing)

    def _solve(
        self, series: PathSeries | None, fold: Fold, batch: ProgramBatch, shares: Floats
    ) -> Paths:
        def threads() -> int:
            """The last pieces take over the threads of those that have finished."""
            n_left = max(1, self.n_pieces - len(self.finished))
            return max(fold.n_threads, self.n_threads // n_left)

        assert series is not None, "A task without variables has nothing to solve."
        paths = series.solve(batch, shares, threads)
        fold.log.stop_reasons.append(paths.stop_reason)
        return paths


def _trimmed(trial: FoldTrial, fold: Fold) -> FoldTrial:
    """A column for each class is too much to keep for every setting."""
    is_table = trial.values is not None and trial.values.ndim > 1
    return trial._replace(values=None) if is_table and not fold.wants_values else trial
