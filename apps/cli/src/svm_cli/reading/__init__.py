"""From a data file to labelled rows of numbers."""

from svm_cli.reading.cells import category_key, gap_numbers, is_number, number_in
from svm_cli.reading.columns import ColumnChoices
from svm_cli.reading.dataset import (
    NOVELTY_CLASSES,
    Dataset,
    Schema,
    Wanted,
    labelled,
    measurement_names,
    read_dataset,
    refuse_negatives,
)
from svm_cli.reading.features import Features, kernel_features, libsvm_features, table_features
from svm_cli.reading.groups import read_groups
from svm_cli.reading.labels import LABEL_NAMES, MAX_CLASSES, find_label, find_positive
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Cells, Table

__all__ = [
    "LABEL_NAMES",
    "MAX_CLASSES",
    "NOVELTY_CLASSES",
    "Cells",
    "Column",
    "ColumnChoices",
    "Dataset",
    "Features",
    "Schema",
    "Table",
    "Wanted",
    "category_key",
    "find_label",
    "find_positive",
    "gap_numbers",
    "is_number",
    "kernel_features",
    "labelled",
    "libsvm_features",
    "measurement_names",
    "number_in",
    "read_dataset",
    "read_groups",
    "refuse_negatives",
    "table_features",
]
