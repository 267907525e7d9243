"""From a data file to labelled rows of numbers."""

from svm_cli.reading.cells import category_key, is_number, number_in
from svm_cli.reading.columns import Column, ColumnChoices
from svm_cli.reading.dataset import Dataset, Schema, Target, labelled, read_dataset
from svm_cli.reading.features import Features, kernel_features, libsvm_features, table_features
from svm_cli.reading.labels import MAX_CLASSES, class_key, find_label
from svm_cli.reading.layout import Expected
from svm_cli.reading.libsvm import (
    is_kernel_matrix,
    is_libsvm_data,
    read_libsvm_data,
    refuse_index_0,
    row_numbers,
)
from svm_cli.reading.records import read_text_table
from svm_cli.reading.table import Table

__all__ = [
    "MAX_CLASSES",
    "Column",
    "ColumnChoices",
    "Dataset",
    "Expected",
    "Features",
    "Schema",
    "Table",
    "Target",
    "category_key",
    "class_key",
    "find_label",
    "is_kernel_matrix",
    "is_libsvm_data",
    "is_number",
    "kernel_features",
    "labelled",
    "libsvm_features",
    "number_in",
    "read_dataset",
    "read_libsvm_data",
    "read_text_table",
    "refuse_index_0",
    "row_numbers",
    "table_features",
]
