"""One-vs-one probabilities from the parts of scikit-learn and NumPy alone.

`svm_calibration.couple` minimises pᵀQp with Σp = 1, where Qᵢᵢ = Σⱼ rⱼᵢ² and Qᵢⱼ = −rᵢⱼ rⱼᵢ. The
minimum is proportional to the row sums of (2Q + 11ᵀ)⁻¹, which add up to at most 1. As
rᵢⱼ + rⱼᵢ = 1, that matrix is the identity plus a linear function of the squares r², so stock steps
can build it.
"""

from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.utils.extmath import safe_sparse_dot
from svm_kernels.arrays import Floats
from svm_multiclass import OneVsOne

from svm_estimators.io.scikit_learn.private import estimator_class


def coupling_pipeline(platt: Floats, n_classes: int) -> Any:
    """Return a model whose `decision_function` turns the pairs' values into class proportions."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    # A pair's value is positive for its earlier class. First come the later classes' logits.
    slopes, offsets = np.append(platt[:, 0], -platt[:, 0]), np.append(-platt[:, 1], platt[:, 1])
    functions = [
        partial(np.tile, reps=2),
        partial(np.multiply, slopes),
        partial(np.add, offsets),
        special.expit,
        np.square,
        partial(safe_sparse_dot, b=_squares_to_matrix(n_classes)),
        partial(np.add, np.eye(n_classes).ravel()),
        methodcaller("reshape", -1, n_classes, n_classes),
        np.linalg.inv,
        partial(np.sum, axis=2),
    ]
    identity = estimator_class("LinearSVC")()  # A pipeline must end in a predictor.
    identity.coef_, identity.intercept_ = np.eye(n_classes), np.zeros(n_classes)
    identity.classes_ = np.arange(n_classes)
    return make_pipeline(*map(FunctionTransformer, functions), identity)


def _squares_to_matrix(n_classes: int) -> Any:
    """A winner's r² goes to both cells of its pair, and twice to the loser's diagonal cell."""
    earlier, later = OneVsOne(n_classes).pairs.T
    winners, losers = np.append(later, earlier), np.append(earlier, later)
    cells = [winners * n_classes + losers, losers * n_classes + winners, losers * (n_classes + 1)]
    places = np.tile(np.arange(len(winners)), 3), np.concatenate(cells)
    weights = np.repeat([1.0, 1.0, 2.0], len(winners))
    return sparse.csr_array((weights, places), shape=(len(winners), n_classes**2))
