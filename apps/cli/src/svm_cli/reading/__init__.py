"""From a data file to labelled rows of numbers."""

from svm_cli.reading.cells import category_key, number_in
from svm_cli.reading.columns import Column, ColumnChoices
from svm_cli.reading.dataset import (
    Dataset,
    Schema,
    Target,
    labelled,
    read_dataset,
    read_libsvm_rows,
)
from svm_cli.reading.features import Features, libsvm_features, table_features
from svm_cli.reading.labels import MAX_CLASSES, class_key, find_label
from svm_cli.reading.layout import is_libsvm_data
from svm_cli.reading.table import Table, read_table

__all__ = [
    "MAX_CLASSES",
    "Column",
    "ColumnChoices",
    "Dataset",
    "Features",
    "Schema",
    "Table",
    "Target",
    "category_key",
    "class_key",
    "find_label",
    "is_libsvm_data",
    "labelled",
    "libsvm_features",
    "number_in",
    "read_dataset",
    "read_libsvm_rows",
    "read_table",
    "table_features",
]
