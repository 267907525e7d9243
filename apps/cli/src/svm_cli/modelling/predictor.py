"""From features to answers: the scaling, perhaps Nyström's map, and a fitted estimator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from svm_kernels.arrays import Floats, Matrix

from svm_cli.messages import progress
from svm_cli.modelling.nystroem import NystroemMap
from svm_cli.modelling.scaling import KernelColumns, Scaling
from svm_cli.modelling.targets import TargetScale
from svm_cli.modelling.threshold import Threshold, towards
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
        if self.threshold is not None:
            return self.threshold.classes(self.scores(features))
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
