"""What a search fits and scores on each fold: classification or regression."""

from svm_selection.tasks.classification import Classification, FoldMachines
from svm_selection.tasks.interface import FitLog, Fold, FoldTrial, Task
from svm_selection.tasks.label_matrix import LabelMatrix
from svm_selection.tasks.own_fits import OwnFits
from svm_selection.tasks.regression import FoldRegressor, Regression

__all__ = [
    "Classification",
    "FitLog",
    "Fold",
    "FoldMachines",
    "FoldRegressor",
    "FoldTrial",
    "LabelMatrix",
    "OwnFits",
    "Regression",
    "Task",
]
