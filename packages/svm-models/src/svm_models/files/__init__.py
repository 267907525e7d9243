"""The container of our model files, and checked access to what a file holds."""

from svm_models.files.archive import is_archive, read_archive, write_archive
from svm_models.files.record import TEXT, ModelFileError, Record, blaming, integer
from svm_models.files.rules import Rule, instance_of, number, one_of
from svm_models.files.tagged_json import ARRAY_KINDS

__all__ = [
    "ARRAY_KINDS",
    "TEXT",
    "ModelFileError",
    "Record",
    "Rule",
    "blaming",
    "instance_of",
    "integer",
    "is_archive",
    "number",
    "one_of",
    "read_archive",
    "write_archive",
]
