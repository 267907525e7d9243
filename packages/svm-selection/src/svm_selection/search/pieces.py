"""One piece of a search: the fits that share kernel values and start from each other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from svm_kernels import Kernel, gram_of
from svm_kernels.arrays import Floats, Indices, as_matrix
from svm_runtime import checkpoint
from svm_solvers import Stopping, StopReason
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import Paths, PathSeries

from svm_selection.search.families import Family, Setting
from svm_selection.search.wide_data import SharedMatrix
from svm_selection.splits import Split
from svm_selection.tasks import FitLog, Fold, FoldTrial

Trials = dict[tuple[Setting, int], FoldTrial]  # by setting and split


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

    def run(self, piece: Piece, n_threads: int) -> tuple[Trials, FitLog]:
        """Fit and score as much of a piece as time allows."""
        began, family, log = time.perf_counter(), self.families[piece.family], FitLog()
        stopping = Stopping(family.tol, None, time.monotonic() + self.deadline - time.time())
        trials: Trials = {}
        X, shared = None, self.wide.get(piece.family)
        for kernel in piece.kernels:
            if stopping.is_overdue:
                log.record(StopReason.MAX_TIME)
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
        return {at: own._replace(seconds=seconds) for at, own in trials.items()}, log

    def _samples(self, split: int) -> list[Indices]:
        return [np.arange(len(self.splits[split].test)), *self.halves.get(split, ())]

    def _trials(self, piece: Piece, folds: Sequence[Fold]) -> Trials:
        fold, tasks, trials = folds[0], self.families[piece.family].tasks, {}

        @cache  # A task with a solver of its own never asks.
        def series() -> PathSeries:
            gram = fold.given or gram_of(fold.kernel, fold.X, fold.n_threads)
            sharing = {"length": len(piece.tasks), "sharers": self.at_once}
            return PathSeries(gram, piece.Cs, fold.stopping, self.cache_bytes, **sharing)

        def threads() -> int:
            """The last pieces take over the threads of those that have finished."""
            n_left = max(1, self.n_pieces - len(self.finished))
            return max(fold.n_threads, self.n_threads // n_left)

        def solve(batch: ProgramBatch, shares: Floats) -> Paths:
            paths = series().solve(batch, shares, threads)
            fold.log.record(paths.stop_reason)
            return paths

        for t in piece.tasks:
            checkpoint()
            for k, by_C in zip(piece.splits, tasks[t].trials(folds, solve), strict=True):
                for C, trial in zip(piece.Cs, by_C, strict=False):
                    trials[Setting(piece.family, t, C, fold.kernel), k] = trial
        return trials
