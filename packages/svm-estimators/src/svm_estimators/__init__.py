"""Fast, exact replacements for the estimators of sklearn.svm."""

from svm_estimators.one_class import OneClassSVM
from svm_estimators.search import SVCCV, SearchWarning
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "SearchWarning",
]
