"""Which estimator the command fits for a setting."""

from dataclasses import dataclass
from typing import Any

from svm_estimators import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM
from svm_kernels import Kernel

from svm_cli.options import PRECOMPUTED, TrainingOptions

EPSILON, TOLERANCE = 0.1, 1e-3  # For regression both are in standard deviations of the target.
CACHE_MEGABYTES = 1024


@dataclass(frozen=True)
class Hyperparameters:
    """One point of the search. `y_scale` is a regression target's standard deviation, or 1.

    A precomputed kernel has no parameters either, so the linear one stands in for it here.
    """

    kernel: Kernel
    C: float
    y_scale: float = 1.0


def uses_linear_solver(kernel: Kernel, options: TrainingOptions) -> bool:
    """Whether the machine is `LinearSVC` or `LinearSVR`. On text they are faster, and better."""
    is_for_text = options.has_text and kernel.definition.is_linear and not options.is_one_class
    return options.approximate or is_for_text


def make_estimator(setting: Hyperparameters, options: TrainingOptions, calibrated: bool) -> Any:
    """Return an estimator that is not yet fitted."""
    kernel, y_scale = setting.kernel, setting.y_scale
    classifying: dict[str, Any] = {
        "class_weight": "balanced" if options.balanced else None,
        "probability": calibrated,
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
        return LinearSVR(C=setting.C / y_scale, epsilon=EPSILON * y_scale, loss=loss, **linear)
    common: dict[str, Any] = {
        "kernel": PRECOMPUTED if options.is_precomputed else kernel.name,
        "gamma": kernel.gamma,
        "degree": kernel.degree,
        "coef0": kernel.coef0,
        "tol": TOLERANCE * y_scale,
        "cache_size": CACHE_MEGABYTES,
        "n_jobs": options.threads,
    }
    if options.nu is not None:
        return OneClassSVM(nu=options.nu, **common)
    if options.is_regression:
        return SVR(C=setting.C, epsilon=EPSILON * y_scale, **common)
    return SVC(C=setting.C, **common, **classifying)
