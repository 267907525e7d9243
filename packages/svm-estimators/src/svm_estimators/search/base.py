"""What `SVCCV` and `SVRCV` share: the search, the refit, and answers from the best model."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.kernel import NegativeValueError
from svm_runtime import no_fork
from svm_selection import Grid, Split
from svm_selection.grid import default_gammas
from svm_selection.search import Limits, search_grids
from svm_selection.tasks import Task
from svm_solvers import StopReason

from svm_estimators._base import (
    BOOLEAN,
    CALLABLE,
    NONE,
    Estimator,
    Rule,
    all_or_nothing,
    features,
    instance_of,
    is_given,
    kernel_training_data,
    progress_bar,
    row_weights,
    warn,
)
from svm_estimators.search.results import (
    SearchWarning,
    choose,
    results_table,
    settings_of,
    summaries_of,
)
from svm_estimators.search.scoring import Judge, score_with, takes_weights
from svm_estimators.search.standardizing import (
    fitted_scaler,
    standardized,
    standardized_scale_gamma,
)

_REFIT_SHARE = 0.25  # of `max_time` is kept for the refit


def grid_rule(description: str, lowest: float) -> Rule:
    """Allow None, or a list of finite numbers from `lowest` up."""

    def is_grid(values: Any) -> bool:
        array = np.asarray(values)
        is_numbers = array.ndim == 1 and array.size > 0 and array.dtype.kind in "iuf"
        return is_numbers and bool((np.isfinite(array) & (array >= lowest)).all())

    return Rule(description, is_grid) | NONE


_POSITIVE_GRID = grid_rule("a list of positive, finite numbers", math.ulp(0.0))
SEARCH_RULES = {
    "Cs": _POSITIVE_GRID,
    "gammas": _POSITIVE_GRID,
    "scoring": instance_of("a str", str) | CALLABLE | NONE,
    "standardize": BOOLEAN,
}


@dataclass(frozen=True)
class Plan:
    """The tasks to search, which splits they can be fitted on, and the tolerance of those fits."""

    tasks: Sequence[Task]
    can_fit: Sequence[bool]
    tol: float


class Search(Estimator):
    """The base of the searches. A subclass names the estimator to tune, and plans its tasks."""

    _rules = SEARCH_RULES
    _tuned: ClassVar[Any]
    _default_scoring: ClassVar[str]

    def _plan(self, judge: Judge, weights: Floats, splits: Sequence[Split]) -> Plan:
        """Set the grids other than `gammas_`, and say what to fit."""
        raise NotImplementedError

    def _axes(self) -> dict[str, Floats]:
        """Return each parameter's grid, in the order of `GridSearchCV`."""
        return {"C": self.Cs_, "gamma": self.gammas_}

    def _refit(self, model: Any, X: Any, y: NDArray[Any], weights: Floats) -> None:
        """Fit the best model on all rows."""
        model.fit(X, y, weights)

    # Fitting

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search, then refit. Weights count in the fits and the scores; `groups` go to `cv`."""
        self._check_parameters()
        max_time = math.inf if self.max_time is None else self.max_time
        deadline = time.monotonic() + max_time
        X, targets = self._training_data(X, y)
        weights = row_weights(sample_weight, len(targets))
        splits = self._splits(X, targets, weights, groups)
        judge = self._judge(targets, None if sample_weight is None else weights)
        plan = self._plan(judge, weights, splits)
        self.gammas_ = self._gammas(X, weights)
        limits = Limits(
            plan.tol, self.cache_size * 2**20, self.n_jobs, (1 - _REFIT_SHARE) * max_time
        )
        grids = self._search(X, weights, plan, splits, limits)
        self._keep_results(grids, np.array(plan.can_fit))

        left = max(deadline - time.monotonic(), _REFIT_SHARE * max_time)
        best = self._tuned(**judge.parameters | self.best_params_)
        best.max_time = None if self.max_time is None else left
        self._refit(best, self._keep_best(best, X, weights), targets, weights)
        best.max_time, self.stop_reason_ = self.max_time, best.stop_reason_
        if grids[0].stop_reason == StopReason.MAX_TIME:
            self._record_stop(StopReason.MAX_TIME, "The search's unfinished settings score NaN.")
        elif not grids[0].converged:
            advice = "Some fits of the search did not converge. Try standardize=True, or lower Cs."
            self._record_stop(grids[0].stop_reason, advice)
        return self

    def _training_data(self, X: Any, y: ArrayLike) -> tuple[Any, NDArray[Any]]:
        if self.standardize and is_given(self.kernel):
            raise ValueError(
                "standardize=True needs a built-in kernel. Scale the features before computing a "
                "precomputed or callable one."
            )
        X, y = kernel_training_data(self, X, y, numeric=not is_classifier(self), finite=True)
        self._check_signs(X, self.kernel)
        return X, np.asarray(y)

    def _check_signs(self, X: Any, kernel: Any) -> None:
        """The best model sees scaled values and no names, so its own error would say less."""
        if not is_given(kernel):
            try:
                Kernel(kernel).check_signs(X)
            except NegativeValueError as error:
                names = getattr(self, "feature_names_in_", range(X.shape[1]))
                raise NegativeValueError(kernel, names[int(error.column)], error.value) from None

    def _splits(self, X: Any, y: NDArray[Any], weights: Floats, groups: Any) -> list[Split]:
        """Return the row numbers of each split, without the rows that have no weight."""
        with no_fork:
            from sklearn.model_selection import check_cv

        splits, rows = [], np.arange(len(y))
        for sides in check_cv(self.cv, y, classifier=is_classifier(self)).split(X, y, groups):
            train, test = (rows[np.asarray(side)] if len(side) else rows[:0] for side in sides)
            splits.append(Split(train[weights[train] > 0], test[weights[test] > 0]))
        return [split for split in splits if len(split.test)]

    def _judge(self, y: NDArray[Any], weights: Floats | None) -> Judge:
        with no_fork:
            from sklearn.metrics import check_scoring, get_scorer

        self.scorer_ = check_scoring(self._tuned(), self.scoring)
        scorer = self.scorer_ if self.scoring else get_scorer(self._default_scoring)
        if weights is not None and not takes_weights(scorer):
            message = (
                f"The scorer {scorer!r} takes no sample_weight, so only the fits are weighted."
            )
            warn(message, SearchWarning)
        shared = (vars(self._tuned()).keys() & vars(self).keys()) - {"verbose", "max_time"}
        return Judge(scorer, y, weights, {name: getattr(self, name) for name in shared})

    def _gammas(self, X: Matrix, weights: Floats) -> Floats:
        if is_given(self.kernel):
            return np.ones(1)
        if self.gammas is not None:
            return np.array(self.gammas, np.float64)
        scale = standardized_scale_gamma if self.standardize else scale_gamma
        return np.array(default_gammas(self.kernel, scale(X, weights, kernel=self.kernel)))

    def _search(
        self, X: Any, weights: Floats, plan: Plan, splits: Sequence[Split], limits: Limits
    ) -> list[Grid]:
        """Return a grid for each task, over the splits that can be fitted."""
        usable = list(compress(splits, plan.can_fit))
        if len(usable) < len(splits):
            cause = "hold only one class" if is_classifier(self) else "have no weight"
            n_unusable = len(splits) - len(usable)
            problem = f"The training rows of {n_unusable} of the {len(splits)} folds {cause}"
            if not usable:
                raise ValueError(f"{problem}. Use other folds.")
            message = f"{problem}, so their scores are NaN. The other folds choose the setting."
            warn(message, FitFailedWarning)
        kernels = self.kernel
        if not is_given(self.kernel):
            kernels = [Kernel(kernels, g, self.degree, self.coef0) for g in self.gammas_.tolist()]
        scale = partial(standardized, weights=weights, kernel=self.kernel)
        preprocess, Cs = scale if self.standardize else None, self.Cs_.tolist()
        n_fits = math.prod(map(len, self._axes().values())) * len(usable)
        with progress_bar(type(self).__name__, n_fits, self.verbose) as advance:
            return search_grids(X, plan.tasks, usable, Cs, kernels, limits, preprocess, advance)

    def _keep_results(self, grids: Sequence[Grid], was_fitted: NDArray[np.bool_]) -> None:
        choice, settings = choose(grids, self._axes().get("epsilon")), settings_of(self._axes())
        if grids[0].failure and not isinstance(grids[0].failure, TimeoutError):
            message = f"Scoring failed for some fits, whose scores are NaN: {grids[0].failure!r}"
            warn(message, SearchWarning)
        cells = np.stack([grid.scores for grid in grids], axis=1)
        scores = np.full((len(settings), len(was_fitted)), np.nan)
        scores[:, was_fitted] = cells.reshape(len(settings), -1)
        seconds = np.stack([grid.seconds for grid in grids], axis=1).reshape(len(settings), -1)
        self.cv_results_ = results_table(settings, scores, summaries_of(scores, seconds))
        self.best_index_ = int(np.ravel_multi_index(choice.cell, cells.shape[:3]))
        self.best_params_: Any = settings[self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.n_splits_, self.n_plateau_ = len(was_fitted), choice.n_plateau

    def _keep_best(self, model: Any, X: Any, weights: Floats) -> Any:
        """Set `best_estimator_` around a model, and return the rows to fit that model on."""
        with no_fork:
            from sklearn.pipeline import Pipeline

        self.best_estimator_: Any = model
        if not self.standardize:
            return X
        scaler = fitted_scaler(X, weights, self.kernel)
        self.best_estimator_ = Pipeline([("scaler", scaler), (self._tuned.__name__.lower(), model)])
        with config_context(transform_output="default"):
            return scaler.transform(X)

    def get_metadata_routing(self) -> Any:
        """Ask for `groups` exactly when `cv` does, unless `set_fit_request` says otherwise."""
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups", True) is None:
            wanted = get_routing_for_object(self.cv).split.requests.get("groups")
            request.fit.add_request(param="groups", alias=wanted or False)
        return request

    # Predicting

    @property
    def _best_machine(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        best = self.best_estimator_
        return best[-1] if hasattr(best, "steps") else best

    def _checked(self, X: Any) -> Any:
        kernel = self._best_machine.kernel
        X = X if callable(kernel) else features(self, X)
        self._check_signs(X, kernel)
        return X

    def _ask(self, method: str, X: Any) -> Any:
        X = self._checked(X)
        if self._best_machine is self.best_estimator_:
            return getattr(self.best_estimator_, method)(X)
        with config_context(transform_output="default"):
            return getattr(self.best_estimator_, method)(X)

    def predict(self, X: Any) -> Any:
        """Return the best model's predictions."""
        return self._ask("predict", X)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the best model as the search did."""
        X = self._checked(X)
        with config_context(transform_output="default"):
            return score_with(self.scorer_, self.best_estimator_, X, y, sample_weight)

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
