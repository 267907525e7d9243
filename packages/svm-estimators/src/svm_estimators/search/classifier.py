"""Tune a classifier's C and γ by cross-validation, refit, and calibrate, in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from svm_kernels.arrays import Floats
from svm_selection import Classification, Split
from svm_selection.grid import DEFAULT_CS, has_too_many_support_vectors
from svm_solvers.smo.path import FOLDS_AT_ONCE

from svm_estimators._base import (
    SCHEMES,
    ClassWeight,
    KernelOption,
    SchemeName,
    check_scheme_fits,
    class_codes,
    is_given,
    listed_class_weights,
    offers_probabilities,
    warn,
    weighted_labels,
)
from svm_estimators.search.base import Plan, Search
from svm_estimators.search.results import SearchWarning
from svm_estimators.search.scoring import Judge, ScoredClassification
from svm_estimators.svc import SVC


class SVCCV(ClassifierMixin, Search):
    """An `SVC` that chooses its own C and γ, far faster than `GridSearchCV` can.

    Under `joblib.parallel_config(backend="dask")` the search runs on a Dask cluster.

    Parameters
    ----------
    Cs : list of float, default=None
        None means 0.1, 1, 10, 100 and 1000.
    gammas : list of float, default=None
        None means six values, from 1/64 to 16 times `gamma="scale"`.
    cv : int, splitter or iterable of (train, test), default=5
        An int means scikit-learn's `StratifiedKFold`, without shuffling.
    standardize : bool, default=False
        Whether to standardise the features, with the scaler refitted inside every fold. Sparse
        data, and data for a kernel that compares amounts, is scaled but not centred.
    scoring : str or callable, default=None
        Any scikit-learn scorer; None means accuracy. One that needs probabilities costs a
        calibrated fit for every setting and fold.
    max_time : float, default=None
        Seconds for the whole fit. The search stops with a warning after three quarters of them,
        and the best of the settings that it finished is refitted in the rest.

    The other parameters are those of `SVC`. A precomputed or callable kernel has only C to tune.

    Attributes
    ----------
    best_params_ : dict
        "C" and "gamma". Ties go to the smoother model: the lower γ, then the lower C.
    best_score_ : float
        The best mean of the folds' scores. Having been chosen as the best, it is a little hopeful.
    best_estimator_ : SVC, or a Pipeline of "scaler" and "svc" with `standardize`
        Refitted on all rows.
    cv_results_, best_index_, n_splits_, scorer_ :
        As in `GridSearchCV`.
    Cs_, gammas_ : ndarray
        The grid.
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

    _tuned, _default_scoring = SVC, "accuracy"
    score = Search.score  # not the mixin's

    def __init__(
        self,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        cv: Any = 5,
        standardize: bool = False,
        scoring: Any = None,
        kernel: KernelOption = "rbf",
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

    def _plan(self, judge: Judge, weights: Floats, splits: Sequence[Split]) -> Plan:
        self.Cs_ = np.array(DEFAULT_CS if self.Cs is None else self.Cs, np.float64)
        labels, scheme = (
            weighted_labels(judge.y, weights, self.class_weight),
            SCHEMES[self.multi_class],
        )
        n_fits = len(self.Cs_) * min(len(splits), FOLDS_AT_ONCE)
        check_scheme_fits(scheme(len(labels.classes)), len(weights), n_fits)
        classes, codes = class_codes(judge.y)
        class_weights: Any = self.class_weight
        if class_weights != "balanced":
            class_weights = listed_class_weights(class_weights, classes)
        task = Classification(codes, weights, class_weights, scheme)
        if self.scoring not in (None, "accuracy"):
            task = ScoredClassification(**vars(task), judge=judge, classes=classes)
        can_fit = [len(np.setdiff1d(labels.codes[split.train], [-1])) > 1 for split in splits]
        return Plan([task], can_fit, self.tol)

    def _refit(self, model: Any, X: Any, y: NDArray[Any], weights: Floats) -> None:
        self.classes_ = model.fit(X, y, weights).classes_
        if is_given(self.kernel) or model.stop_reason_ != "converged":
            return
        n_rows = int(np.count_nonzero(weights))
        share = len(model.support_) / n_rows
        if has_too_many_support_vectors(share, n_rows, X.shape[1], len(self.classes_)):
            message = (
                f"Nearly every row ({share:.0%}) is a support vector, so the model may be "
                "memorising or learning nothing. Check that the features are scaled."
            )
            warn(message, SearchWarning)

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
