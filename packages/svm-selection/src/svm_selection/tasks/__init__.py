"""What a search fits and scores on each fold: classification or regression."""

from svm_selection.tasks.classification import Classification, FoldMachines, balancing_weights
from svm_selection.tasks.interface import Fold, Task
from svm_selection.tasks.regression import Regression

__all__ = ["Classification", "Fold", "FoldMachines", "Regression", "Task", "balancing_weights"]
