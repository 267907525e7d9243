"""Tell the user how a fit ended."""

import inspect
import warnings

from svm_solvers import StopReason

_SCALE = "Scale the features (StandardScaler)"
EXPLANATIONS = {
    StopReason.MAX_ITER: f"Solver terminated early (max_iter). Raise it. {_SCALE} to need fewer.",
    StopReason.MAX_TIME: f"Solver terminated early (max_time). Raise it. {_SCALE} to need less.",
    StopReason.PRECISION: (
        f"The solver did not converge: float64 rounding hides any further progress. {_SCALE}, "
        "lower C or raise tol. Scaling helps most."
    ),
    StopReason.STALLED: (
        "The solver did not converge: the problem is too ill-conditioned. Try scaling the "
        "features (StandardScaler), or a lower C."
    ),
    StopReason.NO_MARGIN: (
        "The solver found no margin: nu is too small for classes that overlap this much, so the "
        "decision values are mostly noise. Raise nu."
    ),
    StopReason.UNBOUNDED: (
        "No hard margin exists: under this kernel, and within float64's precision, no function "
        "parts the classes or fits a regression's targets. With C=inf the multipliers then grow "
        "without bound. Use a finite C."
    ),
}


def warn(message: str, category: type[Warning]) -> None:
    """Warn in the name of the first caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("svm_estimators."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
