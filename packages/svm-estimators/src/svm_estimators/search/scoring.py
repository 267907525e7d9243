"""Let any scikit-learn scorer judge a search's fits.

scikit-learn's own scorers only ask for predictions, which the search already has. Any other
function may look at the model or the rows, so it gets a real estimator and the test rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import take_points
from svm_models import Classes, GivenKernel, KernelModel
from svm_multiclass import Machines, OnePerTarget, balancing_weights
from svm_selection import Classification, Regression, Splitter
from svm_selection.tasks import Fold, FoldMachines, FoldRegressor, LabelMatrix
from svm_solvers import StopReason

from svm_estimators._base.inputs import row_count, row_weights
from svm_estimators._base.machine import Machine
from svm_estimators._base.parameters import is_given
from svm_estimators.svc import SVC
from svm_estimators.svr import SVR

_AN_INSTANT = 1e-9  # seconds; `max_time` must be positive


def takes_weights(scorer: Any) -> bool:
    """Say whether a scorer, and the metric inside it if it has one, accepts `sample_weight`."""
    parameters = signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters)


def score_with(scorer: Any, model: Any, X: Any, y: Any, weights: Any) -> float:
    """Call a scorer, with the weights if there are any and it can take them."""
    if weights is None or not takes_weights(scorer):
        return float(scorer(model, X, y))
    return float(scorer(model, X, y, sample_weight=weights))


def class_weighted_accuracy(
    y: ArrayLike, predicted: ArrayLike, *, class_weight: Any, sample_weight: Any = None
) -> float:
    """Return the accuracy with the classes weighed as in a fit; for many labels, its mean."""
    weights, scores = row_weights(sample_weight, row_count(y)), []
    columns = (np.reshape(np.asarray(labels), (len(weights), -1)).T for labels in (y, predicted))
    for true, answers in zip(*columns, strict=True):
        classes, codes = np.unique(true, return_inverse=True)
        if class_weight == "balanced":
            factors = balancing_weights(np.bincount(codes, weights))
        else:
            factors = np.array([class_weight.get(label, 1.0) for label in classes.tolist()])
        scores.append(np.average(true == answers, weights=weights * factors[codes]))
    return float(np.mean(scores))


@dataclass(frozen=True)
class Judge:
    """A scorer, the truth that it compares with, and the parameters of the models that it sees."""

    scorer: Any
    y: NDArray[Any]
    weights: Floats | None
    splitter: Splitter
    parameters: dict[str, Any]
    config: dict[str, Any] = field(default_factory=get_config)  # Other threads have their own.

    @property
    def needs_model(self) -> bool:
        """Whether the scorer may want more than predictions."""
        return not type(self.scorer).__module__.startswith("sklearn.metrics.")

    def scores(self, fold: Fold, model: Any) -> list[float]:
        """Score a model on each of the fold's samples. As in `GridSearchCV`, a failure is NaN."""
        scores = []
        for sample in fold.samples:
            rows = fold.split.test[sample]
            X = self.rows(fold, rows) if self.needs_model else sample[:, None]
            weights = None if self.weights is None else self.weights[rows]
            try:
                with config_context(**self.config):
                    scores.append(score_with(self.scorer, model, X, self.y[rows], weights))
            except Exception as error:
                if not scores:  # Only a failure on all test rows is news.
                    fold.log.failure = fold.log.failure or error
                    return [np.nan] * len(fold.samples)
                scores.append(np.nan)
        return scores

    def rows(self, fold: Fold, rows: Indices) -> Any:
        """Return these rows, as a model that was fitted on the fold takes them."""
        if self.parameters["kernel"] == "precomputed":
            return fold.X[np.ix_(rows, fold.split.train)]
        return take_points(fold.X, rows)

    def unfitted(self, kind: Any, fold: Fold, **changes: Any) -> Any:
        """Return an estimator with the fold's γ and threads."""
        own: dict[str, Any] = {"gamma": fold.kernel.gamma, "n_jobs": fold.n_threads}
        if not is_given(self.parameters["kernel"]):
            own["kernel"] = fold.kernel.name
        return kind(**self.parameters | own | changes)

    def holding(self, estimator: Machine, fold: Fold, machines: Machines, **meaning: Any) -> Any:
        """Return the estimator with a fold's machines, whose `support` counts among all rows."""
        train, given = fold.split.train, self.parameters["kernel"]
        X, places = self.rows(fold, train), np.zeros(len(self.y), np.int64)
        places[train] = np.arange(len(train))
        kernel: Kernel | GivenKernel = fold.kernel
        if is_given(given):
            kernel = GivenKernel(given, X) if callable(given) else GivenKernel()
        machines = replace(machines, support=places[machines.support])
        return estimator.with_model(KernelModel.of(kernel, machines, X, **meaning))


