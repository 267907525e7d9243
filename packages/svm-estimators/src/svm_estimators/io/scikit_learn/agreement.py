"""The check that a converted model answers as the original does, and the rows for it."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.utils import check_array
from svm_kernels.arrays import dense
from svm_kernels.gram import count_points
from svm_models.trial import N_TRIAL_ROWS, nudges, require_same, trial_rows

from svm_estimators._base.machine import Machine
from svm_estimators.io.scikit_learn.private import narrow_csr
from svm_estimators.nesting import is_fitted, parts_of, replaced, steps_of

_METHODS = "decision_function", "score_samples", "predict_proba", "transform", "predict"
_TOLERANCE = 1e-3  # a share of the values' range
_SLACK, _NUDGE, _WORDS_PER_TEXT, _MOST_ROWS = 1e-8, 1e-9, 8, 500
_PROBABILITY_SLACK = 0.02  # scikit-learn's LIBSVM couples even two classes, and ends that early.
_REFUSALS = AttributeError, IndexError, TypeError, ValueError  # of rows that a model cannot take


def check_agreement(ours: Any, theirs: Any, X: Any) -> None:
    """Raise `ValueError` unless two models agree on these rows, by each method that both have."""
    methods = [name for name in _METHODS if hasattr(ours, name) and hasattr(theirs, name)]
    if hasattr(ours, "decision_function") != hasattr(theirs, "decision_function"):
        methods = ["predict_proba"]  # The wrapper for probabilities predicts the likeliest class.
    nudged = [replaced(ours, partial(_nudged, way=way)) for way in (0, 1)]
    try:
        for name in methods:
            expected, found, *others = (_answer(each, name, X) for each in (ours, theirs, *nudged))
            slack = _PROBABILITY_SLACK if name == "predict_proba" else _SLACK
            require_same(name, found, expected, _TOLERANCE, slack, others)
    except _REFUSALS as error:
        raise ValueError(
            f"The converted model failed its check against the original under scikit-learn "
            f"{sklearn.__version__}: {error}. The usual causes are an unscaled column, on which "
            "scikit-learn's sums lose their digits, and probabilities that are in use but left out."
        ) from error


def _nudged(part: Any, _: bool, way: int) -> Any:
    if not (isinstance(part, Machine) and is_fitted(part)):
        return None
    model = part.model_
    return part.with_model(replace(model, intercepts=model.intercepts + nudges(model, _NUDGE)[way]))


def check_whole(ours: Any, theirs: Any, X: Any) -> bool:
    """Check a meta-estimator, and return whether there were rows for that.

    Without X, a pipeline is checked from the first step for which rows can be invented.
    """
    from sklearn.pipeline import make_pipeline

    if X is not None:
        check_agreement(ours, theirs, some_rows(X))
        return True
    our_steps, their_steps = steps_of(ours), steps_of(theirs)
    for start in range(len(our_steps)):
        tail = make_pipeline(*our_steps[start:])
        for rows in _candidate_rows(our_steps[start:]):
            try:
                _answer(tail, "predict" if hasattr(tail, "predict") else "transform", rows)
            except _REFUSALS:
                continue
            check_agreement(tail, make_pipeline(*their_steps[start:]), rows)
            return True
    return False


def _candidate_rows(steps: list[Any]) -> Iterator[Any]:
    """A meta-estimator mostly takes what the pipelines and machines inside it take."""
    *transformers, last = steps
    for part in [*parts_of(last), last]:
        with suppress(*_REFUSALS):
            yield invented_rows([*transformers, *steps_of(part)])


def invented_rows(steps: list[Any]) -> Any:
    """Return rows for a pipeline: its machine's trial rows, taken back through the transformers."""
    *transformers, last = steps
    if not isinstance(last, Machine):
        rows = _random_rows(last)
    elif hasattr(last, "_training_rows"):  # of a callable kernel
        rows = some_rows(last._training_rows)
    else:
        rows = trial_rows(last.model_)
    for transformer in reversed(transformers):
        try:
            with without_warnings():
                rows = check_array(transformer.inverse_transform(rows), accept_sparse="csr")
        except _REFUSALS:
            rows = _random_rows(transformer)
    return rows


def _random_rows(estimator: Any) -> Any:
    rng = np.random.default_rng(0)
    if hasattr(estimator, "vocabulary_"):
        texts = rng.choice(list(estimator.vocabulary_), (N_TRIAL_ROWS, _WORDS_PER_TEXT))
        return [" ".join(words) for words in texts]
    return rng.random((N_TRIAL_ROWS, estimator.n_features_in_))


def some_rows(X: Any) -> Any:
    """Return evenly spaced rows of an array, a sparse matrix, a data frame or a list."""
    return (X.tocsr() if sparse.issparse(X) else X)[:: 1 + (count_points(X) - 1) // _MOST_ROWS]


def without_warnings() -> Any:
    """Invented rows have no names for their columns, and nothing that is said of them matters."""
    return warnings.catch_warnings(action="ignore")


def _answer(model: Any, method: str, X: Any) -> Any:
    with without_warnings():
        answer = getattr(model, method)(narrow_csr(X) if sparse.issparse(X) else X)
    return np.hstack(answer) if isinstance(answer, list) else dense(answer)  # a list, by target
