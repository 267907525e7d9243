"""Seeded rows and targets of known shapes."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.preprocessing import normalize

Rows = tuple[Any, Any]


def bits() -> Rows:
    """Three classes of 180 zeros and ones, of which the first 30 decide."""
    random = np.random.default_rng(0)
    X = random.random((4000, 180)) < 0.25
    return X, (X[:, :30] @ random.standard_normal((30, 3))).argmax(axis=1)


def checkerboard() -> Rows:
    X = np.random.default_rng(0).uniform(0, 4, (17_000, 2))
    return X, X.astype(int).sum(axis=1) % 2


def gaussians(n_rows: int, n_features: int, distance: float) -> Rows:
    random = np.random.default_rng(0)
    y = random.integers(0, 2, n_rows)
    return random.standard_normal((n_rows, n_features)) + y[:, None] * distance / n_features**0.5, y


def blobs(n_rows: int, n_features: int, n_classes: int, spread: float = 1.0) -> Rows:
    """Classes of equal size and unit noise, whose centres have this deviation."""
    random, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    centres = random.normal(0, spread, (n_classes, n_features))
    return centres[y] + random.standard_normal((n_rows, n_features)), y


def scans(n_rows: int, n_features: int, n_telling: int, shift: float) -> Rows:
    """Two classes in a few rows of noise, which differ only in the first columns."""
    X, y = np.random.default_rng(0).standard_normal((n_rows, n_features)), np.arange(n_rows) % 2
    X[:, :n_telling] += shift * y[:, None]
    return X, y


def texts(random: Generator, n_rows: int, n_words: int, length: int) -> Any:
    """Rows of so many draws from words with Zipf's frequencies."""
    words = (n_words ** random.random(n_rows * length)).astype(np.int32) - 1
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), length)
    return normalize(sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_rows, n_words)))


def words() -> Rows:
    """Texts with a linear rule for labels."""
    random = np.random.default_rng(0)
    X = texts(random, n_rows=6000, n_words=20_000, length=60)
    scores = X @ random.standard_normal(X.shape[1])
    return X, scores > np.median(scores)


def wave() -> Rows:
    random = np.random.default_rng(0)
    X = random.standard_normal((6000, 4))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(0, 0.1, len(X))


def clusters(n_rows: int, n_features: int) -> Rows:
    X, y = make_classification(n_rows, n_features, n_informative=10, flip_y=0.01, random_state=0)
    return X, y
