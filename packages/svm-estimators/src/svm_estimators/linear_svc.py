"""The linear classifier that converges, and the C at which its L1-penalised path begins."""

from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_X_y
from svm_kernels.arrays import Floats
from svm_models import Classes
from svm_models.files import BOOLEAN, POSITIVE, one_of
from svm_multiclass import Labels, OneVsRest
from svm_solvers import StopReason
from svm_solvers.linear import (
    Classifiers,
    Design,
    LinearSolution,
    SolverName,
    aiming_past,
    crammer_singer,
    solve_classifiers,
    without_empty_columns,
)

from svm_estimators._base.estimator import ManyTargetsMixin, all_or_nothing
from svm_estimators._base.inputs import class_codes, weighted_labels
from svm_estimators._base.linear_classifier import LinearClassifier
from svm_estimators._base.linear_machine import (
    LINEAR_RULES,
    Advance,
    ConvergentLinearMachine,
    Starts,
    solve_alone,
)
from svm_estimators._base.parameters import ClassWeight, check_value, seed_from
from svm_estimators._base.probabilities import wants_probabilities
from svm_estimators._base.validation import training_data

_LOSS_SLOPES = {"squared_hinge": 2.0, "log": 0.5}  # at a margin of 0


class LinearSVC(ManyTargetsMixin, LinearClassifier, ConvergentLinearMachine):
    """A linear support vector classifier, for any number of rows and features.

    Its defaults are scikit-learn's, and differ from `SVC(kernel="linear")` in three ways: the
    squared hinge, a penalised intercept, and one-vs-rest.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" sets many weights to exactly 0. It needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : "auto" or bool, default="auto"
        Accepted for scikit-learn's sake. The optimum is the same, and `solver` chooses the method.
    tol : float, default=1e-4
        The fit has converged when the duality gap is at most this share of the objective. It goes
        on towards tol² (the squared hinge) or tol / 100 for up to about 300 passes over the data.
    C : float, default=1.0
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        "crammer_singer" fits all classes in one problem, and ignores `penalty` and `loss`.
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        A penalised intercept is this constant times the weight of a feature of this value.
    class_weight : dict or "balanced", default=None
    verbose : int, default=0
        Whether to show a progress bar on standard error.
    random_state : int or RandomState, default=None
        Seeds the order of coordinate descent, and the folds of `probability`. None means 0.
    max_iter : int, default=1000
        The most Newton steps, or passes over the data; under the L1 penalty, rounds of about ten.
        A step on a part of the rows counts in proportion, and a pass that many classes share
        as a fifth.
    penalize_intercept : bool, default=True
        False gives the textbook SVM, whose answer does not depend on where the origin is.
    solver : {"auto", "dual_cd", "interior_point", "newton"}, default="auto"
        For the L2 penalty. "auto" chooses by shape, and changes method if one stalls.
        "interior_point" is for the hinge and fewer than 5,000 features.
    probability : bool, default=False
        Whether to fit `predict_proba`, on out-of-fold values from five folds.
    warm_start : bool, default=False
        Whether to keep each fit's solution to start the next, if that has the same shape.
    n_jobs : int, default=None
        Threads, for classes and folds; None means every core that this process may use.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
        A matrix of yes-or-no labels has a row for each label.
    intercept_ : ndarray of shape (1,) or (n_classes,); 0.0 without `fit_intercept`
    n_iter_ : int
        The most that any class took.
    duality_gap_ : float
        The objective, summed over the machines, is at most this far above its optimum.
    stop_reason_, platt_ :
        As in `SVC`.

    Examples
    --------
    >>> model = LinearSVC(loss="hinge", C=10, penalize_intercept=False).fit([[1], [3]], [0, 1])
    >>> model.coef_.round(3), model.intercept_.round(3)
    (array([[1.]]), array([-2.]))
    """

    _rules = LINEAR_RULES | {
        "loss": one_of("hinge", "squared_hinge"),
        "multi_class": one_of("crammer_singer", "ovr"),
        "penalty": one_of("l1", "l2"),
    }

    def __init__(
        self,
        penalty: Literal["l1", "l2"] = "l2",
        loss: Literal["hinge", "squared_hinge"] = "squared_hinge",
        *,
        dual: bool | Literal["auto"] = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: Literal["crammer_singer", "ovr"] = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: ClassWeight = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        penalize_intercept: bool = True,
        solver: SolverName = "auto",
        probability: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        calibration_folds: Any = None,
    ) -> Self:
        """Fit the model. The arguments are those of `SVC.fit`, so y may be a matrix of labels."""
        self._check_parameters()
        self._check_combination()
        X, targets = training_data(self, X, y, as_given=True, many_targets=True)
        labels = weighted_labels(targets, sample_weight, self.class_weight, allow_one=True)
        narrow, columns = without_empty_columns(X)
        design, classes = self._design(narrow), Classes(labels.classes, labels.scheme("ovr"))
        is_joint = self._is_joint(labels)
        self._begin(classes, design, self.warm_start or is_joint or classes.is_multilabel)

        solve = partial(self._solve, design, seed_from(self.random_state))
        n_problems = 1 if is_joint else classes.scheme.n_machines
        solutions = self._solve_all(design, partial(solve, labels), n_problems, len(labels.classes))
        self._keep_weights(np.vstack([each.weights for each in solutions]), columns, classes)

        def refit(fold_labels: Labels) -> Floats:
            found = solve(fold_labels, solutions, lambda _: None)
            reasons.add(self._stop_reason(found))
            return np.vstack([each.weights for each in found])

        reasons: set[StopReason] = set()
        self._calibrate(X, design, labels, refit, calibration_folds)
        self._record_calibration_stop(StopReason.overall(sorted(reasons)))
        return self

    def _check_combination(self) -> None:
        if self.multi_class == "crammer_singer":
            if self._has_free_intercept:
                raise ValueError("multi_class='crammer_singer' needs penalize_intercept=True.")
        elif (self.penalty, self.loss) == ("l1", "hinge"):
            raise ValueError(
                "Unsupported set of arguments: The combination of penalty='l1' and loss='hinge' "
                "is not supported."
            )

    def _is_joint(self, labels: Labels) -> bool:
        """Whether all classes are one problem. Two of them are just the hinge at twice the cost."""
        has_many_classes = labels.is_positive is None and len(labels.classes) > 2
        return self.multi_class == "crammer_singer" and has_many_classes

    def _solve(
        self, design: Design, seed: int, labels: Labels, starts: Starts, advance: Advance
    ) -> list[LinearSolution]:
        if self._is_joint(labels):
            costs = self.C * labels.costs
            solver = partial(crammer_singer, design, labels.codes.clip(0), costs, seed=seed)
            stopping = aiming_past(self.tol, self.max_iter, is_smooth=False)
            return solve_alone(solver, stopping, starts, advance)

        signs, factors = labels.tables()
        costs = self.C * factors
        squared, is_l1 = self.loss == "squared_hinge", self.penalty == "l1"
        if self.multi_class == "crammer_singer":
            costs, squared, is_l1 = 2 * costs, False, False
        return solve_classifiers(
            Classifiers(design, signs, costs, squared, self._has_free_intercept),
            aiming_past(self.tol, self.max_iter, squared and not is_l1, is_l1),
            "l1" if is_l1 else self.solver,
            starts,
            seed,
            keep_beta=self.warm_start or wants_probabilities(self),
            advance=advance,
        )


def l1_min_c(
    X: Any,
    y: ArrayLike,
    *,
    loss: Literal["squared_hinge", "log"] = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
) -> float:
    """Return the C up to which an L1-penalised classifier has no weight other than 0.

    A weight leaves 0 once the loss pulls on it harder than its penalty of 1.

    Examples
    --------
    >>> l1_min_c([[-1.0], [3.0]], [0, 1])
    0.125
    """
    check_value("l1_min_c", "loss", loss, one_of(*_LOSS_SLOPES))
    check_value("l1_min_c", "fit_intercept", fit_intercept, BOOLEAN)
    check_value("l1_min_c", "intercept_scaling", intercept_scaling, POSITIVE)
    X, labels = check_X_y(X, y, accept_sparse="csr")
    design = Design(X, intercept_scaling if fit_intercept else 0.0)
    classes, codes = class_codes(labels)
    problems = OneVsRest(len(classes)).problems(codes)
    pull = max(float(np.abs(design.combination(signs)).max()) for _, signs in problems)
    if pull == 0:
        raise ValueError(
            "Ill-posed l1_min_c calculation: on this data every weight is 0 for any C."
        )
    return 1.0 / (_LOSS_SLOPES[loss] * pull)
