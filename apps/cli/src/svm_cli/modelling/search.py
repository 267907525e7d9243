"""Score a grid of C and kernels on given splits, with all preprocessing fitted inside each."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_runtime import thread_count
from svm_selection import Classification, Grid, Regression, Split, search_grid
from svm_selection.grid import joined
from svm_selection.tasks import Fold, FoldMachines
from svm_solvers import StopReason

from svm_cli.messages import progress
from svm_cli.modelling.budget import Budget
from svm_cli.modelling.estimators import (
    CACHE_MEGABYTES,
    EPSILON,
    TOLERANCE,
    Hyperparameters,
    make_estimator,
    uses_linear_solver,
)
from svm_cli.modelling.nystroem import NystroemMap
from svm_cli.modelling.scaling import fit_scaling
from svm_cli.modelling.scores import RANKINGS, search_score
from svm_cli.options import TrainingOptions
from svm_cli.reading.features import Features

Advance = Callable[[int], object]


class _Walk(NamedTuple):
    """The scores of one kernel on one split, for each C."""

    scores: Floats
    seconds: float
    stop_reasons: list[StopReason]


@dataclass(frozen=True)
class GridScorer:
    """The rows and splits on which every grid of one tuning is scored."""

    features: Features
    y: NDArray[Any]
    splits: Sequence[Split]
    y_scale: float
    options: TrainingOptions
    budget: Budget

    def run(self, Cs: Sequence[float], kernels: Sequence[Kernel]) -> Grid:
        """Score the very model that would be fitted for each setting; NaN if time runs out."""
        n_fits = len(Cs) * len(kernels) * len(self.splits)
        name = self.options.kernel or kernels[0].name
        with progress(f"Searching ({name})", n_fits, "fits") as advance:
            if self.budget.max_time is None:
                return self._grid(Cs, kernels, advance)
            # The middle of the range of γ is likeliest to be best, so it goes first.
            order = sorted(range(len(kernels)), key=lambda j: abs(j - (len(kernels) - 1) / 2))
            grids = {j: self._grid(Cs, [kernels[j]], advance) for j in order}
        return joined([grids[j] for j in range(len(kernels))], axis=1)

    def _grid(self, Cs: Sequence[float], kernels: Sequence[Kernel], advance: Advance) -> Grid:
        options = self.options
        if (
            uses_linear_solver(kernels[0], options)
            or options.is_precomputed
            or not self.budget.seconds
        ):
            return self._by_estimators(Cs, kernels, advance)
        return search_grid(
            self.features,
            self._task(),
            self.splits,
            Cs,
            kernels,
            preprocess=partial(_fold_matrix, options=options),
            tol=TOLERANCE * self.y_scale,
            cache_bytes=CACHE_MEGABYTES * 2**20,
            n_jobs=options.threads,
            on_progress=advance,
            max_time=self.budget.max_time,
        )

    def _task(self) -> Classification | Regression:
        if self.options.is_regression:
            metric = partial(search_score, options=self.options)
            return Regression(self.y, EPSILON * self.y_scale, metric)
        class_weights: Any = "balanced" if self.options.balanced else None
        return _Scored(self.y, np.ones(len(self.y)), class_weights, options=self.options)

    def _by_estimators(
        self, Cs: Sequence[float], kernels: Sequence[Kernel], advance: Advance
    ) -> Grid:
        """Fit one estimator after another: `search_grid` solves only kernels of features."""
        scores, seconds = np.empty((2, len(Cs), len(kernels), len(self.splits)))
        pieces = list(np.ndindex(len(kernels), len(self.splits)))
        n_threads = thread_count(self.options.threads)
        parallel = Parallel(n_threads, prefer="threads", return_as="generator", batch_size=1)
        deadline = time.time() + self.budget.seconds  # Other machines share only this clock.
        paths = parallel(
            delayed(self._path)(Cs, kernels[j], self.splits[k], deadline) for j, k in pieces
        )
        reasons = []
        for path, (j, k) in zip(paths, pieces, strict=True):
            scores[:, j, k], seconds[:, j, k] = path.scores, path.seconds / len(Cs)
            reasons += path.stop_reasons
            advance(len(Cs))
        reason = StopReason.overall(reasons)
        return Grid(np.array(Cs), tuple(kernels), scores, seconds, reason == "converged", reason)

    def _path(self, Cs: Sequence[float], kernel: Kernel, split: Split, deadline: float) -> _Walk:
        """Walk C upwards, each solution starting the next, until `time.time()` is `deadline`."""
        began, options = time.time(), replace(self.options, threads=1)
        scores, reasons = np.full(len(Cs), np.nan), []
        if began >= deadline:
            return _Walk(scores, 0.0, [StopReason.MAX_TIME])
        X = _fold_matrix(self.features, split.train, options)
        if options.approximate and not kernel.definition.is_linear:
            X = NystroemMap.fit(X[split.train], kernel, options.components, options.seed).apply(X)
        X_train, X_test, estimator = X[split.train], X[split.test], None
        for i, C in enumerate(Cs):
            if i and time.time() >= deadline:
                reasons.append(StopReason.MAX_TIME)
                break
            fresh = make_estimator(Hyperparameters(kernel, C, self.y_scale), options, False)
            estimator = (estimator or fresh).set_params(C=fresh.C, warm_start=True)
            reasons.append(estimator.fit(X_train, self.y[split.train]).stop_reason_)
            scores[i] = _estimator_score(estimator, X_test, self.y[split.test], options)
        return _Walk(scores, time.time() - began, reasons)


def _fold_matrix(features: Features, train: Indices, options: TrainingOptions) -> Matrix:
    return fit_scaling(features[train], options).apply(features)


def _ranking_score(
    truth: Indices, present: Indices, values: Floats, options: TrainingOptions
) -> float:
    """Score a column of decision values for each of the classes that are `present`."""
    table = np.zeros((len(truth), present.max() + 1))
    table[:, present] = values
    return search_score(truth, table, options)


def _estimator_score(
    estimator: Any, X: Matrix, truth: NDArray[Any], options: TrainingOptions
) -> float:
    if options.metric not in RANKINGS:
        return search_score(truth, estimator.predict(X), options)
    values = estimator.decision_function(X)
    values = np.column_stack([-values, values]) if values.ndim == 1 else values
    return _ranking_score(truth, estimator.classes_, values, options)


@dataclass(frozen=True, kw_only=True)
class _Scored(Classification):
    options: TrainingOptions

    def score(self, fold: Fold, C: float, present: Indices, machines: FoldMachines) -> float:
        test, is_ranking = fold.split.test, self.options.metric in RANKINGS
        read = machines.scheme.scores if is_ranking else machines.scheme.winners
        answers: NDArray[Any] = np.concatenate([read(d) for d in machines.decisions_in(fold, test)])
        if is_ranking:
            return _ranking_score(self.codes[test], present, answers, self.options)
        return search_score(self.codes[test], present[answers], self.options)
