"""Tune C and γ by cross-validation, refit, and calibrate, in one call."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.kernel import KERNELS, KernelName
from svm_selection import Classification, Grid, Split, search_grid
from svm_selection.grid import DEFAULT_CS, NEARLY_ALL, default_gammas
from svm_solvers.smo.path import FOLDS_AT_ONCE

from svm_estimators._base import (
    BOOLEAN,
    CALLABLE,
    NONE,
    SCHEMES,
    ClassWeight,
    Estimator,
    Rule,
    SchemeName,
    all_or_nothing,
    check_scheme_fits,
    class_codes,
    features,
    instance_of,
    listed_class_weights,
    offers_probabilities,
    one_of,
    progress_bar,
    row_weights,
    training_data,
    weighted_labels,
)
from svm_estimators.search_scoring import ScoredClassification, results_table, score_with
from svm_estimators.svc import SVC


def _is_grid(values: Any) -> bool:
    array = np.asarray(values)
    is_numbers = array.ndim == 1 and array.size > 0 and array.dtype.kind in "iuf"
    return is_numbers and bool((np.isfinite(array) & (array > 0)).all())


_GRID = Rule("a list of positive, finite numbers", _is_grid) | NONE
_RULES = {
    "Cs": _GRID,
    "gammas": _GRID,
    "kernel": one_of(*KERNELS),
    "scoring": instance_of("a str", str) | CALLABLE | NONE,
    "standardize": BOOLEAN,
}


class SearchWarning(UserWarning):
    """The search finished, but its best setting deserves a second look."""


class SVCCV(ClassifierMixin, Estimator):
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
        data is scaled but not centred.
    scoring : str or callable, default=None
        Any scikit-learn scorer; None means accuracy. One that needs probabilities costs a
        calibrated fit for every setting and fold.

    The other parameters are those of `SVC`.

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

    Examples
    --------
    >>> X, y = np.arange(40.0)[:, None], np.repeat([0, 1, 0, 1], 10)
    >>> folds = [(np.arange(0, 40, 2), np.arange(1, 40, 2))]
    >>> SVCCV(Cs=[10], gammas=[1e-5, 0.1], cv=folds).fit(X, y).best_params_
    {'C': 10.0, 'gamma': 0.1}
    """

    _rules = _RULES

    def __init__(
        self,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        cv: Any = 5,
        standardize: bool = False,
        scoring: Any = None,
        kernel: KernelName = "rbf",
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
    ) -> None:
        self._keep_parameters(locals())

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search, then refit. Weights count in the fits and the scores; `groups` go to `cv`."""
        from sklearn.metrics import check_scoring
        from sklearn.model_selection import check_cv

        self._check_parameters()
        X, targets = training_data(self, X, y)
        labels = weighted_labels(targets, sample_weight, self.class_weight)
        weights = row_weights(sample_weight, len(targets))
        self.scorer_ = check_scoring(SVC(), self.scoring)
        splitter = check_cv(self.cv, targets, classifier=True)
        splits = [_as_split(a, b, weights) for a, b in splitter.split(X, targets, groups)]
        preprocess = partial(_standardised, weights=weights) if self.standardize else None

        self.Cs_ = np.array(DEFAULT_CS if self.Cs is None else self.Cs, np.float64)
        scheme = SCHEMES[self.multi_class](len(labels.classes))
        check_scheme_fits(scheme, len(targets), len(self.Cs_) * min(len(splits), FOLDS_AT_ONCE))
        self.gammas_ = self._gammas(X, weights)
        kernels = [Kernel(self.kernel, g, self.degree, self.coef0) for g in self.gammas_.tolist()]
        n_fits = len(self.Cs_) * len(kernels) * len(splits)
        with progress_bar(type(self).__name__, n_fits, self.verbose) as advance:
            grid = search_grid(
                X,
                self._task(targets, weights, sample_weight is not None),
                [split for split in splits if len(split.test)],
                self.Cs_.tolist(),
                kernels,
                preprocess=preprocess,
                tol=self.tol,
                cache_bytes=self.cache_size * 2**20,
                n_jobs=self.n_jobs,
                on_progress=advance,
            )

        self.cv_results_, self.n_splits_ = results_table(grid), grid.scores.shape[2]
        self.best_index_ = int(np.ravel_multi_index(grid.best, grid.means.shape))
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_, self.n_plateau_ = float(grid.means[grid.best]), grid.plateau
        svc = self._refit(X, targets, weights)
        self.classes_ = svc.classes_
        _warn_about(grid, len(svc.support_) / np.count_nonzero(weights))
        return self

    def _svc(self) -> SVC:
        shared = set(SVC().get_params()) - {"verbose"}
        return SVC(**{name: value for name, value in vars(self).items() if name in shared})

    def _gammas(self, X: Matrix, weights: Floats) -> Floats:
        if self.gammas is not None:
            return np.array(self.gammas, np.float64)
        if self.standardize:  # Each feature that varies then has variance 1, centred or not.
            n_varying = np.count_nonzero(_fitted_scaler(X, weights).var_)
            return np.array(default_gammas(self.kernel, 1 / max(int(n_varying), 1)))
        return np.array(default_gammas(self.kernel, scale_gamma(X, weights)))

    def _task(self, y: NDArray[Any], weights: Floats, is_weighted: bool) -> Classification:
        classes, codes = class_codes(y)
        class_weights: Any = self.class_weight
        if class_weights != "balanced":
            class_weights = listed_class_weights(class_weights, classes)
        scheme = SCHEMES[self.multi_class]
        if self.scoring in (None, "accuracy"):
            return Classification(codes, weights, class_weights, scheme)
        return ScoredClassification(
            codes,
            weights,
            class_weights,
            scheme,
            template=self._svc(),
            classes=classes,
            scorer=self.scorer_,
            is_weighted=is_weighted,
        )

    def _refit(self, X: Matrix, y: NDArray[Any], weights: Floats) -> SVC:
        from sklearn.pipeline import Pipeline

        svc: SVC = self._svc().set_params(**self.best_params_)
        self.best_estimator_: Any = svc
        if self.standardize:
            scaler = _fitted_scaler(X, weights)
            self.best_estimator_ = Pipeline([("scaler", scaler), ("svc", svc)])
            X = scaler.transform(X)
        return svc.fit(X, y, weights)

    def _ask(self, method: str, X: Any) -> Any:
        check_is_fitted(self, "best_estimator_")
        return getattr(self.best_estimator_, method)(features(self, X))

    def predict(self, X: Any) -> Any:
        """Return the best model's labels."""
        return self._ask("predict", X)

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

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the best model as the search did."""
        check_is_fitted(self, "best_estimator_")
        return score_with(self.scorer_, self.best_estimator_, features(self, X), y, sample_weight)


def _as_split(train: ArrayLike, test: ArrayLike, weights: Floats) -> Split:
    """Turn row numbers or masks into row numbers, without the rows that have no weight."""
    fitted, tested = (np.arange(len(weights))[np.asarray(side)] for side in (train, test))
    return Split(fitted[weights[fitted] > 0], tested[weights[tested] > 0])


def _fitted_scaler(X: Matrix, weights: Floats) -> Any:
    from sklearn.preprocessing import StandardScaler

    return StandardScaler(with_mean=not sparse.issparse(X)).fit(X, sample_weight=weights)


def _standardised(X: Matrix, train: Indices, weights: Floats) -> Matrix:
    return _fitted_scaler(X[train], weights[train]).transform(X)


def _warn_about(grid: Grid, support_share: float) -> None:
    if not grid.converged:
        message = "Some fits of the search did not converge. Try standardize=True, or lower Cs."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    if grid.edges:
        message = (
            f"The best {' and '.join(grid.edges)} is on the edge of the grid, so a better setting "
            "may lie beyond it. Widen the grid on that side."
        )
        warnings.warn(message, SearchWarning, stacklevel=3)
    if support_share > NEARLY_ALL:
        message = (
            f"Nearly every row ({support_share:.0%}) is a support vector, so the model may be "
            "memorising or learning nothing. Check that the features are scaled."
        )
        warnings.warn(message, SearchWarning, stacklevel=3)
