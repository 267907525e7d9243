"""Tune a regression's C, γ and ε by cross-validation, and refit, in one call."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from svm_kernels.arrays import Floats
from svm_selection import Family, Regression, Split
from svm_selection.search import EPSILONS, deviation_of

from svm_estimators._base.estimator import ManyTargetsMixin
from svm_estimators.search.base import Kernels, Search
from svm_estimators.search.scoring import Judge
from svm_estimators.svr import SVR

_DEFAULT_CS = 0.1, 1.0, 10.0, 100.0  # in standard deviations of the target
# `SVR`'s tol is in the units of y, and is too coarse for a target that varies by less than this.
_SMALL_DEVIATION = 0.1


class SVRCV(ManyTargetsMixin, RegressorMixin, Search):
    """An `SVR` that chooses its own C, γ and ε, far faster than `GridSearchCV` can.

    Its default grids follow the standard deviation s of the target, which needs no scaling.
    With none of `Cs`, `gammas` and `epsilons` given, they are raced as in `SVCCV`.
    y may have a column for each of many targets, which all get one setting.

    Parameters
    ----------
    Cs : list of float, default=None
        None means 0.1, 1, 10 and 100 times s.
    epsilons : list of float, default=None
        None means 0.03, 0.1 and 0.3 times s.
    cv : int, splitter or iterable of (train, test), default=5
        An int means scikit-learn's `KFold`, changed as in `SVCCV`, and shuffled if the rows are
        sorted by their target.
    scoring : str or callable, default=None
        Any scikit-learn scorer; None means R².
    tol : float, default=1e-3
        The search's fits stop at a KKT gap of tol × s. The refit stops at tol, as `SVR` does,
        unless s is below 0.1.

    The other parameters and the attributes are those of `SVCCV`.

    Attributes
    ----------
    best_params_ : dict
        "C", "epsilon" and "gamma". Ties go to the higher ε, then the lower γ, then the lower C.
    best_estimator_ : SVR, or a Pipeline of "scaler" and "svr" if it standardises
    Cs_, epsilons_, gammas_ : ndarray
        The grid.
    held_out_values_ : ndarray of the shape of y
        The best setting's prediction for each row, by the fit without it.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-3, 3, (100, 1))
    >>> SVRCV(Cs=[10], gammas=[1e-3, 1], epsilons=[0.01, 0.5]).fit(X, np.sin(X[:, 0])).best_params_
    {'C': 10.0, 'epsilon': 0.01, 'gamma': 1.0}
    """

    _tuned = SVR
    score = Search.score  # not the mixin's

    def __init__(
        self,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        epsilons: ArrayLike | None = None,
        cv: Any = 5,
        standardize: bool | Literal["auto"] = "auto",
        scoring: Any = None,
        kernel: Kernels = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float = 200,
        n_jobs: int | None = None,
        verbose: int = False,
        max_time: float | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _machines(self, judge: Judge, weights: Floats, splits: list[Split]) -> Family:
        y, deviation = np.asarray(judge.y, np.float64), deviation_of(judge.y, weights)
        epsilons = deviation * np.array(EPSILONS) if self.epsilons is None else self.epsilons
        self.epsilons_ = np.array(epsilons, np.float64)
        scores = partial(replace(judge, y=y).of_regressor, self.scoring is None)
        rising = sorted(self.epsilons_.tolist())
        tasks = [Regression(y, own, weights=weights, judge=partial(scores, own)) for own in rising]
        return Family(tasks, [deviation * C for C in _DEFAULT_CS], tol=self.tol * deviation)

    def _refit(
        self, model: Any, X: Any, y: NDArray[Any], weights: Floats, folds: list[Split] | None
    ) -> list[str]:
        deviation = deviation_of(y, weights)
        model.tol *= deviation if deviation < _SMALL_DEVIATION else 1.0
        model.fit(X, y, weights)
        return []