class _QuietSVC(SVC):
    """An inner fit, for which the search gives the warning."""

    def _record_stop(self, reason: StopReason, detail: str) -> None:
        self.stop_reason_ = reason.value


class _FoldSVC(SVC):
    """One fit of a search. Its sigmoids need five more fits, so they wait until a scorer asks."""

    calibrated: Callable[[], SVC]

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self.calibrated().predict_proba(X))


class _KnownClassifier(ClassifierMixin, BaseEstimator):
    """Stands in for one fit of a search. Its X is a column of positions among the test rows."""

    def __init__(self, labels: Any, values: Any, probabilities: Callable[[], Floats]) -> None:
        self.labels, self.values, self.probabilities = labels, values, probabilities

    def predict(self, X: Indices) -> Any:
        return self.labels[X[:, 0]]

    def decision_function(self, X: Indices) -> Any:
        return self.values[X[:, 0]]

    def predict_proba(self, X: Indices) -> Floats:
        return self.probabilities()[X[:, 0]]


class _KnownRegressor(RegressorMixin, BaseEstimator):
    """Like `_KnownClassifier`."""

    def __init__(self, predictions: Floats) -> None:
        self.predictions = predictions

    def predict(self, X: Indices) -> Floats:
        return self.predictions[X[:, 0]]


@dataclass(frozen=True, kw_only=True)
class ScoredClassification(Classification):
    """Hands each classifier to a judge."""

    judge: Judge
    classes: NDArray[Any]

    def score(self, fold: Fold, C: float, present: Indices, machines: FoldMachines) -> ArrayLike:
        judge, (train, test) = self.judge, fold.split

        @cache
        def calibrated() -> SVC:
            left, rows = max(fold.stopping.seconds_left, _AN_INSTANT), judge.splitter[train]
            folds = None if rows.groups is None or rows.n_cases < 2 else rows.calibration_splits()
            model: SVC = judge.unfitted(_QuietSVC, fold, C=C, probability=True, max_time=left)
            model.fit(judge.rows(fold, train), judge.y[train], self.weights[train], folds)
            fold.log.stop_reasons.append(StopReason(model.stop_reason_))
            if model.stop_reason_ == StopReason.MAX_TIME:
                raise TimeoutError("max_time ran out during a fit for probabilities")
            return model

        if judge.needs_model:
            unfitted = judge.unfitted(_FoldSVC, fold, C=C, probability=True)
            classes = Classes(self.classes[present], machines.scheme)
            model = judge.holding(unfitted, fold, machines, classes=classes)
            model.calibrated = calibrated
        else:
            predicted, values = machines.answers
            if values is not None and values.ndim > predicted.ndim:
                values = values[:, present] if len(present) > 2 else values[:, present[1]]
            probabilities = cache(lambda: calibrated().predict_proba(judge.rows(fold, test)))
            model = _KnownClassifier(self.classes[predicted], values, probabilities)
            model.classes_ = self.classes[present]
        return judge.scores(fold, model)


@dataclass(frozen=True, kw_only=True)
class ScoredLabelMatrix(ScoredClassification, LabelMatrix):
    """Hands the machines of a matrix of labels to a judge."""


@dataclass(frozen=True, kw_only=True)
class ScoredRegression(Regression):
    """Hands each regressor to a judge."""

    judge: Judge
    is_r2: bool

    def score(self, fold: Fold, C: float, fit: FoldRegressor) -> ArrayLike:
        true = self.targets[fold.split.test]
        if self.is_r2 and all(np.ptp(true[sample], axis=0).all() for sample in fold.samples):
            weights = np.ones(len(true)) if self.weights is None else self.weights[fold.split.test]
            return [_r2(true[own], fit.predictions[own], weights[own]) for own in fold.samples]
        if not self.judge.needs_model:
            return self.judge.scores(fold, _KnownRegressor(fit.predictions))
        scheme, one_group = OnePerTarget(len(fit.weights)), np.zeros(len(self.targets), np.int64)
        machines = Machines.from_table(scheme, one_group, fit.weights, fit.intercepts)
        unfitted = self.judge.unfitted(SVR, fold, C=C, epsilon=self.epsilon)
        return self.judge.scores(fold, self.judge.holding(unfitted, fold, machines))


def _r2(true: Floats, predicted: Floats, weights: Floats) -> float:
    """scikit-learn's scorer takes longer to check its input than a small fit takes."""
    variance = np.average((true - np.average(true, 0, weights)) ** 2, 0, weights)
    return float(np.mean(1 - np.average((true - predicted) ** 2, 0, weights) / variance))
