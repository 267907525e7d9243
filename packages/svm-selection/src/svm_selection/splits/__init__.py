"""Which rows belong together, and the splits that respect it."""

from svm_selection.splits.copies import copies_in
from svm_selection.splits.splitter import Splitter
from svm_selection.splits.stratified import Split, stratified_folds, stratified_split

__all__ = ["Split", "Splitter", "copies_in", "stratified_folds", "stratified_split"]
