"""Readers of data files."""

from svm_datasets.files.libsvm_data import (
    MAX_FEATURE_INDEX,
    LibsvmRows,
    read_libsvm,
    read_libsvm_rows,
)
from svm_datasets.files.text import open_text, uncompressed

__all__ = [
    "MAX_FEATURE_INDEX",
    "LibsvmRows",
    "open_text",
    "read_libsvm",
    "read_libsvm_rows",
    "uncompressed",
]
