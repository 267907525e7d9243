"""From features to answers: the scaling, perhaps Nyström's map, and a fitted estimator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.runtime import map_in_threads, require_memory, thread_count

from svm_cli.messages import progress
from svm_cli.modelling.estimators import Hyperparameters, make_estimator
from svm_cli.modelling.nystroem import DEFAULT_COMPONENTS, NystroemMap
from svm_cli.modelling.scaling import KernelColumns, Scaling, fit_scaling
from svm_cli.options import TrainingOptions
from svm_cli.reading import Features

_BATCH_ROWS = 20_000
_SLOW_ROWS = 20_000  # From here on a fit is long enough for a progress bar.


@dataclass(frozen=True)
class Predictor:
    """`scaling` is None for a model from elsewhere, which takes one of the blocks as it is."""

    scaling: Scaling | KernelColumns | None
    landmarks: NystroemMap | None
    estimator: Any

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
        """Return the estimator's predictions."""
        return self._ask(self.estimator.predict, features)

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
    features: Features, y: NDArray[Any], setting: Hyperparameters, options: TrainingOptions
) -> Predictor:
    """Fit everything on these rows, and calibrate a classifier."""
    scaling, landmarks = fit_scaling(features, options), None
    X = scaling.apply(features)
    if options.approximate and not setting.kernel.definition.is_linear:
        n_components = options.components or DEFAULT_COMPONENTS
        landmarks = NystroemMap.fit(X, setting.kernel, n_components, options.seed)
        X = _mapped(X, landmarks, options.threads)
    estimator = make_estimator(setting, options, calibrated=True).set_params(
        verbose=len(y) >= _SLOW_ROWS
    )
    return Predictor(scaling, landmarks, estimator.fit(X, y).set_params(verbose=0))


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
