"""The estimators that choose their own settings by cross-validation."""

from svm_estimators.search.classifier import SVCCV
from svm_estimators.search.regressor import SVRCV
from svm_estimators.search.results import SearchWarning, results_table, settings_of

__all__ = ["SVCCV", "SVRCV", "SearchWarning", "results_table", "settings_of"]
