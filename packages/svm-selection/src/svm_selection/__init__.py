"""Splits that keep related rows together, held-out values, and a search that shares work."""

from svm_selection.held_out import leave_one_out_errors, out_of_fold_values
from svm_selection.search import Family, Grid, SearchResult, search_families, search_grid
from svm_selection.splits import Split, Splitter, copies_in, stratified_folds, stratified_split
from svm_selection.tasks import Classification, Regression

__all__ = [
    "Classification",
    "Family",
    "Grid",
    "Regression",
    "SearchResult",
    "Split",
    "Splitter",
    "copies_in",
    "leave_one_out_errors",
    "out_of_fold_values",
    "search_families",
    "search_grid",
    "stratified_folds",
    "stratified_split",
]
