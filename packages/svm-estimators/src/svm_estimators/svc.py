"""The two kernel classifiers."""

from typing import Any

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_multiclass import Problems
from svm_solvers import Stopping, classification, nu_classification
from svm_solvers.smo import (
    ProgramBatch,
    Solutions,
    largest_nus,
    widened_to,
    with_costs,
    with_unit_margin,
)

from svm_estimators._base.kernel_classifier import KernelClassifier
from svm_estimators._base.parameters import ClassWeight, GammaOption, KernelOption, SchemeName
from svm_estimators._base.reporting import warn


class SVC(KernelClassifier):
    """The support vector classifier: the widest margin, less C times the shortfalls from it.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error. `numpy.inf` asks for a hard margin.
    kernel : str or callable, default="rbf"
        The name of a `svm_kernels.Kernel`, "precomputed", or a function of two sets of rows. The
        function is called on blocks if its whole matrix does not fit in `cache_size`.
    degree : int, default=3
        Of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is 1 / (n_features × X.var()), with rows weighted; "auto" is 1 / n_features.
        For "laplacian" and "chi2", "scale" is 1 / the rows' mean distance from their mean.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Whether to set aside rows that have settled. It changes the time, not the answer.
    probability : bool, default=False
        Whether to fit `predict_proba`, on out-of-fold values from five folds.
    tol : float, default=1e-3
        The KKT gap at which to stop.
    cache_size : float, default=200
        Megabytes for kernel values. Narrow data needs none: its values are faster to recompute.
    class_weight : dict or "balanced", default=None
        Multiplies C, class by class.
    verbose : bool, default=False
        Whether to show a progress bar on standard error.
    max_iter : int, default=-1
        The most steps, of SMO or pivots, for each machine; −1 for no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each machine.
    break_ties : bool, default=False
        Whether tied votes go to the more confident class, and not to the earlier one.
    random_state : int or RandomState, default=None
        Seeds the folds of `probability`. None means 0.
    multi_class : {"ovo", "ovr"}, default="ovo"
        Whether to train a machine for each pair of classes, or for each class against the rest.
    n_jobs : int, default=None
        Threads; None means every core that this process may use. Results do not depend on it.
    max_time : float, default=None
        Seconds after which to stop with a warning, keeping the model so far.
    warm_start : bool, default=False
        Whether to start from the last fit's multipliers.

    Attributes
    ----------
    classes_, class_weight_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_SV,)
        Row numbers, grouped by class.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
    n_support_ : ndarray of shape (n_classes,)
    dual_coef_ : ndarray or sparse matrix of shape (n_classes − 1, n_SV)
        Label times multiplier, in LIBSVM's layout. One-vs-rest has a row for each machine.
    intercept_, n_iter_ : ndarray of shape (n_machines,)
    coef_ : ndarray or sparse matrix of shape (n_machines, n_features)
        With the linear kernel.
    platt_ : ndarray of shape (n_machines, 2)
        With `probability`: A and B of P = 1 / (1 + exp(A·f + B)), where P and f > 0 both stand for
        the machine's later class (one-vs-one) or its own class (one-vs-rest).
    kkt_gap_ : float
        The largest of the machines' KKT gaps.
    duality_gap_ : float
        The primal objective minus the dual, summed over the machines.
    stop_reason_ : str
        "converged", "max_iter", "max_time", "precision", "stalled", "unbounded" or "no_margin";
        "imported" for a model that another library fitted.
    fit_status_ : int
        0 if the fit converged, else 1.

    Examples
    --------
    >>> model = SVC(kernel="linear", C=10).fit([[1, 1], [3, 3]], ["no", "yes"])
    >>> model.coef_, model.intercept_
    (array([[0.5, 0.5]]), array([-2.]))
    >>> model.predict([[9, 9]])
    array(['yes'], dtype='<U3')
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: GammaOption = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: SchemeName = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        multi_class: SchemeName = "ovo",
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def _programs(self, problems: Problems, costs: Floats) -> ProgramBatch:
        joined = classification(problems.signs, self.C * costs)
        return ProgramBatch(joined, problems.rows, problems.starts)


class NuSVC(KernelClassifier):
    """The support vector classifier, with the share of margin errors in place of C.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight is inside the margin, and at least this share is support
        vectors. It can be at most twice the smaller class's share. If only the weights make it
        infeasible, the fit warns, and favours the heavier class as a very small C would.

    The other parameters and the attributes are those of `SVC`.

    Examples
    --------
    >>> NuSVC(kernel="linear").fit([[1, 1], [3, 3]], [0, 1]).coef_
    array([[0.5, 0.5]])
    """

    _finds_margin = True

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: GammaOption = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: SchemeName = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        multi_class: SchemeName = "ovo",
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def _programs(self, problems: Problems, costs: Floats) -> ProgramBatch:
        signs, starts = problems.signs, problems.starts
        largest = largest_nus(signs, costs, starts)
        is_lowered = largest < self.nu
        if is_lowered.any():
            # scikit-learn accepts any weights with a ν that suits the rows, so that must not fail.
            is_lowered &= self.nu <= largest_nus(signs, np.abs(signs), starts)
        if is_lowered.any():
            message = (
                f"With these weights nu can be at most {largest[is_lowered].min():.4g}, not "
                f"{self.nu:g}, so the margin is widened at the lighter class's expense. "
                "Lower nu, or even out the weights."
            )
            warn(message, UserWarning)
        nus = np.where(is_lowered, largest, self.nu)
        joined = nu_classification(signs, nus, costs, starts=starts)
        return ProgramBatch(joined, problems.rows, starts)

    def _finished(
        self, gram: Gram, batch: ProgramBatch, solutions: Solutions, stopping: Stopping
    ) -> Solutions:
        return with_unit_margin(widened_to(self.nu, batch, solutions))

    def _with_costs(
        self, batch: ProgramBatch, solutions: Solutions
    ) -> tuple[ProgramBatch, Solutions]:
        return with_costs(batch, solutions)
