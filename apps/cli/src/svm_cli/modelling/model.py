"""A model as the command sees it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from svm_estimators.io import step_at
from svm_kernels.arrays import Floats, Indices, Matrix

from svm_cli.modelling.intervals import Intervals
from svm_cli.modelling.predictor import FittedSteps
from svm_cli.modelling.ranges import Ranges
from svm_cli.reading.dataset import Schema
from svm_cli.reading.features import Features


@dataclass(frozen=True)
class Baseline:
    """The test scores of a way to answer, each with its 95 % interval."""

    title: str
    scores: dict[str, float]
    intervals: Intervals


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
    confusion: tuple[tuple[int, ...], ...] = ()
    is_search_sampled: bool = False
    source: str = ""
    digest: str = ""
    split: str = ""
    intervals: Intervals = field(default_factory=dict)
    baselines: tuple[Baseline, ...] = ()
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
    ranges: Ranges | None = None
    background: Matrix | None = None
    errors: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def machine(self) -> Any:
        """The estimator, or the one inside it if it is a pipeline or a search."""
        return step_at(self.predictor.estimator, -1)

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
        return unbounded.restored(middle + min(below, 0)), unbounded.restored(
            middle + max(above, 0)
        )

    def probabilities(self, features: Features) -> Floats | None:
        """Return a column for each class, or None if the model has no probabilities."""
        has_them = self.schema.classes and hasattr(self.predictor.estimator, "predict_proba")
        return self.predictor.probabilities(features) if has_them else None
