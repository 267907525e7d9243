"""Let any scikit-learn scorer judge a search's fits.

scikit-learn's own scorers only ask for predictions, which the search already has. Any other
function may look at the model or the rows, so it gets a real estimator and the test rows.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import take_points
from svm_models import Classes, GivenKernel, KernelModel
from svm_multiclass import Machines
from svm_selection import Classification, Regression
from svm_selection.tasks import Fold, FoldMachines, FoldRegressor
from svm_solvers import StopReason

from svm_estimators._base import Machine, is_given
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


@dataclass(frozen=True)
class Judge:
    """A scorer, the truth that it compares with, and the parameters of the models that it sees."""

    scorer: Any
    y: NDArray[Any]
    weights: Floats | None
    parameters: dict[str, Any]
    config: dict[str, Any] = field(default_factory=get_config)  # Other threads have their own.

    @property
    def needs_model(self) -> bool:
        """Whether the scorer may want more than predictions."""
        return not type(self.scorer).__module__.startswith("sklearn.metrics.")

    def score(self, fold: Fold, model: Any) -> float:
        """Score a model on the fold's test rows. As in `GridSearchCV`, a failure scores NaN."""
        test = fold.split.test
        X = self.rows(fold, test) if self.needs_model else test[:, None]
        weights = None if self.weights is None else self.weights[test]
        try:
            with config_context(**self.config):
                return score_with(self.scorer, model, X, self.y[test], weights)
        except Exception as error:
            if fold.log:
                fold.log.failure = fold.log.failure or error
            return np.nan

    def rows(self, fold: Fold, rows: Indices) -> Any:
        """Return these rows, as a model that was fitted on the fold takes them."""
        if self.parameters["kernel"] == "precomputed":
            return fold.X[np.ix_(rows, fold.split.train)]
        return take_points(fold.X, rows)

    def unfitted(self, kind: Any, fold: Fold, **changes: Any) -> Any:
        """Return an estimator with the fold's γ and threads."""
        own = {"gamma": fold.kernel.gamma, "n_jobs": fold.n_threads}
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
    """Stands in for one fit of a search, and answers for its fold's test rows whatever X is."""

    def __init__(
        self, fold: Fold, machines: FoldMachines, probabilities: Callable[[], Floats]
    ) -> None:
        self.fold, self.machines, self.probabilities = fold, machines, probabilities

    def predict(self, X: Any) -> Any:
        return self.classes_[self._read(self.machines.scheme.winners)]

    def decision_function(self, X: Any) -> Any:
        scheme = self.machines.scheme
        return self._read(scheme.scores if scheme.n_classes > 2 else np.ravel)

    def predict_proba(self, X: Any) -> Floats:
        return self.probabilities()

    def _read(self, function: Callable[[Floats], Any]) -> Any:
        batches = self.machines.decisions_in(self.fold, self.fold.split.test)
        return np.concatenate([function(decisions) for decisions in batches])


class _KnownRegressor(RegressorMixin, BaseEstimator):
    """Like `_KnownClassifier`."""

    def __init__(self, predictions: Floats) -> None:
        self.predictions = predictions

    def predict(self, X: Any) -> Floats:
        return self.predictions


@dataclass(frozen=True, kw_only=True)
class ScoredClassification(Classification):
    """Hands each classifier to a judge."""

    judge: Judge
    classes: NDArray[Any]

    def score(self, fold: Fold, C: float, present: Indices, machines: FoldMachines) -> float:
        judge, (train, test) = self.judge, fold.split

        def calibrated() -> SVC:
            assert fold.log is not None
            left = max(fold.log.deadline - time.monotonic(), _AN_INSTANT)
            model: SVC = judge.unfitted(_QuietSVC, fold, C=C, probability=True, max_time=left)
            model.fit(judge.rows(fold, train), judge.y[train], self.weights[train])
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
            model = _KnownClassifier(
                fold, machines, lambda: calibrated().predict_proba(judge.rows(fold, test))
            )
            model.classes_ = self.classes[present]
        return judge.score(fold, model)


@dataclass(frozen=True, kw_only=True)
class ScoredRegression(Regression):
    """Hands each regressor to a judge."""

    judge: Judge

    def score(self, fold: Fold, C: float, fit: FoldRegressor) -> float:
        if not self.judge.needs_model:
            return self.judge.score(fold, _KnownRegressor(fit.predictions))
        support = np.flatnonzero(fit.weights)
        machines = Machines.single(support, fit.weights[support], fit.intercept)
        unfitted = self.judge.unfitted(SVR, fold, C=C, epsilon=self.epsilon)
        return self.judge.score(fold, self.judge.holding(unfitted, fold, machines))
