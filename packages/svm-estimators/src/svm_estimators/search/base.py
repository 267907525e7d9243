"""What `SVCCV` and `SVRCV` share: the search, the refit, and the best model's scores."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import FitFailedWarning
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.kernel import KERNELS, KernelName
from svm_models.files import BOOLEAN, NONE, Rule, instance_of, one_of
from svm_runtime import no_fork, progress_bar
from svm_selection import Family, SearchResult, Split, Splitter, copies_in, search_families
from svm_selection.search import default_gammas, results_of, softer_Cs
from svm_solvers import StopReason

from svm_estimators._base.estimator import all_or_nothing
from svm_estimators._base.inputs import class_codes, row_weights
from svm_estimators._base.parameters import CALLABLE, KernelOption, is_given
from svm_estimators._base.reporting import warn
from svm_estimators.search.cross_validated import CrossValidated, SearchWarning
from svm_estimators.search.scoring import Judge, class_weighted_accuracy, score_with, takes_weights
from svm_estimators.search.standardizing import (
    fitted_scaler,
    is_uneven,
    scaled_by,
    standardized,
    standardized_scale_gamma,
)

Kernels = KernelOption | Sequence[KernelName]

_REFIT_SHARE = 0.25  # of `max_time` is kept for the refit
_ABOUT_AS_WELL = 0.01  # as a share of the score
_STANDARDIZED = (
    "The columns are unscaled, and scored better once the search had standardised them. So "
    "best_estimator_ is a pipeline, and best_params_ are for standardised columns. Pass "
    "standardize=True to skip the comparison, or False to keep the columns as they are."
)


def _grid_rule(description: str, lowest: float) -> Rule:
    """Allow None, or a list of finite numbers from `lowest` up."""

    def is_grid(values: Any) -> bool:
        array = np.asarray(values)
        is_numbers = array.ndim == 1 and array.size > 0 and array.dtype.kind in "iuf"
        return is_numbers and bool((np.isfinite(array) & (array >= lowest)).all())

    return Rule(description, is_grid) | NONE


def _is_kernel_list(names: Any) -> bool:
    is_list = isinstance(names, list | tuple) and len(names) > 0
    return is_list and all(map(one_of(*KERNELS).allows, names))


_POSITIVE_GRID = _grid_rule("a list of positive, finite numbers", math.ulp(0.0))
_RULES = {
    "Cs": _POSITIVE_GRID,
    "gammas": _POSITIVE_GRID,
    "epsilons": _grid_rule("a list of finite numbers from 0 up", 0.0),
    "kernel": one_of(*sorted([*KERNELS, "precomputed"]))
    | CALLABLE
    | Rule("a list of built-in kernels' names", _is_kernel_list),
    "scoring": instance_of("a str", str) | CALLABLE | NONE,
    "standardize": BOOLEAN | one_of("auto"),
}


class Search(CrossValidated):
    """The base of the searches. A subclass names the estimator to tune, and says what to fit."""

    _rules = _RULES

    def _machines(self, judge: Judge, weights: Floats, splits: list[Split]) -> Family:
        """Return the tasks, default values of C and tolerance that all kernels have in common."""
        raise NotImplementedError

    def _refit(
        self, model: Any, X: Any, y: NDArray[Any], weights: Floats, folds: list[Split] | None
    ) -> list[str]:
        """Fit the best model on all rows, calibrated on any `folds`; return doubts about it."""
        raise NotImplementedError

    def _scorer(self) -> Any:
        with no_fork:
            from sklearn.metrics import check_scoring, make_scorer

        if self.scoring is None and vars(self).get("class_weight") is not None:
            return make_scorer(class_weighted_accuracy, class_weight=self.class_weight)
        return check_scoring(self._tuned(), self.scoring)

    @property
    def _races(self) -> bool:
        return all(vars(self).get(name) is None for name in ("Cs", "gammas", "epsilons"))

    # Fitting

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search, then refit.

        Weights count in the fits and the scores. Under an integer `cv`, the rows of one of the
        `groups` stay in one fold; a splitter gets them as in scikit-learn.
        """
        self._check_parameters()
        max_time = math.inf if self.max_time is None else self.max_time
        deadline = time.monotonic() + max_time
        X, targets = self._training_data(X, y)
        weights = row_weights(sample_weight, len(targets))
        groups = None if groups is None else np.asarray(groups)
        splitter = Splitter(self._strata(targets), is_regressor(self), groups, copies=copies_in(X))
        all_splits = self._splits(X, targets, weights, splitter)
        judge = self._judge(targets, None if sample_weight is None else weights, splitter)
        machines = self._machines(judge, weights, all_splits)
        can_fit = self._can_fit(machines.tasks[0], all_splits)
        splits = list(compress(all_splits, can_fit))
        scalings = self._scalings(X, weights)
        families = [
            self._family(machines, X, weights, *own) for own in product(scalings, self._kernels)
        ]
        result = self._search(X, families, splits, splitter, (1 - _REFIT_SHARE) * max_time)
        self._keep_results(result, can_fit, len(targets))

        left = max(deadline - time.monotonic(), _REFIT_SHARE * max_time)
        best = self._tuned(**self._passed_on(**self.best_params_))
        best.max_time = None if self.max_time is None else left
        is_scaled = families[result.best.family].preprocess is not None
        scaler = fitted_scaler(X, weights, best.kernel) if is_scaled else None
        folds = None if self._draws_own_folds and groups is None else splits
        doubts = self._refit(best, scaled_by(scaler, X), targets, weights, folds)
        best.max_time, self.stop_reason_ = self.max_time, best.stop_reason_
        self.best_estimator_ = self._with_scaler(scaler, best)

        if is_scaled and self.standardize == "auto":
            warn(_STANDARDIZED, SearchWarning)
        if result.stop_reason == StopReason.MAX_TIME:
            self._record_stop(StopReason.MAX_TIME, "The search's unfinished settings score NaN.")
            return self
        if result.stop_reason != StopReason.CONVERGED:
            advice = "Some fits of the search did not converge. Try standardize=True, or lower Cs."
            self._record_stop(result.stop_reason, advice)
        doubts = result.edge_doubts(self._races) + doubts
        if doubts and not any(scalings) and is_uneven(X, weights, self.kernel):
            doubts = self._scale_doubts(X, weights, splits, result, machines, deadline) or doubts
        for doubt in doubts:
            warn(doubt, SearchWarning)
        return self

    def _strata(self, y: NDArray[Any]) -> NDArray[Any]:
        """Return what folds should hold in proportion: one number for each row."""
        if is_regressor(self):
            return y if y.ndim == 1 else y[:, 0]
        return class_codes(y)[1] if y.ndim == 1 else np.zeros(len(y), np.int64)

    def _judge(self, y: NDArray[Any], weights: Floats | None, splitter: Splitter) -> Judge:
        self.scorer_ = scorer = self._scorer()
        if weights is not None and not takes_weights(scorer):
            message = (
                f"The scorer {scorer!r} takes no sample_weight, so only the fits are weighted."
            )
            warn(message, SearchWarning)
        return Judge(scorer, y, weights, splitter, self._passed_on())

    def _can_fit(self, task: Any, splits: Sequence[Split]) -> list[bool]:
        can_fit, cause = [len(train) > 0 for train, _ in splits], "have no weight"
        if is_classifier(self):
            can_fit = [len(task.classes_in(train)) > 1 for train, _ in splits]
            cause = "hold only one class"
        problem = f"The training rows of {can_fit.count(False)} of the {len(splits)} folds {cause}"
        if not all(can_fit):
            if not any(can_fit):
                raise ValueError(f"{problem}. Use other folds.")
            message = f"{problem}, so their scores are NaN. The other folds choose the setting."
            warn(message, FitFailedWarning)
        return can_fit

    def _scalings(self, X: Any, weights: Floats) -> list[bool]:
        """List whether to standardise. Ties go to the first. A given grid is for X as it is."""
        if self.standardize != "auto":
            return [bool(self.standardize)]
        return [False, True] if self._races and is_uneven(X, weights, self.kernel) else [False]

    def _family(
        self, machines: Family, X: Any, weights: Floats, scales: bool, kernel: Any
    ) -> Family:
        if self.Cs is not None:
            machines = replace(machines, Cs=np.array(self.Cs, np.float64).tolist())
        elif self._races:
            softer = softer_Cs(machines.Cs[0], X, kernel, scales)
            machines = replace(machines, Cs=[*softer, *machines.Cs])
        if is_given(kernel):
            return replace(machines, given=kernel)
        if self.gammas is None:
            scale = standardized_scale_gamma if scales else scale_gamma
            gammas = default_gammas(kernel, scale(X, weights, kernel=kernel))
        else:
            gammas = np.array(self.gammas, np.float64).tolist()
        kernels = [Kernel(kernel, gamma, self.degree, self.coef0) for gamma in gammas]
        scaling = partial(standardized, weights=weights, kernel=kernel) if scales else None
        return replace(machines, kernels=kernels, preprocess=scaling)

    def _search(
        self, X: Any, families: list[Family], splits: list[Split], rows: Splitter, max_time: float
    ) -> SearchResult:
        n_fits = len(splits) * sum(len(f.tasks) * len(f.Cs) * len(f.kernels) for f in families)
        with progress_bar(type(self).__name__, n_fits, self.verbose) as advance:
            result = search_families(
                X,
                families,
                splits,
                race=rows if self._races else None,
                cache_bytes=self.cache_size * 2**20,
                n_jobs=self.n_jobs,
                on_progress=advance,
                max_time=max_time,
            )
            advance(n_fits)  # A race ends early.
        if np.isnan(result.best_score) and result.stop_reason != StopReason.MAX_TIME:
            raise result.failure or ValueError("Every setting scored NaN. Use fewer folds.")
        if result.failure and not isinstance(result.failure, TimeoutError):
            message = f"Scoring failed for some fits, whose scores are NaN: {result.failure!r}"
            warn(message, SearchWarning)
        return result

    def _keep_results(self, result: SearchResult, can_fit: Sequence[bool], n_rows: int) -> None:
        names = ["C", "gamma"] if is_classifier(self) else ["C", "epsilon", "gamma"]
        names += ["kernel"] if isinstance(self.kernel, list | tuple) else []
        epsilons = [0.0] if is_classifier(self) else self.epsilons_.tolist()
        first = result.best.family // len(self._kernels) * len(self._kernels)
        listed = range(first, first + len(self._kernels))  # the families with the winner's scaling
        self.cv_results_, self.best_index_ = results_of(result, listed, can_fit, epsilons, names)
        self.best_params_: Any = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        scores = {each: own for each, own in result.scores.items() if each.family in listed}
        self.n_splits_, self.n_plateau_ = len(can_fit), replace(result, scores=scores).n_plateau
        family = result.families[result.best.family]
        self.Cs_ = np.array(family.Cs, np.float64)
        self.gammas_ = np.array([kernel.gamma for kernel in family.kernels])
        values = np.empty(0) if result.held_out_values is None else result.held_out_values
        self.held_out_values_ = np.full((n_rows, *values.shape[1:]), np.nan)
        self.held_out_values_[: len(values)] = values

    def _scale_doubts(
        self,
        X: Any,
        weights: Floats,
        splits: Sequence[Split],
        result: SearchResult,
        machines: Family,
        deadline: float,
    ) -> list[str]:
        """Blame the unscaled columns, if a trial with standardised ones does about as well."""
        _, task, _, kernel = result.best
        gamma = standardized_scale_gamma(X, weights, kernel.name)
        scaling = partial(standardized, weights=weights, kernel=kernel.name)
        settings = [machines.tasks[task]], machines.Cs[1:3], [replace(kernel, gamma=gamma)]
        scaled = Family(*settings, scaling, tol=machines.tol)
        limits = {"n_jobs": self.n_jobs, "max_time": deadline - time.monotonic()}
        score = search_families(X, [scaled], splits, keeps_values=False, **limits).best_score
        if not score > result.best_score - _ABOUT_AS_WELL * abs(result.best_score):
            return []
        return [
            "The columns are unscaled, and the widest drowns the narrow ones. The best score is "
            f"{result.best_score:.3g}, and standardised columns reach {score:.3g} almost untuned. "
            "Pass standardize=True."
        ]

    # Predicting

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the best model as the search did."""
        machine, X = self._prepared(X)
        return score_with(self.scorer_, machine, X, y, sample_weight)

    @property
    def coef_(self) -> Matrix:
        """The best model's weights, in the units of X; linear kernel only."""
        weights = self._best_machine.coef_
        if self._best_machine is self.best_estimator_:
            return weights
        scale = self.best_estimator_[0].scale_
        return weights.multiply(1 / scale).tocsr() if sparse.issparse(weights) else weights / scale

    @property
    def intercept_(self) -> Floats:
        """The intercepts that go with `coef_`."""
        weights, intercepts = self.coef_, np.array(self._best_machine.intercept_)
        if self._best_machine is not self.best_estimator_ and self.best_estimator_[0].with_mean:
            intercepts -= weights @ self.best_estimator_[0].mean_
        return intercepts
