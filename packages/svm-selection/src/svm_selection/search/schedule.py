"""Split the fits that a search asks for into pieces, run them, and keep their trials.

A *piece* is one kernel on up to five folds. It walks C upwards, each solution starting the next,
and its folds share their kernel values. Folds that preprocess their data have none to share, and
are a piece each; on wide data such a piece takes all the kernels, which share one matrix.

Pieces run on threads, or on a cluster under `joblib.parallel_config(backend="dask")`.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from svm_kernels import Kernel, gram_of
from svm_kernels.arrays import Floats
from svm_runtime.cluster import map_tasks
from svm_solvers import StopReason
from svm_solvers.smo import Plan, Settings
from svm_solvers.smo.path import FOLDS_AT_ONCE

from svm_selection.search.families import Setting
from svm_selection.search.pieces import Piece, SearchJob
from svm_selection.search.wide_data import SharedMatrix
from svm_selection.tasks import FitLog, FoldTrial


class Scheduler:
    """Runs settings on splits, never twice. `trials[setting][split]` holds what has finished."""

    def __init__(self, job: SearchJob, on_progress: Callable[[int], object]) -> None:
        self.job, self._on_progress, self.log = job, on_progress, FitLog()
        self.trials: dict[Setting, dict[int, FoldTrial]] = {}
        self._rooms = [self._room(number) for number in range(len(job.families))]

    def run(self, settings: Iterable[Setting], splits: Sequence[int], wants_values: bool) -> bool:
        """Run the settings on those of the splits that they lack, and say if there were any."""
        pieces = self._pieces(settings, splits)
        if not pieces or self.log.stop_reason == StopReason.MAX_TIME:
            return False
        room = min(self._rooms[piece.family](piece) for piece in pieces)
        at_once = int(min(self.job.n_threads, len(pieces), room))
        job = replace(
            self.job, wants_values=wants_values, at_once=at_once, n_pieces=len(pieces), finished=[]
        )

        def report(index: int, _: object) -> None:
            self._on_progress(pieces[index].n_fits)

        for trials, log in map_tasks(
            SearchJob.run, job, pieces, job.n_threads, most_at_once=at_once, on_done=report
        ):
            for (setting, split), trial in trials.items():
                self.trials.setdefault(setting, {})[split] = trial
            self.log.record(log.stop_reason)
            self.log.failure = self.log.failure or log.failure
        return True

    def values_of(self, setting: Setting) -> dict[int, Floats]:
        """Return a setting's values by split. It is fitted again where they were not kept."""
        trials = self.trials[setting]
        self.trials[setting] = {k: own for k, own in trials.items() if own.values is not None}
        self.run([setting], list(trials), wants_values=True)
        return {k: own.values for k, own in self.trials[setting].items() if own.values is not None}

    def _pieces(self, settings: Iterable[Setting], splits: Sequence[int]) -> list[Piece]:
        """Put together the values of C of a task, then tasks, and on wide data then kernels."""
        Cs = defaultdict(list)
        for setting in sorted(set(settings), key=lambda each: (each.task, each.C, each.roughness)):
            family, task, C, kernel = setting
            lacking = [split for split in splits if split not in self.trials.get(setting, ())]
            step = 1 if self.job.families[family].preprocess else FOLDS_AT_ONCE
            for first in range(0, len(lacking), step):
                Cs[family, task, kernel, tuple(lacking[first : first + step])].append(C)
        tasks = defaultdict(list)
        for (family, task, kernel, folds), own_Cs in Cs.items():
            tasks[family, kernel, folds, tuple(own_Cs)].append(task)

        pieces: dict[object, Piece] = {}
        for (family, kernel, folds, same_Cs), own_tasks in sorted(
            tasks.items(), key=lambda item: self._turn(*item[0][:2])
        ):
            piece = Piece(family, tuple(own_tasks), same_Cs, (), folds)
            shares_a_matrix = family in self.job.wide and self.job.wide[family] is None
            key = piece if shares_a_matrix else (piece, kernel)
            pieces[key] = piece._replace(kernels=(*pieces.get(key, piece).kernels, kernel))
        return list(pieces.values())

    def _turn(self, family: int, kernel: Kernel) -> tuple[float, float]:
        """Large γ means many support vectors, so those pieces start first.

        Under a time limit the middle γ does: the likeliest winners must be among those that finish.
        """
        if self.job.deadline == math.inf:
            return 0, -kernel.gamma
        gammas = np.array([each.gamma for each in self.job.families[family].kernels])
        from_middle = np.sign(gammas - kernel.gamma).sum()
        return abs(from_middle), -kernel.gamma

    def _room(self, number: int) -> Callable[[Piece], float]:
        """Find out what a family's pieces share. Return a count of how many fit in memory."""
        job, family = self.job, self.job.families[number]
        size = family.tasks[0].most_variables()
        if family.given or not size:  # Each piece of a function has a cache of its own.
            return lambda _: 1 if callable(family.given) else math.inf
        X = job.rows_for(family, job.splits[0])
        if room := SharedMatrix.room(X, family.kernels, job.cache_bytes):
            if family.preprocess:
                job.wide[number] = None
                return lambda _: max(1, (room + 1) / 2)
            job.wide[number] = SharedMatrix.of(X, family.kernels, job.n_threads)
            return lambda _: room
        gram, settings = gram_of(family.kernels[0], X), Settings(job.cache_bytes)
        plan = partial(Plan.of, gram, size, settings, n_rows=min(size, X.shape[0]))
        # The answers are worked out now, so that the packed rows need not be kept.
        most = len(family.tasks) * len(family.Cs) * FOLDS_AT_ONCE
        rooms = [plan(n_fits=n_fits).room for n_fits in range(1, most + 1)]
        return lambda piece: rooms[min(piece.n_fits, most) - 1]
