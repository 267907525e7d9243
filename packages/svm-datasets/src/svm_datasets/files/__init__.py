"""Readers of data files."""

from svm_datasets.files.libsvm_data import MAX_FEATURE_INDEX, read_libsvm

__all__ = ["MAX_FEATURE_INDEX", "read_libsvm"]
