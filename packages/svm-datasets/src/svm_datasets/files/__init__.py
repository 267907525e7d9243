"""Readers of data files."""

from svm_datasets.files.libsvm_data import (
    MAX_FEATURE_INDEX,
    MAX_LINE_LENGTH,
    LibsvmRows,
    add_features,
    finite_number,
    read_libsvm,
    read_libsvm_rows,
)
from svm_datasets.files.text import open_text, uncompressed

__all__ = [
    "MAX_FEATURE_INDEX",
    "MAX_LINE_LENGTH",
    "LibsvmRows",
    "add_features",
    "finite_number",
    "open_text",
    "read_libsvm",
    "read_libsvm_rows",
    "uncompressed",
]
