"""What a classifier says of rows that it was not trained on."""

from svm_selection.held_out.calibration import Calibration
from svm_selection.held_out.false_alarms import NormalScores, widespread_copies
from svm_selection.held_out.leave_one_out import leave_one_out_errors
from svm_selection.held_out.values import batch_out_of_fold_values, out_of_fold_values

__all__ = [
    "Calibration",
    "NormalScores",
    "batch_out_of_fold_values",
    "leave_one_out_errors",
    "out_of_fold_values",
    "widespread_copies",
]
