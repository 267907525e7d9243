"""A model as the command sees it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from svm_estimators.io import step_at
from svm_kernels.arrays import Floats, Indices, Matrix

from svm_cli.modelling.predictor import FittedSteps
from svm_cli.modelling.ranges import Ranges
from svm_cli.reading.dataset import Schema
from svm_cli.reading.features import Features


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


@dataclass(frozen=True)
class CommandModel:
    """`indices` are the LIBSVM features in use, from 0. A model from elsewhere has no `history`.

    `spans` holds the least and the greatest training value of each dense feature, if known.
    `background` holds the made-up, scaled rows that reasons compare a row with.
    """

    schema: Schema
    predictor: FittedSteps
    indices: Indices
    history: History | None = None
    spans: Floats = field(default_factory=lambda: np.empty((0, 2)))
    ranges: Ranges | None = None
    background: Matrix | None = None

    @property
    def machine(self) -> Any:
        """The estimator, or the one inside it if it is a pipeline or a search."""
        return step_at(self.predictor.estimator, -1)

    @property
    def kernel_name(self) -> str:
        """The machine's kernel, or the one that its Nyström features stand for."""
        landmarks = self.predictor.landmarks
        return landmarks.kernel.name if landmarks else getattr(self.machine, "kernel", "linear")

    def probabilities(self, features: Features) -> Floats | None:
        """Return a column for each class, or None if the model has no probabilities."""
        has_them = self.schema.classes and hasattr(self.predictor.estimator, "predict_proba")
        return self.predictor.probabilities(features) if has_them else None
