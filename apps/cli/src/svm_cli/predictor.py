"""From features to answers: the scaling, perhaps Nyström's map, and a fitted estimator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from svm_estimators import SVC, SVR, LinearSVC, LinearSVR
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.runtime import map_in_threads, require_memory, thread_count

from svm_cli.features import Features, Scaling
from svm_cli.landmarks import DEFAULT_COMPONENTS, Landmarks
from svm_cli.messages import progress
from svm_cli.recipe import Recipe
from svm_cli.tuning import CACHE_MEGABYTES, EPSILON, TOLERANCE, Setting

_BATCH_ROWS = 20_000
_SLOW_ROWS = 20_000  # From here on a fit is long enough for a progress bar.


@dataclass(frozen=True)
class Predictor:
    """`scaling` is None for a model from elsewhere, which takes one of the blocks as it is."""

    scaling: Scaling | None
    landmarks: Landmarks | None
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
    features: Features, y: NDArray[Any], setting: Setting, recipe: Recipe
) -> Predictor:
    """Fit everything on these rows, and calibrate a classifier."""
    scaling, landmarks = Scaling.fit(features, recipe.standardize), None
    X = scaling.apply(features)
    if recipe.approximate and setting.kernel.name != "linear":
        n_components = recipe.components or DEFAULT_COMPONENTS
        landmarks = Landmarks.fit(X, setting.kernel, n_components, recipe.seed)
        X = _mapped(X, landmarks, recipe.threads)
    estimator = _estimator(setting, recipe).set_params(verbose=len(y) >= _SLOW_ROWS)
    return Predictor(scaling, landmarks, estimator.fit(X, y).set_params(verbose=0))


def _mapped(X: Matrix, landmarks: Landmarks, threads: int | None) -> Floats:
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


def _estimator(setting: Setting, recipe: Recipe) -> Any:
    kernel, unit = setting.kernel, setting.unit
    classifying: dict[str, Any] = {
        "class_weight": "balanced" if recipe.balanced else None,
        "probability": True,
        "random_state": recipe.seed,
    }
    if recipe.approximate:
        # Squared losses are smooth, so Newton's method needs only a few passes over the rows.
        linear: dict[str, Any] = {"solver": "newton", "tol": 1e-2, "penalize_intercept": False}
        if not recipe.is_regression:
            return LinearSVC(C=setting.C, n_jobs=recipe.threads, **linear, **classifying)
        loss: Any = "squared_epsilon_insensitive"
        return LinearSVR(C=setting.C / unit, epsilon=EPSILON * unit, loss=loss, **linear)
    common: dict[str, Any] = {
        "C": setting.C,
        "kernel": kernel.name,
        "gamma": kernel.gamma,
        "degree": kernel.degree,
        "coef0": kernel.coef0,
        "tol": TOLERANCE * unit,
        "cache_size": CACHE_MEGABYTES,
        "n_jobs": recipe.threads,
    }
    if recipe.is_regression:
        return SVR(epsilon=EPSILON * unit, **common)
    return SVC(decision_function_shape="ovo", **common, **classifying)
