"""The container of our model files, and checked access to what a file holds."""

from svm_models.files.archive import is_archive, read_archive, write_archive
from svm_models.files.machine_state import check_machine
from svm_models.files.record import COUNT, TEXT, ModelFileError, Record, blaming, integer
from svm_models.files.rules import (
    ANY_NUMBER,
    BOOLEAN,
    FINITE,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    Rule,
    instance_of,
    number,
    one_of,
)
from svm_models.files.surrounding_state import check_detector, check_scaler, check_search

__all__ = [
    "ANY_NUMBER",
    "BOOLEAN",
    "COUNT",
    "FINITE",
    "NONE",
    "NOT_NEGATIVE",
    "POSITIVE",
    "TEXT",
    "ModelFileError",
    "Record",
    "Rule",
    "blaming",
    "check_detector",
    "check_machine",
    "check_scaler",
    "check_search",
    "instance_of",
    "integer",
    "is_archive",
    "number",
    "one_of",
    "read_archive",
    "write_archive",
]
