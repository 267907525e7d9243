"""A setting of the search, with its target's scale, and the estimator that it stands for."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_estimators import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM
from svm_kernels import Kernel
from svm_kernels.arrays import Floats
from svm_models import KernelModel

from svm_cli.options import PRECOMPUTED, TrainingOptions

CACHE_MEGABYTES = 1024
_MOST_GROWTH = 10.0  # An exponential would turn one odd row into any price at all.


@dataclass(frozen=True)
class TargetScale:
    """The machine learns the target, or its logarithm. Predictions lie from `low` to `high`."""

    is_log: bool = False
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, y: Floats, is_log: bool, options: TrainingOptions) -> "TargetScale":
        """A target that is never negative stays so, unless a named kernel is left as it is."""
        if is_log:
            return cls(is_log=True, high=_MOST_GROWTH * float(y.max()))
        if not options.is_regression or options.names_kernel or y.min() < 0:
            return cls()
        return cls(low=0.0 if options.log_target is False else float(y.min()))

    def learnt(self, y: NDArray[Any]) -> NDArray[Any]:
        """Return targets as the machine learns them."""
        return np.log(y) if self.is_log else y

    def restored(self, values: Floats) -> Floats:
        """Return the machine's values as predictions."""
        with np.errstate(over="ignore"):
            low = -np.inf if self.low is None else self.low  # NumPy 2.0 needs one bound.
            return np.clip(np.exp(values) if self.is_log else values, low, self.high)


@dataclass(frozen=True)
class Hyperparameters:
    """One point of the search.

    `y_scale` is the standard deviation of a regression's `targets`, or 1, and the unit of ε.
    A precomputed kernel has no parameters either, so the linear one stands in for it here.
    """

    kernel: Kernel
    C: float = 1.0
    y_scale: float = 1.0
    epsilon: float = 0.1
    is_balanced: bool = False
    weighs_columns: bool = False
    targets: TargetScale = field(default_factory=TargetScale)

    @property
    def tol(self) -> float:
        return 1e-3 * self.y_scale


def uses_linear_solver(kernel: Kernel, options: TrainingOptions) -> bool:
    """Whether the machine is `LinearSVC` or `LinearSVR`, which rank better and are faster.

    `--kernel linear` keeps to the hinge, which LIBSVM can hold, except on text.
    """
    is_free = options.kernel is None or options.has_text
    return options.approximate or (
        kernel.definition.is_linear and is_free and not options.is_one_class
    )


def make_estimator(setting: Hyperparameters, options: TrainingOptions) -> Any:
    """Return an estimator that is not yet fitted."""
    kernel, y_scale, epsilon = setting.kernel, setting.y_scale, setting.epsilon * setting.y_scale
    classifying: dict[str, Any] = {
        "class_weight": "balanced" if setting.is_balanced else None,
        "random_state": options.seed,
    }
    if uses_linear_solver(kernel, options):
        # Squared losses are smooth, so Newton's method needs only a few passes over the rows.
        linear: dict[str, Any] = {"solver": "newton", "tol": 1e-2, "penalize_intercept": False}
        if options.has_text and kernel.definition.is_linear:  # Such rows are wide and sparse.
            linear |= {"solver": "auto", "penalize_intercept": not options.is_regression}
        if not options.is_regression:
            return LinearSVC(C=setting.C, n_jobs=options.threads, **linear, **classifying)
        loss: Any = "squared_epsilon_insensitive"
        return LinearSVR(C=setting.C / y_scale, epsilon=epsilon, loss=loss, **linear)
    common: dict[str, Any] = {
        "kernel": PRECOMPUTED if options.is_precomputed else kernel.name,
        "gamma": kernel.gamma,
        "degree": kernel.degree,
        "coef0": kernel.coef0,
        "tol": setting.tol,
        "cache_size": CACHE_MEGABYTES,
        "n_jobs": options.threads,
    }
    if options.nu is not None:
        return OneClassSVM(nu=options.nu, **common)
    if options.is_regression:
        return SVR(C=setting.C, epsilon=epsilon, **common)
    return SVC(C=setting.C, **common, **classifying)


def without_rows(estimator: Any) -> Any:
    """Under the linear kernel, give each machine its weights as its only support vector."""
    model = estimator.model_
    if not (isinstance(model, KernelModel) and model.is_linear):
        return estimator
    n_groups = len(model.n_support)
    # Each pair's vector belongs to the earlier class, whose multipliers are negative.
    owners, rivals = np.triu_indices(n_groups, 1) if n_groups > 1 else ([0], [1])
    sign, machines = -1.0 if n_groups > 1 else 1.0, np.arange(len(owners))
    weights = np.zeros((len(model.weights), len(machines)))
    weights[np.subtract(rivals, 1), machines] = sign
    n_support = np.bincount(owners, minlength=n_groups)
    parts: dict[str, Any] = {"support": machines, "n_support": n_support, "weights": weights}
    return estimator.with_model(replace(model, vectors=sign * model.coef, **parts))
