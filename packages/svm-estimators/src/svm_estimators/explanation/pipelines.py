"""Find the machine inside searches and pipelines, and trace its columns back to those of X."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.utils.validation import check_is_fitted
from svm_kernels.arrays import Indices, as_rows

from svm_estimators._base import Estimator, Machine, features

Steps = list[Callable[[Any], Any]]


def unwrapped(model: Any) -> tuple[Steps, Machine]:
    """Return the steps that rows go through, and the machine that they reach."""
    steps: Steps = []
    while not isinstance(model, Machine):
        if hasattr(model, "steps"):
            steps += [step.transform for _, step in model.steps[:-1] if hasattr(step, "transform")]
            model = model[-1]
        elif hasattr(model, "best_estimator_"):
            best = model.best_estimator_
            if isinstance(model, Estimator):
                inner, best = unwrapped(best)
                steps.append(partial(_inside_search, model, inner))
            model = best
        else:
            check_is_fitted(model)
            raise TypeError(
                f"{type(model).__name__} of {type(model).__module__} is no model of Wide Margin. "
                "from_sklearn converts those of sklearn.svm."
            )
    return steps, model


def _inside_search(search: Estimator, steps: Steps, X: Any) -> Any:
    """Our searches check the columns' names themselves, and hand on arrays."""
    with config_context(transform_output="default"):
        return transformed(steps, features(search, X))


def transformed(steps: Steps, X: Any) -> Any:
    """Return X after all the steps."""
    for step in steps:
        X = step(X)
    return X


def players_after(steps: Steps, X: Any, background: Any, players: Indices) -> Indices:
    """Return the player from which each transformed column comes, or refuse steps that mix them.

    A step does not say what it reads, so try it: for each bit of the players' numbers, let those
    that have it come from X and the others from the background, and then the other way round. Every
    column must follow one side. Each row meets the other table's first.
    """
    n_rows, n_others = X.shape[0], background.shape[0]
    own = _rows(X, np.pad(np.arange(n_rows), (0, n_others)), like=X)
    other = _rows(background, np.pad(np.arange(n_others), (n_rows, 0)), like=X)
    of_own, of_other = (as_rows(transformed(steps, rows)) for rows in (own, other))
    found = np.zeros(of_own.shape[1], np.int64)
    for bit in range(int(players.max()).bit_length()):
        has_bit = (players >> bit) % 2 == 1
        ones, zeros = (
            as_rows(transformed(steps, _mixed(own, other, m))) for m in (has_bit, ~has_bit)
        )
        lacks_bit = _agree(ones, of_other) & _agree(zeros, of_own)
        if not (lacks_bit | (_agree(ones, of_own) & _agree(zeros, of_other))).all():
            raise ValueError(
                "A step of the pipeline mixes columns, as PCA and Normalizer do. Put those columns "
                "in one group, or explain the last step on the transformed rows."
            )
        found[~lacks_bit] += 2**bit
    return found


def _rows(table: Any, rows: Indices, like: Any) -> Any:
    if hasattr(like, "iloc"):
        return type(like)(table, columns=like.columns).iloc[rows].reset_index(drop=True)
    if sparse.issparse(like):
        return sparse.csr_array(table)[rows]
    return table.tocsr()[rows].toarray() if sparse.issparse(table) else np.asarray(table)[rows]


def _mixed(own: Any, other: Any, is_own: Any) -> Any:
    if sparse.issparse(own):
        return sparse.csr_array(own.multiply(is_own) + other.multiply(~is_own))
    if not hasattr(own, "iloc"):
        return np.where(is_own, own, other)
    mixed = other.copy()
    mixed[own.columns[is_own]] = own.loc[:, is_own]
    return mixed


def _agree(first: Any, second: Any) -> Any:
    """Say for each column whether two tables are equal in it."""
    return (first != second).sum(axis=0) == 0
