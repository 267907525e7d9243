"""Exact Shapley values for estimators, searches and pipelines."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from svm_kernels.arrays import Floats
from svm_models.explanation import players_after, players_of
from svm_models.explanation import shapley_values as model_shapley_values

from svm_estimators._base.attributes import is_turned
from svm_estimators._base.estimator import Estimator
from svm_estimators._base.validation import features
from svm_estimators.nesting import is_pipeline, opened


def shapley_values(model: Any, X: Any, background: Any, *, groups: Any = None) -> Floats:
    """Return what each feature adds to each row's decision value or prediction, exactly.

    These are interventional Shapley values: a feature that is left out takes each background row's
    value in turn. A row's values add up to its `decision_function`, or a regressor's `predict`,
    less the background's mean. So with two classes a positive value speaks for `classes_[1]`.

    Votes have no such sum. One-vs-one with more classes is explained as by
    `decision_function_shape="ovo"`, whatever that is set to: a machine for each pair (0, 1),
    (0, 2), …, whose first class is positive. One-vs-rest has a machine for each class.

    Parameters
    ----------
    model : a fitted estimator, search or pipeline
        Its kernel is linear, RBF, Laplacian, χ² or intersection, or Tanimoto on zeros and ones.
        Each column that a pipeline makes must come from one column of X, or from one group.
    X, background : array, sparse matrix or data frame of shape (rows, n_features)
        The time grows with the product of their lengths. 100 background rows are usually enough.
    groups : list or dict of lists of columns, or a label for each column, optional
        Columns that count as one, by name or, unless a name is a number, by position. The result
        has the groups in their order, and then the other columns; or the labels in sorted order.

    Returns
    -------
    array of shape (rows, features), or (rows, features, machines) for several machines or targets

    Examples
    --------
    >>> from svm_estimators import SVC
    >>> model = SVC(kernel="linear", C=100).fit([[0, 0], [2, 4]], [0, 1])
    >>> shapley_values(model, [[2, 4]], background=[[0, 0]]).round(3)
    array([[0.4, 1.6]])
    """
    transformers, machine = opened(model)
    X, background = (each if hasattr(each, "shape") else np.array(each) for each in (X, background))
    for name, table in ("X", X), ("The background", background):
        if len(table.shape) != 2 or 0 in table.shape:
            raise ValueError(f"{name} must have rows and columns, but has shape {table.shape}.")
    if X.shape[1] != background.shape[1]:
        raise ValueError(f"X has {X.shape[1]} columns, but the background {background.shape[1]}.")
    players = players_of(groups, X)
    n_players = players.max() + 1
    transform = partial(_transformed, model)
    fitted, rows = machine._checked(transform(X))
    _, others = machine._checked(transform(background))
    if transformers:
        players = players_after(transform, X, background, players)
    # A model from a LIBSVM file adds the columns that X lacks.
    players = np.pad(players[: rows.shape[1]], (0, max(rows.shape[1] - len(players), 0)))
    n_jobs = getattr(machine, "n_jobs", None)
    values = model_shapley_values(fitted, rows, others, players, n_jobs)
    values = np.pad(values, [(0, 0), (0, n_players - values.shape[1]), (0, 0)])  # unused columns
    if is_turned(fitted.classes):
        values *= -1
    return values[:, :, 0] if values.shape[2] == 1 else values


def _transformed(model: Any, X: Any) -> Any:
    """Return X as the model's machine gets it."""
    if is_pipeline(model):
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        return _transformed(model[-1], X)
    if not hasattr(model, "best_estimator_"):
        return X
    if not isinstance(model, Estimator):
        return _transformed(model.best_estimator_, X)
    # Our searches check the columns' names themselves, and hand on arrays.
    with config_context(transform_output="default"):
        return _transformed(model.best_estimator_, features(model, X))
