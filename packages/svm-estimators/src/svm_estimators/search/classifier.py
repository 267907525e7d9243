"""Tune a classifier's C and γ by cross-validation, refit, and calibrate, in one call."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from svm_kernels.arrays import Floats
from svm_multiclass import SCHEMES
from svm_selection import Classification, Family, Split
from svm_solvers.smo.path import FOLDS_AT_ONCE

from svm_estimators._base.estimator import ManyTargetsMixin
from svm_estimators._base.inputs import class_codes, listed_class_weights, weighted_labels
from svm_estimators._base.kernel_classifier import check_scheme_fits
from svm_estimators._base.parameters import ClassWeight, SchemeName, is_given
from svm_estimators._base.probabilities import offers_probabilities, wants_probabilities
from svm_estimators.search.base import Kernels, Search
from svm_estimators.search.scoring import Judge
from svm_estimators.svc import SVC

_DEFAULT_CS = 0.1, 1.0, 10.0, 100.0, 1000.0
_NEARLY_ALL = 0.9


class SVCCV(ManyTargetsMixin, ClassifierMixin, Search):
    """An `SVC` that chooses its own C and γ, far faster than `GridSearchCV` can.

    With neither `Cs` nor `gammas` given, the settings race: those that fall behind are dropped, and
    the grid is widened while its edge is best. Otherwise every setting is scored on every fold.
    y may be a matrix of yes-or-no labels, which all get one setting.
    Under `joblib.parallel_config(backend="dask")` the search runs on a Dask cluster.

    Parameters
    ----------
    Cs : list of float, default=None
        None means 0.1, 1, 10, 100 and 1000, and in a race lower ones if a linear kernel needs them.
    gammas : list of float, default=None
        None means six values, from 1/64 to 16 times `gamma="scale"`.
    cv : int, splitter or iterable of (train, test), default=5
        An int means scikit-learn's `StratifiedKFold`, changed so that copies of a row, and the
        `groups` of `fit`, stay in one fold. A splitter, or groups, govern the calibration too.
    standardize : bool or "auto", default="auto"
        Whether to standardise the features, with the scaler refitted inside every fold. Sparse
        data, and data for a kernel that compares amounts, is scaled but not centred. With "auto", a
        race tries columns of very different scales both ways; a given grid takes them as they are.
    scoring : str or callable, default=None
        Any scikit-learn scorer; None means accuracy, with the classes weighed by `class_weight`.
        One that needs probabilities costs a calibrated fit for every setting and fold.
    kernel : str, callable or list of str, default="rbf"
        As in `SVC`, or several built-in kernels to choose among.
    max_time : float, default=None
        Seconds for the whole fit. The search stops with a warning after three quarters of them,
        and the best of the settings that it finished is refitted in the rest.

    The other parameters are those of `SVC`. A precomputed or callable kernel has only C to tune.

    Attributes
    ----------
    best_params_ : dict
        "C", "gamma" and, from a list, "kernel". Ties go to the earlier kernel, the lower γ, then
        the lower C. A machine whose values span less than `tol` is chosen only if all do.
    best_score_ : float
        The best mean of the folds' scores. Having been chosen as the best, it is a little hopeful.
    best_estimator_ : SVC, or a Pipeline of "scaler" and "svc" if it standardises
        Refitted on all rows.
    cv_results_, best_index_, n_splits_, scorer_ :
        As in `GridSearchCV`. A fold that was not run scores NaN, and so does its setting's mean.
    Cs_, gammas_ : ndarray
        The grid of the best kernel, as far as it was widened.
    held_out_values_ : ndarray of shape (n_samples,) or (n_samples, n_classes)
        The best setting's `decision_function` for each row, from the fit without it: the mean if
        several splits test the row, and NaN if none does.
    n_plateau_ : int
        How many other settings score within 0.005 of the best.
    coef_, intercept_ : ndarray
        With the linear kernel: the best model's, in the units of X.
    stop_reason_ : str
        As in `SVC`; "converged" only if every fit of the search and the refit did.

    Examples
    --------
    >>> X, y = np.arange(40.0)[:, None], np.repeat([0, 1, 0, 1], 10)
    >>> folds = [(np.arange(0, 40, 2), np.arange(1, 40, 2))]
    >>> SVCCV(Cs=[10], gammas=[1e-5, 0.1], cv=folds).fit(X, y).best_params_
    {'C': 10.0, 'gamma': 0.1}
    """

    _tuned = SVC
    score = Search.score  # not the mixin's

    def __init__(
        self,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        cv: Any = 5,
        standardize: bool | Literal["auto"] = "auto",
        scoring: Any = None,
        kernel: Kernels = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        multi_class: SchemeName = "ovo",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = False,
        max_time: float | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _machines(self, judge: Judge, weights: Floats, splits: list[Split]) -> Family:
        labels, y = weighted_labels(judge.y, weights, self.class_weight), judge.y
        n_fits = len(_DEFAULT_CS if self.Cs is None else self.Cs) * min(len(splits), FOLDS_AT_ONCE)
        check_scheme_fits(labels.scheme(self.multi_class), len(weights), n_fits)
        classes, codes = class_codes(y) if y.ndim == 1 else (np.arange(2), (y == 1).astype(int))
        tested = labels.codes[np.concatenate([split.test for split in splits])]
        untested = np.delete(labels.classes, tested[tested >= 0])
        if wants_probabilities(self) and y.ndim == 1 and len(untested):
            raise ValueError(
                f"probability=True calibrates on the folds of cv, which test no row of the class "
                f"{untested.tolist()[0]!r}. Use folds that test every class."
            )
        class_weights: Any = self.class_weight
        if isinstance(class_weights, dict):
            class_weights = listed_class_weights(class_weights, classes)
        task = Classification(codes, weights, class_weights, SCHEMES[self.multi_class])
        if self.scoring is not None and (self.scoring, self.class_weight) != ("accuracy", None):
            names = classes if y.ndim == 1 else labels.classes
            task = replace(task, judge=partial(judge.of_classifier, names))
        return Family([task], _DEFAULT_CS, tol=self.tol)

    def _refit(
        self, model: Any, X: Any, y: NDArray[Any], weights: Floats, folds: list[Split] | None
    ) -> list[str]:
        self.classes_ = model.fit(X, y, weights, calibration_folds=folds).classes_
        if self.held_out_values_.ndim > y.ndim:  # A class without weight has no column.
            columns = np.searchsorted(class_codes(y)[0], self.classes_)
            values = self.held_out_values_[:, columns]
            self.held_out_values_ = values if len(columns) > 2 else values[:, 1]
        if is_given(self.kernel) or y.ndim == 2 or model.stop_reason_ != "converged":
            return []
        n_rows = int(np.count_nonzero(weights))
        share = len(model.support_) / n_rows
        # A plane can split about two rows per feature in any way (Cover 1965), and rests on most
        # of them. So a high share is normal unless a pair of classes has more rows than that.
        if share <= _NEARLY_ALL or n_rows <= len(self.classes_) * X.shape[1]:
            return []
        return [
            f"Nearly every row ({share:.0%}) is a support vector, so the model may be memorising "
            "or learning nothing."
        ]

    def decision_function(self, X: Any) -> Any:
        """Return the best model's decision values."""
        return self._ask("decision_function", X)

    @available_if(offers_probabilities)
    def predict_proba(self, X: Any) -> Any:
        """Return the best model's class probabilities."""
        return self._ask("predict_proba", X)

    @available_if(offers_probabilities)
    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        return self._ask("predict_log_proba", X)
