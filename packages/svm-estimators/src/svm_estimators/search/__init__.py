"""The estimators that choose their own settings, or their threshold, by cross-validation."""

from svm_estimators.search.classifier import SVCCV
from svm_estimators.search.detector import OneClassSVMCV
from svm_estimators.search.regressor import SVRCV
from svm_estimators.search.results import SearchWarning, results_table, settings_of

__all__ = ["SVCCV", "SVRCV", "OneClassSVMCV", "SearchWarning", "results_table", "settings_of"]
