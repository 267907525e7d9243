"""Let any scikit-learn scorer judge a search's fits.

scikit-learn's own scorers only ask for predictions, which the search already has. Any other
function may look at the model or the rows, so it gets a real estimator and the test rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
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
from svm_selection import Classification, Splitter
from svm_selection.tasks import Fold, FoldFit, r_squared
from svm_solvers import StopReason

from svm_estimators._base.inputs import row_weights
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
    true = np.asarray(y)
    classes, codes = np.unique(true, return_inverse=True)
    if class_weight != "balanced":
        class_weight = np.array([class_weight.get(label, 1.0) for label in classes.tolist()])
    task = Classification(codes, row_weights(sample_weight, len(true)), class_weight)
    return task.accuracy(np.arange(len(true)), np.reshape(predicted, true.shape) != true)


@dataclass(frozen=True)
class Judge:
    """A scorer, the truth that it compares with, and the parameters of the models that it sees."""

    scorer: Any
    y: NDArray[Any]
    weights: Floats | None
    splitter: Splitter
    parameters: dict[str, Any]
    config: dict[str, Any] = field(default_factory=get_config)  # Other threads have their own.

    def of_classifier(self, labels: NDArray[Any], fold: Fold, fit: FoldFit) -> list[float]:
        """Score a fit whose classes are numbered by their positions in `labels`."""
        train, test = fold.split

        @cache
        def calibrated() -> SVC:
            left, rows = max(fold.stopping.seconds_left, _AN_INSTANT), self.splitter[train]
            folds = None if rows.groups is None or rows.n_cases < 2 else rows.calibration_splits()
            model: SVC = self._unfitted(_QuietSVC, fold, C=fit.C, probability=True, max_time=left)
            model.fit(self._rows(fold, train), self.y[train], self._weights_of(train), folds)
            fold.log.record(StopReason(model.stop_reason_))
            if model.stop_reason_ == StopReason.MAX_TIME:
                raise TimeoutError("max_time ran out during a fit for probabilities")
            return model

        if self._needs_model:
            unfitted = self._unfitted(_FoldSVC, fold, C=fit.C, probability=True)
            model = self._holding(unfitted, fold, fit, labels[fit.classes])
            model.calibrated = calibrated
        else:
            model = _KnownClassifier(labels[fit.predicted])
            model.classes_, model.values = labels[fit.classes], fit.values
            model.probabilities = cache(lambda: calibrated().predict_proba(self._rows(fold, test)))
        return self._scores(fold, model)

    def of_regressor(self, is_r2: bool, epsilon: float, fold: Fold, fit: FoldFit) -> list[float]:
        """Score a fit with this ε."""
        if is_r2:
            score = partial(r_squared, self.y, self.weights)
            return [score(fold.split.test[own], fit.predicted[own]) for own in fold.samples]
        if not self._needs_model:
            return self._scores(fold, _KnownRegressor(fit.predicted))
        unfitted = self._unfitted(SVR, fold, C=fit.C, epsilon=epsilon)
        return self._scores(fold, self._holding(unfitted, fold, fit))

    @property
    def _needs_model(self) -> bool:
        """Whether the scorer may want more than predictions."""
        return not type(self.scorer).__module__.startswith("sklearn.metrics.")

    def _scores(self, fold: Fold, model: Any) -> list[float]:
        """Score a model on each of the fold's samples. As in `GridSearchCV`, a failure is NaN."""
        scores = []
        for sample in fold.samples:
            rows = fold.split.test[sample]
            X = self._rows(fold, rows) if self._needs_model else sample[:, None]
            weights = self._weights_of(rows)
            try:
                with config_context(**self.config):
                    scores.append(score_with(self.scorer, model, X, self.y[rows], weights))
            except Exception as error:
                if not scores:  # Only a failure on all test rows is news.
                    fold.log.failure = fold.log.failure or error
                    return [np.nan] * len(fold.samples)
                scores.append(np.nan)
        return scores

    def _weights_of(self, rows: Indices) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def _rows(self, fold: Fold, rows: Indices) -> Any:
        """Return these rows, as a model that was fitted on the fold takes them."""
        if self.parameters["kernel"] == "precomputed":
            return fold.X[np.ix_(rows, fold.split.train)]
        return take_points(fold.X, rows)

    def _unfitted(self, kind: Any, fold: Fold, **changes: Any) -> Any:
        """Return an estimator with the fold's γ and threads."""
        own: dict[str, Any] = {"gamma": fold.kernel.gamma, "n_jobs": fold.n_threads}
        if not is_given(self.parameters["kernel"]):
            own["kernel"] = fold.kernel.name
        return kind(**self.parameters | own | changes)

    def _holding(self, estimator: Any, fold: Fold, fit: FoldFit, labels: Any = None) -> Any:
        """Return the estimator with a fit's machines, whose `support` counts among all rows."""
        train, given, machines = fold.split.train, self.parameters["kernel"], fit.machines()
        X, places = self._rows(fold, train), np.zeros(len(self.y), np.int64)
        places[train] = np.arange(len(train))
        kernel: Kernel | GivenKernel = fold.kernel
        if is_given(given):
            kernel = GivenKernel(given, X) if callable(given) else GivenKernel()
        machines = replace(machines, support=places[machines.support])
        classes = None if labels is None else Classes(labels, machines.scheme)
        return estimator.with_model(KernelModel.of(kernel, machines, X, classes=classes))


class _QuietSVC(SVC):
    """An inner fit, for which the search gives the warning."""

    def _record_stop(self, reason: StopReason, detail: str) -> None:
        self.stop_reason_ = reason.value


class _FoldSVC(SVC):
    """One fit of a search. Its sigmoids need five more fits, so they wait until a scorer asks."""

    calibrated: Callable[[], SVC]

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self.calibrated().predict_proba(X))


class _Known(BaseEstimator):
    """Stands in for one fit of a search. Its X is a column of positions among the test rows."""

    def __init__(self, predicted: NDArray[Any]) -> None:
        self.predicted = predicted

    def predict(self, X: Indices) -> Any:
        return self.predicted[X[:, 0]]


class _KnownRegressor(RegressorMixin, _Known):
    """Its kind tells a scorer what to ask for."""


class _KnownClassifier(ClassifierMixin, _Known):
    def decision_function(self, X: Indices) -> Any:
        return self.values[X[:, 0]]

    def predict_proba(self, X: Indices) -> Any:
        return self.probabilities()[X[:, 0]]
