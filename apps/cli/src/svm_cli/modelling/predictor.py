"""From features to answers: the scaling, perhaps Nyström's map, and a fitted estimator."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from svm_calibration import fit_platt
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_runtime import map_in_threads, require_memory, thread_count
from svm_solvers import StopReason

from svm_cli.messages import progress
from svm_cli.modelling.budget import Budget
from svm_cli.modelling.estimators import Hyperparameters, make_estimator
from svm_cli.modelling.nystroem import NystroemMap
from svm_cli.modelling.scaling import KernelColumns, Scaling, fit_scaling
from svm_cli.modelling.scores import Predictions
from svm_cli.modelling.splits import N_FOLDS, Splitter
from svm_cli.modelling.threshold import Threshold, choose_threshold, towards
from svm_cli.options import TrainingOptions
from svm_cli.reading.features import Features

_BATCH_ROWS = 20_000
# With this many held-out rows of each class, a probability or a recall is within about 0.01.
_PLENTY_TO_CALIBRATE, _PLENTY_FOR_A_THRESHOLD = 1000, 2500
_SLOW_ROWS = 20_000  # From here on a fit is long enough for a progress bar.


@dataclass(frozen=True)
class FittedSteps:
    """`scaling` is None for a model from elsewhere, which takes one of the blocks as it is."""

    scaling: Scaling | KernelColumns | None
    landmarks: NystroemMap | None
    estimator: Any
    threshold: Threshold | None = None

    def matrices(self, features: Features) -> Iterator[Matrix]:
        """Yield the rows as the estimator takes them, a batch at a time."""
        for first in range(0, len(features), _BATCH_ROWS):
            batch = features[first : first + _BATCH_ROWS]
            if self.scaling is not None:
                X = self.scaling.apply(batch)
            elif batch.dense.size:
                X = pd.DataFrame(batch.dense, columns=self.estimator.feature_names_in_)
            else:
                X = batch.sparse
            yield X if self.landmarks is None else self.landmarks.apply(X)

    def predict(self, features: Features) -> NDArray[Any]:
        """Return positions among the sorted classes, or targets."""
        if self.threshold is not None:
            return self.threshold.classes(self.scores(features))
        answers = self._ask(self.estimator.predict, features)
        return answers if is_regressor(self.estimator) else np.searchsorted(self.labels, answers)

    @property
    def labels(self) -> NDArray[Any]:
        """What the estimator answers with, unless it is a regressor."""
        return np.asarray(self.estimator.classes_ if is_classifier(self.estimator) else [-1, 1])

    def scores(self, features: Features) -> Floats:
        """Return decision values: a vector for one machine, and else a column for each class."""
        if is_regressor(self.estimator):
            return self.predict(features)
        values = self._ask(self.estimator.decision_function, features)
        return values if self.threshold is None else towards(self.threshold.positive, values)

    def probabilities(self, features: Features) -> Floats:
        """Return a column for each class that the estimator knows."""
        return self._ask(self.estimator.predict_proba, features)

    def _ask(self, method: Callable[[Matrix], Any], features: Features) -> NDArray[Any]:
        answers = []
        with progress("Predicting", len(features), "rows") as advance, np.errstate(all="ignore"):
            for X in self.matrices(features):
                answers.append(method(X))
                advance(X.shape[0])
        joined = np.concatenate(answers)
        if joined.dtype.kind == "f" and not np.isfinite(joined).all():
            raise ValueError("The model overflows on these rows: some values are far too large.")
        return joined


def fit_predictor(
    features: Features,
    splitter: Splitter,
    setting: Hyperparameters,
    budget: Budget,
    held_out: Predictions | None = None,
) -> FittedSteps:
    """Fit everything on these rows, calibrate a classifier, and choose its threshold.

    `held_out` are the answers of a model of this setting on rows that it did not see. If they are
    enough to calibrate on, they save the fits for that.

    Raises
    ------
    TimeoutError : if the budget runs out first.
    """
    y, options = splitter.y, splitter.options
    scaling, landmarks = fit_scaling(features, options), None
    X = scaling.apply(features)
    if options.approximate and not setting.kernel.definition.is_linear:
        landmarks = NystroemMap.fit(X, setting.kernel, options.components, options.seed)
        X = _mapped(X, landmarks, options.threads)
    sigmoid = None if held_out is None else _sigmoid_from(held_out, options)
    estimator = make_estimator(setting, options, calibrated=sigmoid is None)
    while_fitting = {"verbose": len(y) >= _SLOW_ROWS, "max_time": budget.max_time}
    before = {key: value for key, value in estimator.get_params().items() if key in while_fitting}
    estimator.set_params(**{key: while_fitting[key] for key in before})
    folds = (
        {"calibration_folds": _calibration_folds(splitter)}
        if options.is_classification and sigmoid is None
        else {}
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*max_time")
        if estimator.fit(X, y, **folds).stop_reason_ == StopReason.MAX_TIME:
            raise TimeoutError
    if sigmoid is not None:
        estimator.set_params(probability=True)
        estimator = estimator.with_model(estimator.model_.with_sigmoids(sigmoid))
    threshold = None
    if options.positive is not None:
        threshold = choose_threshold(y, estimator.out_of_fold_values_, options.positive, options)
    return FittedSteps(scaling, landmarks, estimator.set_params(**before), threshold)


def _sigmoid_from(held_out: Predictions, options: TrainingOptions) -> Floats | None:
    if held_out.scores is None or options.is_one_class or options.positive is not None:
        return None
    if np.bincount(held_out.truth, minlength=2).min() < _PLENTY_TO_CALIBRATE:
        return None
    platt = fit_platt(held_out.truth, held_out.scores)
    return np.array([[platt.slope, platt.offset]])


def _calibration_folds(splitter: Splitter) -> Indices:
    """Each fold costs a fit, so hold out only as many as give every class plenty of rows."""
    fold_of, y = splitter.calibration_folds(), splitter.y
    plenty = _PLENTY_TO_CALIBRATE if splitter.options.positive is None else _PLENTY_FOR_A_THRESHOLD
    for n_folds in range(1, N_FOLDS):
        if np.bincount(y[fold_of < n_folds], minlength=y.max() + 1).min() >= plenty:
            return np.where(fold_of < n_folds, fold_of, -1)
    return fold_of


def _mapped(X: Matrix, landmarks: NystroemMap, threads: int | None) -> Floats:
    shape = X.shape[0], len(landmarks.whitening)
    what = f"Holding {shape[1]:,} Nyström features of {shape[0]:,} rows"
    require_memory(8 * shape[0] * shape[1], what, "Lower --components.")
    mapped = np.empty(shape)
    with progress("Nyström features", shape[0], "rows") as advance:

        def map_batch(first: int) -> None:
            batch = slice(first, first + _BATCH_ROWS)
            mapped[batch] = landmarks.apply(X[batch])
            advance(len(mapped[batch]))

        map_in_threads(map_batch, range(0, shape[0], _BATCH_ROWS), thread_count(threads))
    return mapped
