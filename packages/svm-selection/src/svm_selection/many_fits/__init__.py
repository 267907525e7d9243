"""Thousands of small fits in a few compiled calls, for permutation tests and searchlights."""

from svm_selection.many_fits.job import Job
from svm_selection.many_fits.learner import Learner
from svm_selection.many_fits.metrics import reader_of
from svm_selection.many_fits.trials import Folds, StratifiedFolds, Trial, column_sets, permutations

__all__ = [
    "Folds",
    "Job",
    "Learner",
    "StratifiedFolds",
    "Trial",
    "column_sets",
    "permutations",
    "reader_of",
]
