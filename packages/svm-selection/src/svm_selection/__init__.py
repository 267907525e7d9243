"""Stratified splits, out-of-fold values and a C and gamma search that shares work."""

from svm_selection.grid import Grid
from svm_selection.held_out import leave_one_out_errors, out_of_fold_values
from svm_selection.search import search_grid
from svm_selection.splits import Split, stratified_folds, stratified_split
from svm_selection.tasks import Classification, Regression

__all__ = [
    "Classification",
    "Grid",
    "Regression",
    "Split",
    "leave_one_out_errors",
    "out_of_fold_values",
    "search_grid",
    "stratified_folds",
    "stratified_split",
]
