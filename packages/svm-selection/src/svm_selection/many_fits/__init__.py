"""Thousands of small fits in a few compiled calls, for permutation tests and searchlights."""

from svm_selection.many_fits.job import Job
from svm_selection.many_fits.learner import Learner
from svm_selection.many_fits.metrics import reader_of
from svm_selection.many_fits.trials import Folds, StratifiedFolds, column_sets
from svm_selection.many_fits.validation import NotBatchedError, Validation

__all__ = [
    "Folds",
    "Job",
    "Learner",
    "NotBatchedError",
    "StratifiedFolds",
    "Validation",
    "column_sets",
    "reader_of",
]
