"""The linear classifier that converges."""

from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats
from svm_multiclass import OneVsRest
from svm_solvers import Stopping, StopReason
from svm_solvers.linear import (
    Design,
    LinearSolution,
    SolverName,
    crammer_singer,
    l1_coordinate_descent,
    linear_classification,
    solve_linear,
)

from svm_estimators._base import (
    LINEAR_RULES,
    ClassWeight,
    ConvergentLinearMachine,
    Labels,
    LinearClassifier,
    Solver,
    all_or_nothing,
    one_of,
    seed_from,
    training_data,
    weighted_labels,
)

_RULES = LINEAR_RULES | {
    "loss": one_of("hinge", "squared_hinge"),
    "multi_class": one_of("crammer_singer", "ovr"),
    "penalty": one_of("l1", "l2"),
}


class LinearSVC(LinearClassifier, ConvergentLinearMachine):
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
        A step on a part of the rows counts in proportion.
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

    _rules = _RULES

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
        """Fit the model. The arguments are those of `SVC.fit`."""
        self._check_parameters()
        self._check_combination()
        X, targets = training_data(self, X, y, as_given=True)
        labels = weighted_labels(targets, sample_weight, self.class_weight, allow_one=True)
        design, seed = self._design(X), seed_from(self.random_state)
        classes = self._begin(labels.classes, design)
        is_smooth = (self.multi_class, self.penalty, self.loss) == ("ovr", "l2", "squared_hinge")
        stopping = self._stopping(is_smooth, (self.multi_class, self.penalty) == ("ovr", "l1"))

        solvers = self._solvers(design, labels, seed)
        solutions = self._solve_all(design, solvers, stopping, self.n_jobs, len(labels.classes))
        self._keep_weights(np.vstack([solution.weights for solution in solutions]), classes)

        def refit(fold_labels: Labels) -> Floats:
            pairs = zip(self._solvers(design, fold_labels, seed), solutions, strict=True)
            found = [solver(stopping, start) for solver, start in pairs]
            reasons.add(self._stop_reason(found))
            return np.vstack([solution.weights for solution in found])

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

    def _solvers(self, design: Design, labels: Labels, seed: int) -> list[Solver]:
        costs, is_joint = self.C * labels.costs, self.multi_class == "crammer_singer"
        if is_joint and len(labels.classes) > 2:
            return [partial(crammer_singer, design, labels.codes.clip(0), costs, seed=seed)]

        def solve(machine: int, stopping: Stopping, start: LinearSolution | None) -> LinearSolution:
            signs = self._signs(labels.codes, machine, len(labels.classes))
            if self._has_free_intercept and np.ptp(signs[costs > 0]) == 0:
                # The intercept alone fits one class, at an objective of 0 that no solver can prove.
                weights = np.zeros(design.size)
                weights[-1] = signs[costs.argmax()] / self.intercept_scaling
                return LinearSolution(weights, 0 * costs, 0.0, 0.0, 0, StopReason.CONVERGED)
            # For two classes, Crammer and Singer's problem is the hinge with twice the cost.
            problem = linear_classification(
                design,
                signs,
                2 * costs if is_joint else costs,
                squared=self.loss == "squared_hinge" and not is_joint,
                free_intercept=self._has_free_intercept,
            )
            if self.penalty == "l1" and not is_joint:
                return l1_coordinate_descent(problem, stopping, start)
            return solve_linear(problem, stopping, self.solver, start, seed)

        return [
            partial(solve, machine) for machine in range(OneVsRest(len(labels.classes)).n_machines)
        ]
