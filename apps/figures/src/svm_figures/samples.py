"""The data behind the figures and the pitfalls, always drawn with the same seeds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from svm_datasets import digits, tumours
from svm_kernels.arrays import Floats, Indices
from svm_selection import stratified_split


@dataclass(frozen=True)
class Sample:
    """Rows to train on, and rows to test on."""

    X: Floats
    X_test: Floats
    y: Indices
    y_test: Indices

    def standardised(self) -> "Sample":
        """Scale both sides by the training rows' mean and deviation."""
        scaler = StandardScaler().fit(self.X)
        return Sample(scaler.transform(self.X), scaler.transform(self.X_test), self.y, self.y_test)

    def report(self, model: Any) -> dict[str, Any]:
        """Fit a kernel model, and return its size and its accuracies."""
        model.fit(self.X, self.y)
        return {
            "support vectors": len(model.support_),
            "training accuracy": model.score(self.X, self.y),
            "test accuracy": model.score(self.X_test, self.y_test),
        }


def _split(X: Floats, y: Indices, test_size: float) -> Sample:
    return Sample(*train_test_split(X, y, test_size=test_size, stratify=y, random_state=0))


def drawn_twice(generator: Callable[..., tuple[Floats, Indices]], noise: float) -> Sample:
    """200 rows to train on and 1,000 fresh ones to test on."""
    (X, y), (X_test, y_test) = generator(100, noise, seed=0), generator(500, noise, seed=1)
    return Sample(X, X_test, y, y_test)


def tumour_sample() -> Sample:
    X, y = tumours()
    train, test = stratified_split(y)
    return Sample(X[train], X[test], y[train], y[test])


def many_moons() -> Sample:
    X, y = datasets.make_moons(600, noise=0.25, random_state=0)
    return _split(X, y, 0.3).standardised()


def near_blobs() -> tuple[Floats, Indices]:
    """200 rows with labels 0 and 1, which a line almost separates."""
    centres = [(-1.5, -1), (1.5, 1)]
    X, y = datasets.make_blobs(200, centers=centres, cluster_std=1.1, random_state=1)
    return X, y


def overlapping_blobs() -> Sample:
    centres = [(-1, -0.7), (1, 0.7)]
    X, y = datasets.make_blobs(400, centers=centres, cluster_std=1.3, random_state=2)
    return _split(X, y, 0.5)


def one_huge_feature() -> Sample:
    X, y = datasets.make_classification(
        600, n_features=5, n_informative=3, n_redundant=0, random_state=3
    )
    X[:, 0] *= 1000
    return _split(X, y, 0.3)


def zeros_and_ones() -> Sample:
    X, y = digits()
    kept = np.flatnonzero(y < 2)
    return Sample(*train_test_split(X[kept], y[kept], test_size=0.3, random_state=42))
