"""Seeded data in the plane. The same arguments always give the same rows."""

import numpy as np
from numpy.typing import NDArray

from svm_datasets.examples import Dataset


def moons(n_per_class: int = 100, noise: float = 0.25, seed: int = 0) -> Dataset:
    """Return two interlocking half circles: class −1, then class +1."""
    random = np.random.default_rng(seed)
    upper = _on_circle(random.uniform(0, np.pi, n_per_class))
    lower = np.array([1.0, 0.5]) - _on_circle(random.uniform(0, np.pi, n_per_class))
    X = np.vstack([upper, lower]) + noise * random.standard_normal((2 * n_per_class, 2))
    return X, np.repeat([-1, 1], n_per_class)


def rings(n_per_class: int = 100, noise: float = 0.1, seed: int = 0) -> Dataset:
    """Return a ring of radius 0.4 (class −1) inside one of radius 1 (class +1)."""
    random = np.random.default_rng(seed)
    radii = np.repeat([0.4, 1.0], n_per_class)[:, None]
    X = radii * _on_circle(random.uniform(0, 2 * np.pi, 2 * n_per_class))
    return X + noise * random.standard_normal(X.shape), np.repeat([-1, 1], n_per_class)


def blobs(n_rows: int = 100, n_classes: int = 2, radius: float = 2.0, seed: int = 0) -> Dataset:
    """Return shuffled rows from unit Gaussians spaced evenly on a circle, labelled from 0."""
    if n_classes < 1:
        raise ValueError(f"n_classes must be at least 1, not {n_classes}.")
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n_rows) % n_classes)
    return radius * _on_circle(2 * np.pi * y / n_classes) + random.standard_normal((n_rows, 2)), y


def _on_circle(angles: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.column_stack([np.cos(angles), np.sin(angles)])
