"""The estimators that choose their own settings, or their threshold, by cross-validation."""

from svm_estimators.search.classifier import SVCCV
from svm_estimators.search.cross_validated import SearchWarning
from svm_estimators.search.detector import OneClassSVMCV
from svm_estimators.search.regressor import SVRCV

__all__ = ["SVCCV", "SVRCV", "OneClassSVMCV", "SearchWarning"]
