"""A linear classifier that learns from a stream of rows."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_consistent_length, column_or_1d
from svm_kernels.arrays import Floats, Indices, dense
from svm_models import Classes
from svm_models.files import BOOLEAN, NONE, POSITIVE
from svm_multiclass import OneVsRest, signs_against_rest
from svm_runtime import map_in_threads
from svm_solvers.linear import (
    Design,
    PegasosResult,
    is_coarse,
    pegasos,
    require_even_columns,
    without_empty_columns,
)

from svm_estimators._base.estimator import all_or_nothing
from svm_estimators._base.inputs import (
    class_codes,
    listed_class_weights,
    row_weights,
    weighted_labels,
)
from svm_estimators._base.linear_classifier import LinearClassifier
from svm_estimators._base.parameters import ClassWeight, integer_from, seed_from
from svm_estimators._base.probabilities import wants_probabilities
from svm_estimators._base.validation import features, training_data
from svm_estimators.linear_svc import LinearSVC

_RULES = {
    "C": POSITIVE,
    "alpha": POSITIVE | NONE,
    "average": BOOLEAN,
    "batch_size": integer_from(1),
    "n_steps": integer_from(1) | NONE,
    "projection": BOOLEAN,
}
_DEFAULT_PASSES, _FEWEST_DRAWS = 20, 100_000
_N_RECORDS = 10
_AS_IN_LINEAR_SVC = "fit_intercept", "intercept_scaling", "class_weight", "probability", "n_jobs"


class PegasosSVC(LinearClassifier):
    """The hinge-loss linear SVM by stochastic subgradient descent, with a penalised intercept.

    It only approaches the optimum, with an error that falls like 1 / steps. Its use is
    `partial_fit`, for data that does not fit in memory; otherwise prefer `LinearSVC`. Its steps do
    not adapt to the columns' scales, so `partial_fit` refuses a column that dwarfs the others.

    Parameters
    ----------
    C : float, default=1.0
    alpha : float, default=None
        λ, in place of C. None means 1 / (C × rows), with the rows of the first batch under
        `partial_fit`; for a stream of n rows, give 1 / (C × n).
    n_steps : int, default=None
        The steps of `fit`. None means 20 passes over the data, and at least 100,000 rows.
        Where so few cannot come near the optimum, as on unscaled columns or at a large C, None
        also means that the solver of `LinearSVC` finishes the fit.
    batch_size : int, default=1
        Rows in each step.
    projection : bool, default=False
        Whether to keep the weights within the radius that the optimum is known to have.
    average : bool, default=True
        Whether to return the mean of the later iterates, and not the noisy last one.

    The other parameters are those of `LinearSVC`.

    Attributes
    ----------
    classes_, coef_, intercept_, platt_ :
        As in `LinearSVC`.
    alpha_ : float
        The λ in use.
    t_ : int
        The steps taken so far.
    last_weights_ : ndarray of shape (n_machines, n_features + 1)
        The last iterate, from which `partial_fit` goes on.
    objective_curve_ : ndarray of shape (n_records, 2)
        Steps of `fit`, and the regularised risk at each, summed over the machines.

    Examples
    --------
    >>> model = PegasosSVC(alpha=0.1)
    >>> for _ in range(100):
    ...     model = model.partial_fit([[-1.0], [1.0]], ["no", "yes"], classes=["no", "yes"])
    >>> model.predict([[0.7]])
    array(['yes'], dtype='<U3')
    """

    _rules = _RULES

    def __init__(
        self,
        *,
        C: float = 1.0,
        alpha: float | None = None,
        n_steps: int | None = None,
        batch_size: int = 1,
        projection: bool = False,
        average: bool = True,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: ClassWeight = None,
        probability: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model from the beginning."""
        self._check_parameters()
        X, targets = training_data(self, X, y, as_given=True)
        labels = weighted_labels(targets, sample_weight, self.class_weight, allow_one=True)
        narrow, columns = without_empty_columns(X)
        design, seed = self._design(narrow), seed_from(self.random_state)
        classes = Classes(labels.classes, OneVsRest(len(labels.classes)))
        self._begin(classes, design)
        self.alpha_ = self.alpha or 1 / (self.C * design.n_rows)
        draws = max(_DEFAULT_PASSES * design.n_rows, _FEWEST_DRAWS)
        n_steps = self.n_steps or math.ceil(draws / self.batch_size)
        signs, average = labels.tables()[0], 0.5 * self.average
        run = partial(self._run, design, signs, n_steps=n_steps, seed=seed, average=average)

        results = run(labels.costs, n_records=_N_RECORDS)
        self._keep_position(results, columns)
        risks = sum(result.objectives for result in results)
        self.objective_curve_ = np.column_stack([results[0].recorded_steps, risks])
        if self.n_steps is None and is_coarse(design, labels.costs, self.alpha_, n_steps):
            shared = {name: getattr(self, name) for name in _AS_IN_LINEAR_SVC}
            C = 1 / (self.alpha_ * design.n_rows)
            exact = LinearSVC(loss="hinge", C=C, random_state=seed, **shared)
            self._adopt(exact.fit(X, targets, sample_weight).model_)
            self.last_weights_ = self._weights()
            return self
        self._keep_weights(_weights_of(results), columns, classes)
        self._calibrate(X, design, labels, lambda fold: _weights_of(run(fold.costs)))
        return self

    @all_or_nothing
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass over a batch of rows. The first call must list all the `classes`."""
        self._check_parameters()
        if self.class_weight == "balanced" or wants_probabilities(self):
            raise ValueError(
                "class_weight='balanced' and probability=True need all the rows at once. With "
                "partial_fit, give a dict of class weights, and calibrate on held-out rows."
            )
        is_first = not hasattr(self, "t_")
        listed = np.unique([] if classes is None else classes)
        if is_first and len(listed) < 2:
            raise ValueError(
                "classes must be passed on the first call to partial_fit: two or more."
            )
        known = listed if is_first else self.classes_
        if classes is not None and not np.array_equal(listed, known):
            raise ValueError(
                f"classes={classes!r} is not the same as on the first call, {known!r}."
            )
        X, targets = features(self, X, reset=is_first, as_given=True), column_or_1d(y, warn=True)
        check_consistent_length(X, targets)
        present, positions = class_codes(targets)
        if not np.isin(present, known).all():
            raise ValueError(
                f"y has labels that are not in classes: {np.setdiff1d(present, known)}."
            )
        codes = np.searchsorted(known, present)[positions]
        class_weights = listed_class_weights(self.class_weight, known)
        costs = row_weights(sample_weight, len(codes)) * class_weights[codes]

        design, all_classes = self._design(X), Classes(known, OneVsRest(len(known)))
        self._begin(all_classes, design)
        self.alpha_ = self.alpha or (1 / (self.C * design.n_rows) if is_first else self.alpha_)
        before = 0 if is_first else self.t_
        if is_coarse(design, costs, self.alpha_, before + design.n_rows):
            require_even_columns(X, design, getattr(self, "feature_names_in_", range(X.shape[1])))
        results = self._run(
            design,
            signs_against_rest(codes, len(known)),
            costs,
            resume=not is_first,
            n_steps=math.ceil(design.n_rows / self.batch_size),
            average=float(self.average),
            seed=seed_from(self.random_state) + before,
        )
        weights = _weights_of(results)
        if self.average and not is_first:
            # A stream has no known end to average towards, so step t weighs in proportion to t².
            share = (before / results[0].n_steps) ** 3
            weights = share * self._weights() + (1 - share) * weights
        self._keep_weights(weights, None, all_classes)
        self._keep_position(results, None)
        return self

    def _weights(self) -> Floats:
        """Return the model as the solver has it, with the weight of the constant feature last."""
        return np.column_stack([dense(self.coef_), self.model_.intercepts / self.intercept_scaling])

    def _keep_position(self, results: list[PegasosResult], columns: Indices | None) -> None:
        last = np.vstack([result.last for result in results])
        self.last_weights_ = np.column_stack([self._coef_of(last, columns), last[:, -1]])
        self.t_: int = results[0].n_steps

    def _run(
        self, design: Design, signs: Any, costs: Floats, resume: bool = False, **options: Any
    ) -> list[PegasosResult]:
        def run_machine(machine: int) -> PegasosResult:
            return pegasos(
                design,
                signs[machine],
                self.alpha_,
                batch_size=self.batch_size,
                projection=self.projection,
                row_weights=costs,
                start=(self.last_weights_[machine], self.t_) if resume else None,
                **options,
            )

        return map_in_threads(run_machine, range(len(signs)), design.n_threads)


def _weights_of(results: list[PegasosResult]) -> Floats:
    return np.vstack([result.weights for result in results])
