"""What a search fits and scores on each fold: classification or regression."""

from svm_selection.tasks.classification import Classification
from svm_selection.tasks.interface import FitLog, Fold, FoldFit, FoldTrial, OwnFits, Task
from svm_selection.tasks.regression import Regression, r_squared, variance_of

__all__ = [
    "Classification",
    "FitLog",
    "Fold",
    "FoldFit",
    "FoldTrial",
    "OwnFits",
    "Regression",
    "Task",
    "r_squared",
    "variance_of",
]
