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
from svm_kernels.runtime import thread_count
from svm_selection import Classification, Grid, Regression, Split, search_grid
from svm_selection.tasks import Fold, FoldMachines

from svm_cli.messages import progress
from svm_cli.modelling.estimators import (
    CACHE_MEGABYTES,
    EPSILON,
    TOLERANCE,
    Hyperparameters,
    make_estimator,
)
from svm_cli.modelling.nystroem import DEFAULT_COMPONENTS, NystroemMap
from svm_cli.modelling.scaling import fit_scaling
from svm_cli.modelling.scores import ERRORS, RANKINGS, auc, label_scores, regression_scores
from svm_cli.options import TrainingOptions
from svm_cli.reading import Features

Advance = Callable[[int], object]


class _Path(NamedTuple):
    """The scores of one kernel on one split, for each C."""

    scores: list[float]
    seconds: float
    converged: bool


@dataclass(frozen=True)
class Search:
    """The rows and splits on which every grid of one tuning is scored."""

    features: Features
    y: NDArray[Any]
    splits: Sequence[Split]
    y_scale: float
    options: TrainingOptions

    def run(self, Cs: Sequence[float], kernels: Sequence[Kernel]) -> Grid:
        """Score the very model that would be fitted for each setting."""
        n_fits = len(Cs) * len(kernels) * len(self.splits)
        name = self.options.kernel or kernels[0].name
        with progress(f"Searching ({name})", n_fits, "fits") as advance:
            if self.options.approximate or self.options.is_precomputed:
                return self._by_estimators(Cs, kernels, advance)
            return search_grid(
                self.features,
                self._task(),
                self.splits,
                Cs,
                kernels,
                preprocess=partial(_fold_matrix, options=self.options),
                tol=TOLERANCE * self.y_scale,
                cache_bytes=CACHE_MEGABYTES * 2**20,
                n_jobs=self.options.threads,
                on_progress=advance,
            )

    def _task(self) -> Classification | Regression:
        if self.options.is_regression:
            metric = partial(_regression_score, self.options.metric)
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
        paths = parallel(delayed(self._path)(Cs, kernels[j], self.splits[k]) for j, k in pieces)
        converged = True
        for path, (j, k) in zip(paths, pieces, strict=True):
            scores[:, j, k], seconds[:, j, k] = path.scores, path.seconds / len(Cs)
            converged &= path.converged
            advance(len(Cs))
        return Grid(np.array(Cs), tuple(kernels), scores, seconds, converged)

    def _path(self, Cs: Sequence[float], kernel: Kernel, split: Split) -> _Path:
        began, options = time.perf_counter(), replace(self.options, threads=1)
        X = _fold_matrix(self.features, split.train, options)
        if options.approximate and not kernel.definition.is_linear:
            n_components = options.components or DEFAULT_COMPONENTS
            X = NystroemMap.fit(X[split.train], kernel, n_components, options.seed).apply(X)
        X_train, X_test, truth = X[split.train], X[split.test], self.y[split.test]
        scores, converged, estimator = [], True, None
        for C in Cs:
            fresh = make_estimator(Hyperparameters(kernel, C, self.y_scale), options, False)
            estimator = (estimator or fresh).set_params(C=fresh.C, warm_start=True)
            estimator.fit(X_train, self.y[split.train])
            converged &= estimator.stop_reason_ == "converged"
            scores.append(_estimator_score(estimator, X_test, truth, options))
        return _Path(scores, time.perf_counter() - began, converged)


def _fold_matrix(features: Features, train: Indices, options: TrainingOptions) -> Matrix:
    return fit_scaling(features[train], options).apply(features)


def _regression_score(metric: str, truth: Floats, predicted: Floats) -> float:
    return regression_scores(truth, predicted)[metric] * (-1 if metric in ERRORS else 1)


def _ranking_score(
    truth: Indices, present: Indices, values: Floats, options: TrainingOptions
) -> float:
    """Score a column of decision values for each of the classes that are `present`."""
    table = np.zeros((len(truth), present.max() + 1))
    table[:, present] = values
    area = auc(truth, table)
    return 0.5 if area is None else area


def _estimator_score(
    estimator: Any, X: Matrix, truth: NDArray[Any], options: TrainingOptions
) -> float:
    if options.is_regression:
        return _regression_score(options.metric, truth, estimator.predict(X))
    if options.metric not in RANKINGS:
        return label_scores(truth, estimator.predict(X))[options.metric]
    if hasattr(estimator, "decision_function_shape"):
        estimator.decision_function_shape = "ovr"
    values = estimator.decision_function(X)
    values = np.column_stack([-values, values]) if values.ndim == 1 else values
    return _ranking_score(truth, estimator.classes_, values, options)


@dataclass(frozen=True, kw_only=True)
class _Scored(Classification):
    options: TrainingOptions

    def score(self, fold: Fold, C: float, present: Indices, machines: FoldMachines) -> float:
        test, vectors, scheme = fold.split.test, fold.X[machines.support], machines.scheme
        is_ranking = self.options.metric in RANKINGS
        read = scheme.scores if is_ranking else scheme.winners
        answers: NDArray[Any] = np.concatenate(
            [
                read(machines.decisions(fold.kernel, fold.X[test[batch]], vectors, fold.n_threads))
                for batch in machines.batches(len(test))
            ]
        )
        if is_ranking:
            return _ranking_score(self.codes[test], present, answers, self.options)
        return label_scores(self.codes[test], present[answers])[self.options.metric]
