"""Made-up data for each layout, so that every loop can be compiled ahead of time."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from svm_kernels.arrays import Floats, Matrix


def uniform(n_rows: int, n_features: int) -> Floats:
    """Amounts between 0 and 1, which every kernel accepts."""
    return np.random.default_rng(0).random((n_rows, n_features))


def _thinned(n_rows: int, n_features: int, density: float) -> Floats:
    draws = uniform(n_rows, n_features)
    return np.where(draws < density, draws / density, 0.0)


# Data for each layout that the kernels and the linear solvers choose among, by its rows.
SAMPLES: dict[str, Callable[[int], Matrix]] = {
    "dense": lambda n: uniform(n, 8),
    "wide": lambda n: uniform(n, 200),
    "sparse": lambda n: sparse.csr_array(_thinned(n, 200, 0.05)),
    "sparse with a centre": lambda n: sparse.csr_array(_thinned(n, 200, 0.05) + np.eye(1, 200)),
    "text": lambda n: sparse.csr_array(_thinned(n, 4000, 0.04)),
    "collinear": lambda n: uniform(n, 400) + 10 * uniform(n, 1),
    "mostly zero": lambda n: _thinned(n, 200, 0.05),
    "pixels": lambda n: np.floor(256 * uniform(n, 200)) / 255,
    "bits": lambda n: np.ceil(_thinned(n, 512, 0.3)),
    "indicators": lambda n: sparse.csr_array(np.ceil(_thinned(n, 512, 0.01))),
    "far apart": lambda n: uniform(n, 8) * 1e7,
    "far apart and sparse": lambda n: sparse.csr_array(_thinned(n, 200, 0.05) * 1e7),
}
