"""The check that a converted machine answers as the original does."""

from copy import copy
from typing import Any

import numpy as np
import sklearn
from scipy import sparse

from svm_estimators.io.scikit_learn.private import first_rows, narrow_csr

_N_ROWS, _WIDEST_DENSE = 8, 100_000
_STEP = 0.17  # from one support vector towards another; halfway could be exactly on the boundary
# A misread attribute is wrong in its first digit, whereas rounding can reach the fifth in a sum
# over unscaled data.
_VALUE_TOLERANCE = 1e-3
# LIBSVM ends its coupling of probabilities early, and scikit-learn's copy couples even two classes.
_PROBABILITY_TOLERANCE = 0.02


def check_agreement(ours: Any, theirs: Any, with_probabilities: bool) -> None:
    """Raise `ValueError` unless two machines agree on a few rows, by each method that both have."""
    ours, theirs = _without_names(ours), _without_names(theirs)
    X = _trial_rows(ours)
    method = "decision_function" if hasattr(ours, "decision_function") else "predict"
    try:
        if with_probabilities:
            difference = np.abs(ours.predict_proba(X) - theirs.predict_proba(X)).max()
            _require(difference <= _PROBABILITY_TOLERANCE, "the probabilities differ")
        if not hasattr(theirs, method):
            return
        values, other = getattr(ours, method)(X), getattr(theirs, method)(X)
        tolerance = _VALUE_TOLERANCE * np.abs(values).max() + np.finfo(float).eps ** 0.5
        is_close = values.shape == other.shape and np.abs(values - other).max() <= tolerance
        _require(is_close, "the decision values differ")
        if method != "predict":
            is_clear = (np.abs(values).reshape(len(values), -1) > tolerance).all(axis=1)
            _require((ours.predict(X) == theirs.predict(X))[is_clear].all(), "the labels differ")
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(
            f"The converted {type(ours).__name__} failed its check against the original under "
            f"scikit-learn {sklearn.__version__}: {error}"
        ) from error


def _require(condition: Any, complaint: str) -> None:
    if not condition:
        raise ValueError(f"{complaint}.")


def _without_names(machine: Any) -> Any:
    machine = copy(machine)
    vars(machine).pop("feature_names_in_", None)
    return machine


def _trial_rows(ours: Any) -> Any:
    """Return rows near the support vectors, where a kernel's values are not all zero."""
    if callable(getattr(ours, "kernel", None)):
        return first_rows(ours._training_rows, _N_ROWS)
    rng, width = np.random.default_rng(0), ours.n_features_in_
    vectors = getattr(ours, "support_vectors_", np.empty((0, 0)))
    if vectors.shape[0]:
        first, second = rng.integers(vectors.shape[0], size=(2, _N_ROWS))
        X = (1 - _STEP) * vectors[first] + _STEP * vectors[second]
    elif width <= _WIDEST_DENSE or getattr(ours, "kernel", None) == "precomputed":
        X = rng.normal(size=(_N_ROWS, width))
    else:
        X = sparse.random_array((_N_ROWS, width), density=_WIDEST_DENSE / width, random_state=rng)
    return narrow_csr(X) if sparse.issparse(X) else X
