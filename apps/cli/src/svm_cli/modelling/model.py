"""A model as the command sees it: the steps from features to answers, and its history."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from svm_estimators.io import steps_of
from svm_kernels.arrays import Floats, Indices, Matrix

from svm_cli.messages import progress
from svm_cli.modelling.estimators import TargetScale
from svm_cli.modelling.intervals import Intervals, Scored
from svm_cli.modelling.ranges import Ranges
from svm_cli.modelling.scaling import KernelColumns, NystroemMap, Scaling
from svm_cli.modelling.scores import Confusion
from svm_cli.modelling.threshold import Threshold, towards
from svm_cli.reading.dataset import Schema
from svm_cli.reading.features import Features

BATCH_ROWS = 20_000


@dataclass(frozen=True)
class FittedSteps:
    """`scaling` is None for a model from elsewhere, which takes one of the blocks as it is."""

    scaling: Scaling | KernelColumns | None
    landmarks: NystroemMap | None
    estimator: Any
    threshold: Threshold | None = None
    targets: TargetScale = field(default_factory=TargetScale)

    def matrices(self, features: Features) -> Iterator[Matrix]:
        """Yield the rows as the estimator takes them, a batch at a time."""
        for first in range(0, len(features), BATCH_ROWS):
            batch = features[first : first + BATCH_ROWS]
            if self.scaling is not None:
                X = self.scaling.apply(batch)
            elif batch.dense.size:
                X = pd.DataFrame(batch.dense, columns=self.estimator.feature_names_in_)
            else:
                X = batch.sparse
            yield X if self.landmarks is None else self.landmarks.apply(X)

    def predict(self, features: Features) -> NDArray[Any]:
        """Return positions among the sorted classes, or targets."""
        answers = self._ask(self.estimator.predict, features)
        if is_regressor(self.estimator):
            return self.targets.restored(answers)
        return np.searchsorted(self.labels, answers)

    @property
    def labels(self) -> NDArray[Any]:
        """What the estimator answers with, unless it is a regressor."""
        return np.asarray(self.estimator.classes_ if is_classifier(self.estimator) else [-1, 1])

    def scores(self, features: Features) -> Floats:
        """Return decision values: a vector for one machine, and else a column for each class."""
        if is_regressor(self.estimator):
            return self.predict(features)
        values = self._ask(self.estimator.decision_function, features)
        if (threshold := self.threshold) is None:
            return values
        return towards(threshold.positive, values) + threshold.value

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


@dataclass(frozen=True)
class History:
    """How a model was made, and how it did on `n_tested` rows that its search never saw.

    `source` is a digest of the path of the data file, by which training knows its own model again.
    `digest` is one of the rows, by which `svm evaluate` knows them.
    """

    data: str
    n_rows: int
    n_tested: int
    n_searched: int
    metric: str
    scores: dict[str, float]
    warnings: tuple[str, ...]
    n_tested_groups: int = 0
    confusion: Confusion = ()
    is_search_sampled: bool = False
    source: str = ""
    digest: str = ""
    split: str = ""
    intervals: Intervals = field(default_factory=dict)
    baselines: tuple[Scored, ...] = ()
    has_column_weights: bool = False
    false_alarm_rate: float | None = None


@dataclass(frozen=True)
class CommandModel:
    """`indices` are the LIBSVM features in use, from 0. A model from elsewhere has no `history`.

    `spans` holds the least and the greatest training value of each dense feature, if known.
    `background` holds the made-up, scaled rows that reasons compare a row with.
    `errors` holds the `error_quantiles` of a regression's test rows, on its machine's scale.
    """

    schema: Schema
    predictor: FittedSteps
    indices: Indices
    history: History | None = None
    spans: Floats = field(default_factory=lambda: np.empty((0, 2)))
    background: Matrix | None = None
    errors: Floats = field(default_factory=lambda: np.empty(0))
    ranges: Ranges | None = None

    @property
    def machine(self) -> Any:
        """The estimator, or the one inside it if it is a pipeline or a search."""
        return steps_of(self.predictor.estimator)[-1]

    @property
    def kernel_name(self) -> str:
        """The machine's kernel, or the one that its Nyström features stand for."""
        landmarks = self.predictor.landmarks
        return landmarks.kernel.name if landmarks else getattr(self.machine, "kernel", "linear")

    def interval(self, predicted: Floats, level: float) -> tuple[Floats, Floats]:
        """Return bounds around these predictions, which hold this share of the true values."""
        if not (n_errors := len(self.errors)):
            raise ValueError("An interval needs a regression that this version has trained.")
        if level > (most := (n_errors - 1) / (n_errors + 1)):
            raise ValueError(f"The model's test rows bear out intervals up to {most - 5e-4:.3f}.")
        levels, targets = np.arange(1, n_errors + 1) / (n_errors + 1), self.predictor.targets
        below, above = np.interp([(1 - level) / 2, (1 + level) / 2], levels, self.errors)
        middle, unbounded = targets.learnt(predicted), replace(targets, high=None)
        low, high = middle + min(below, 0), middle + max(above, 0)
        return unbounded.restored(low), unbounded.restored(high)

    def probabilities(self, features: Features) -> Floats | None:
        """Return a column for each class, or None if the model has no probabilities."""
        has_them = self.schema.classes and hasattr(self.predictor.estimator, "predict_proba")
        return self.predictor.probabilities(features) if has_them else None
