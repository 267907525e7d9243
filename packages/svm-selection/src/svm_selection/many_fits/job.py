"""Gather trials into batches, and solve and score those on threads or on a cluster.

What a batch holds never depends on the number of threads, so neither do the bits of a result.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices, Matrix, dense
from svm_runtime import checkpoint, single_threaded_blas
from svm_runtime.cluster import cluster_for, map_tasks
from svm_solvers import Stopping, StopReason
from svm_solvers.smo import Settings, solve_batch, with_unit_margin

from svm_selection.many_fits.learner import Learner
from svm_selection.many_fits.matrices import Matrices, standardized, takes_dot_products
from svm_selection.many_fits.metrics import HeldOut, Reader
from svm_selection.many_fits.trials import Trial

_BATCH_VARIABLES, _VALUES_PER_VARIABLE = 2**14, 32  # A batch takes a few megabytes.
_BATCHES_PER_THREAD, _BATCHES_PER_WORKER_THREAD, _TASKS_PER_THREAD = 8, 64, 8  # in each wave
_COST_OF_SOLVING = 400  # for each kernel value, counted in features
_MOST_DENSE, _MOST_DENSE_TO_SCALE = 2**17, 2**22  # entries of a sparse X that is made dense
_MOST_SIDES = 2**24  # machines × rows
# With more rows, single fits have better ways. Wide data has most to gain from sharing a matrix.
_MOST_ROWS, _MOST_UNSHARED_ROWS, _MOST_LINEAR_ROWS = 600, 400, 256
_MOST_WIDE_ROWS, _WIDE = 4096, 200


class _Outcome(NamedTuple):
    results: list[Any] | None  # of a trial's fits; None if it cannot be done in a batch
    stops: list[StopReason]  # of those that did not converge


class Job:
    """Fits of one learner on rows of one X, whose test rows' values `read` turns into results.

    It raises ValueError if batches do not suit the data. `weights` are those of the rows, and
    `has_sets` says whether each trial has its own columns.
    """

    def __init__(
        self,
        learner: Learner,
        X: Matrix,
        weights: Floats,
        read: Reader,
        has_sets: bool,
        n_threads: int,
    ) -> None:
        (n_rows, n_features), kernel = X.shape, learner.kernel
        if kernel is None and (has_sets or n_rows != n_features):
            raise ValueError("X must be a whole kernel matrix.")
        if sparse.issparse(X) and (learner.centres or kernel is None):
            raise ValueError("X must be dense.")
        self._standardizes = learner.centres or learner.scales
        most_dense = _MOST_DENSE_TO_SCALE if self._standardizes else _MOST_DENSE
        if sparse.issparse(X) and n_rows * n_features <= most_dense:
            X = X.toarray()
        is_dense = not sparse.issparse(X)
        self._has_own_matrices = self._standardizes or (
            kernel is not None
            and learner.gamma == "scale"
            and not takes_dot_products(kernel, np.empty(0) if has_sets else X)
        )
        is_shared = not (has_sets or self._has_own_matrices)
        if learner.intercept_scaling is not None:
            most, wide = _MOST_LINEAR_ROWS, n_rows
        elif self._has_own_matrices:
            most, wide = _MOST_UNSHARED_ROWS, _WIDE
        else:
            most, wide = _MOST_ROWS, _WIDE
        if is_shared and X.size >= n_rows * wide:
            most = _MOST_WIDE_ROWS
        n_sides = n_rows * (learner.scheme.n_machines if learner.scheme else 1)
        is_too_sparse = self._standardizes and not (is_dense or has_sets)
        if n_rows > most or n_sides > _MOST_SIDES or is_too_sparse:
            raise ValueError("These fits are too large to gain from batches.")

        if is_dense and not has_sets:  # Only now, since X may be far too large to copy.
            X = np.ascontiguousarray(X, np.float64)
        self._learner, self._weights, self._read = learner, weights, read
        self._n_threads, self._n_features, self._shared = n_threads, n_features, None
        if is_shared:
            with single_threaded_blas(), np.errstate(all="ignore"):
                blocks = X[None] if is_dense else [X]
                self._shared = Matrices.of(learner, blocks, weights[None], n_threads)
        if has_sets and not is_dense:
            X = sparse.csc_array(X)
        self._X = None if is_shared else X

    def run(
        self, trials: Iterable[Trial], n_fits: int, advance: Callable[[float], object]
    ) -> Iterator[tuple[Trial, _Outcome]]:
        """Yield each trial with its outcome, a wave at a time. `advance` counts fits."""
        batches = self._batches(trials)
        with ExitStack() as stack:
            n_threads, per_thread = self._n_threads, _BATCHES_PER_THREAD
            cost = _COST_OF_SOLVING + self._n_features * self._has_own_matrices
            if cluster := cluster_for(n_fits * len(self._weights) ** 2 * cost):
                held = stack.enter_context(cluster).hold(self)
                n_threads, per_thread = sum(cluster.workers().values()), _BATCHES_PER_WORKER_THREAD

            def on_done(index: int, _: object) -> None:
                advance(sum(len(trial.folds.train) for trial in chain(*tasks[index])))

            while wave := list(islice(batches, per_thread * n_threads)):
                step = math.ceil(len(wave) / (_TASKS_PER_THREAD * n_threads))
                tasks = [wave[first : first + step] for first in range(0, len(wave), step)]
                if cluster:
                    calls = (partial(_solve_on_worker, task) for task in tasks)
                    found = cluster.map(calls, held, on_done)
                else:
                    found = map_tasks(Job.solve, self, tasks, n_threads, work=0, on_done=on_done)
                yield from zip(chain(*wave), chain(*found), strict=True)

    def _batches(self, trials: Iterable[Trial]) -> Iterator[list[Trial]]:
        """The trials of a batch have the same number of columns."""
        waiting: dict[int, list[Trial]] = {}
        for trial in trials:
            width = 0 if trial.columns is None else len(trial.columns)
            batch = waiting.setdefault(width, [])
            batch.append(trial)
            if (len(batch) + 1) * len(trial.folds.train) > self._most_fits(trial):
                yield waiting.pop(width)
        yield from waiting.values()

    def _most_fits(self, trial: Trial) -> int:
        n_rows, scheme = len(self._weights), self._learner.scheme
        size: float = n_rows * (scheme.machines_per_row if scheme else 2)
        if self._shared is None:
            width = self._n_features if trial.columns is None else len(trial.columns)
            sharers = 1 if self._has_own_matrices else max(1, len(trial.folds.train))
            size += n_rows * (n_rows + width) / sharers / _VALUES_PER_VARIABLE
        return max(1, int(_BATCH_VARIABLES / size))

    def solve(self, batches: Sequence[list[Trial]], n_threads: int) -> list[_Outcome]:
        """Return the outcome of each trial of these batches."""
        outcomes = []
        for trials in batches:
            try:
                with single_threaded_blas(), np.errstate(all="ignore"):
                    outcomes += self._solve_batch(trials, n_threads)
            except ValueError:  # Find the trials that are to blame.
                if len(trials) > 1:
                    outcomes += self.solve([[trial] for trial in trials], n_threads)
                else:
                    outcomes.append(_Outcome(None, []))
        return outcomes

    def _solve_batch(self, trials: list[Trial], n_threads: int) -> list[_Outcome]:
        train = np.concatenate([trial.folds.train for trial in trials])
        test = np.concatenate([trial.folds.test for trial in trials])
        if not len(test) or not test.any(axis=1).all():
            raise ValueError("There are no test rows.")
        owners = np.arange(len(trials)).repeat([len(trial.folds.train) for trial in trials])
        outcomes, step = [_Outcome([], []) for _ in trials], self._most_fits(trials[0])
        for first in range(0, len(owners), step):
            checkpoint()
            part = slice(first, first + step)
            found, stops = self._fit(trials, owners[part], train[part], test[part], n_threads)
            results = self._read(found)
            if isinstance(results, np.ndarray) and np.isnan(results).any():
                raise ValueError("A score is not defined.")
            for owner, result in zip(owners[part].tolist(), results, strict=True):
                outcomes[owner].results.append(result)
            for fit, reason in stops.items():
                outcomes[owners[first + fit]].stops.append(reason)
        return outcomes

    def _fit(
        self, trials: list[Trial], owners: Indices, train: Indices, test: Indices, n_threads: int
    ) -> tuple[HeldOut, dict[int, StopReason]]:
        """Return the test rows' values, and why each fit that did not converge has stopped."""
        learner, weights = self._learner, train * self._weights
        targets = np.array([trial.targets for trial in trials])[owners]
        matrices, matrix_of = self._matrices(trials, owners, train, n_threads)
        X = None if matrices.rows is None else matrices.rows[matrix_of]
        batch, ridges = learner.programs(targets, weights, X)
        gram = matrices.gram(matrix_of, weights, ridges).with_threads(n_threads)
        stopping = Stopping(learner.tol, learner.max_iter)
        solved = solve_batch(gram, batch, stopping, Settings(), finds_margin=learner.finds_margin)
        if learner.finds_margin:
            solved = with_unit_margin(solved)
        if set(solved.reasons.values()) - {StopReason.MAX_ITER, StopReason.NO_MARGIN}:
            raise ValueError("A single fit may do better.")

        fits, rows = (each.repeat(test[test > 0]) for each in test.nonzero())
        starts = np.append(0, test.sum(axis=1).cumsum())
        own_rows = fits * ridges.shape[1] + rows
        values = gram.products(own_rows, starts, batch.rows, batch.starts, solved.beta)
        values += solved.levels.mean(axis=1).reshape(len(test), -1)[fits]
        stops = {machine // values.shape[1]: why for machine, why in solved.reasons.items()}
        return HeldOut(values, targets[fits, rows], fits, learner.scheme), stops

    def _matrices(
        self, trials: list[Trial], owners: Indices, train: Indices, n_threads: int
    ) -> tuple[Matrices, Indices]:
        """Return the matrices that these fits need, and which is each one's."""
        if self._shared is not None:
            return self._shared, np.zeros(len(owners), np.int64)
        X: Matrix = self._X
        if trials[0].columns is None:
            blocks: Any = [X] * len(owners)
            blocks = blocks if sparse.issparse(X) else np.broadcast_to(X, (len(owners), *X.shape))
        else:
            chosen = X[:, np.concatenate([trial.columns for trial in trials])]
            chosen = np.asarray(dense(chosen), np.float64)
            blocks = chosen.T.reshape(len(trials), -1, X.shape[0]).swapaxes(1, 2)
            if not self._has_own_matrices:
                return Matrices.of(self._learner, blocks, np.empty(0), n_threads), owners
            blocks = blocks[owners]
        if self._standardizes:
            blocks = standardized(self._learner, blocks, train)
        matrices = Matrices.of(self._learner, blocks, train * self._weights, n_threads)
        return matrices, np.arange(len(owners))


def _solve_on_worker(batches: Sequence[list[Trial]], job: Job, n_threads: int) -> list[_Outcome]:
    return job.solve(batches, 1)
