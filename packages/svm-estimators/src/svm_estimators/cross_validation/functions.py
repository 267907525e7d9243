"""The public functions. Each hands what batches cannot do exactly to scikit-learn's own."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

# These names keep their meaning when `patch_sklearn` changes the module's.
from sklearn.model_selection import cross_val_predict as plain_predict
from sklearn.model_selection import cross_val_score as plain_score
from sklearn.model_selection import permutation_test_score as plain_permutation_test
from sklearn.utils import check_random_state, indexable
from sklearn.utils.parallel import Parallel, delayed
from svm_kernels.arrays import Floats
from svm_runtime import progress_bar
from svm_selection.many_fits import Folds, Trial, column_sets, permutations

from svm_estimators.cross_validation.batching import Batches, NotBatchedError, require


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    error_score: float | str = np.nan,
) -> Floats:
    """Return each split's score, as scikit-learn's function of this name does.

    Small fits of our estimators are solved in batches, on `n_jobs` threads; None means every core.

    Examples
    --------
    >>> from svm_estimators import SVC
    >>> cross_val_score(SVC(), [[0], [1], [8], [9]], [0, 0, 1, 1], cv=2)
    array([1., 1.])
    """
    call = dict(locals())
    with suppress(NotBatchedError):
        batches = Batches(call)
        splits = batches.splits(y)
        if not batches.is_repeatable:  # If scikit-learn takes over, it must get the same splits.
            splits = call["cv"] = list(splits)
        return np.array(list(batches.each_split(splits)))
    return np.asarray(plain_score(**call))


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str | None = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Return each row's prediction by the fit that held it out, as scikit-learn's function does."""
    call = dict(locals())
    with suppress(NotBatchedError):
        batches = Batches(call)
        scheme, given = batches.learner.scheme, vars(batches.machine)
        if method == "decision_function":  # scikit-learn numbers the classes anew for this.
            require(scheme and not isinstance(given["class_weight"], dict))
            require(given.get("decision_function_shape") != "ovo")
        call["cv"] = list(batches.splits(y))
        rows = np.concatenate([np.sort(test) for _, test in call["cv"]])
        require(rows.dtype.kind == "i" and np.array_equal(np.sort(rows), range(len(batches.y))))
        values = np.concatenate(list(batches.each_split(call["cv"])))[rows.argsort()]
        if scheme is not None and method == "predict":
            return batches.classes[scheme.winners(values)]
        return values[:, 0] if scheme is None or scheme.n_classes == 2 else scheme.scores(values)
    return plain_predict(**call)


def permutation_test_score(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_permutations: int = 100,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
    scoring: Any = None,
    params: dict[str, Any] | None = None,
) -> Any:
    """Return the mean score, those with shuffled targets, and p, as scikit-learn's function does.

    With `groups`, targets are shuffled within each. scikit-learn's skips that for a list of names.
    """
    groups = np.asarray(groups) if isinstance(groups, list | tuple) else groups
    call = dict(locals())
    with suppress(NotBatchedError):
        batches = Batches(call)
        require(isinstance(n_permutations, int | np.integer) and n_permutations > 0)
        require(isinstance(random_state, int | np.integer | np.random.RandomState | None))
        # Shuffling changes nothing if each group has one target, of which scikit-learn may warn.
        require(groups is None or len(set(zip(groups, batches.y, strict=True))) > len(set(groups)))
        random, folds_of = check_random_state(random_state), batches.folds_by_order()
        orders = permutations(len(batches.y), n_permutations, groups, random)
        scores = np.empty(n_permutations + 1)
        trials = (Trial(k, batches.targets[own], folds_of(own)) for k, own in enumerate(orders))
        for (number, targets, folds, _), found in batches.run(trials, len(scores)):
            if found is None:
                shuffled = targets if batches.classes is None else batches.classes[targets]
                options = {"scoring": scoring, "params": params, "error_score": "raise"}
                found = plain_score(estimator, X, shuffled, cv=folds.splits(), **options)
            scores[number] = np.add.reduce(found) / len(found)
        return scores[0], scores[1:], (np.sum(scores[1:] >= scores[0]) + 1.0) / len(scores)
    return plain_permutation_test(**call)


def feature_set_scores(
    estimator: Any,
    X: Any,
    y: Any,
    feature_sets: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
) -> Floats:
    """Cross-validate on each set of columns, with the same folds; return an array of sets × folds.

    Parameters
    ----------
    feature_sets : sequence, or sparse matrix of shape (n_sets, n_features)
        Each set is a list of column numbers, a mask or a slice; or the non-zeros of a row.

    The other parameters are those of `cross_val_score`.

    Examples
    --------
    >>> from svm_estimators import SVC
    >>> X = [[0, 1], [1, 2], [8, 2], [9, 1]]
    >>> feature_set_scores(SVC(), X, [0, 0, 1, 1], [[0], [1]], cv=2)
    array([[1., 1.],
           [0., 0.]])
    """
    X, y, groups = indexable(X if hasattr(X, "shape") else np.asarray(X), y, groups)
    cv = list(check_cv(cv, y, classifier=is_classifier(estimator)).split(X, y, groups))
    call = dict(locals())
    if len(X.shape) != 2:
        raise ValueError(f"X needs a row for each sample and a column for each feature: {X.shape}.")
    if isinstance(feature_sets, Iterator):
        feature_sets = list(feature_sets)
    n_sets = sum(1 for _ in column_sets(feature_sets, X.shape[1]))  # It checks them all first.
    scores, sets = np.empty((n_sets, len(cv))), column_sets(feature_sets, X.shape[1])
    alone = partial(plain_score, estimator, y=y, cv=cv, scoring=scoring, params=params)
    table = getattr(X, "iloc", X)
    with suppress(NotBatchedError):
        batches, folds = Batches(call), Folds.of(cv, X.shape[0])
        trials = (Trial(k, batches.targets, folds, columns) for k, columns in enumerate(sets))
        for trial, found in batches.run(trials, n_sets):
            scores[trial.number] = found or alone(table[:, trial.columns])
        return scores
    calls = (delayed(alone)(table[:, columns]) for columns in sets)
    with progress_bar("Sets", n_sets, verbose) as advance:
        for number, found in enumerate(Parallel(n_jobs, return_as="generator")(calls)):
            scores[number] = found
            advance(1)
    return scores
