"""The seven estimators that this package and `sklearn.svm` both have."""

from typing import Any

from svm_estimators.io.scikit_learn.private import estimator_class
from svm_estimators.linear_svc import LinearSVC
from svm_estimators.linear_svr import LinearSVR
from svm_estimators.one_class import OneClassSVM
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR

NAMESAKES: dict[str, Any] = {
    kind.__name__: kind for kind in (SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR)
}


def our_name(model: Any) -> str:
    """Return which of our seven a model is, or the empty string."""
    return next((name for name, kind in NAMESAKES.items() if isinstance(model, kind)), "")


def their_name(model: Any) -> str:
    """Return which of scikit-learn's seven a model is, or the empty string."""
    return next((name for name in NAMESAKES if isinstance(model, estimator_class(name))), "")
