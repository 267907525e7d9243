"""From a data file to labelled rows of numbers."""

from svm_cli.reading.cells import category_key, is_number, number_in
from svm_cli.reading.columns import Column, ColumnChoices
from svm_cli.reading.dataset import (
    NOVELTY_CLASSES,
    Dataset,
    Schema,
    Target,
    labelled,
    measurement_names,
    read_dataset,
    refuse_negatives,
)
from svm_cli.reading.features import Features, kernel_features, libsvm_features, table_features
from svm_cli.reading.frames import frame_table, read_table
from svm_cli.reading.groups import read_groups
from svm_cli.reading.labels import LABEL_NAMES, MAX_CLASSES, class_key, find_label, find_positive
from svm_cli.reading.layout import Expected
from svm_cli.reading.libsvm import (
    is_kernel_matrix,
    is_libsvm_data,
    read_libsvm_data,
    refuse_index_0,
    row_numbers,
)
from svm_cli.reading.table import Table

__all__ = [
    "LABEL_NAMES",
    "MAX_CLASSES",
    "NOVELTY_CLASSES",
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
    "find_positive",
    "frame_table",
    "is_kernel_matrix",
    "is_libsvm_data",
    "is_number",
    "kernel_features",
    "labelled",
    "libsvm_features",
    "measurement_names",
    "number_in",
    "read_dataset",
    "read_groups",
    "read_libsvm_data",
    "read_table",
    "refuse_index_0",
    "refuse_negatives",
    "row_numbers",
    "table_features",
]
