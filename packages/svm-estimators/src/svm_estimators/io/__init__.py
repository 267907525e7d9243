"""Models in files: our own format, and those of other programs."""

from svm_models.files import Record, blaming, integer, is_archive
from svm_runtime import atomic_writer

from svm_estimators.imported import is_imported
from svm_estimators.io.model_file import read_model_file, write_model_file
from svm_estimators.io.scikit_learn.nesting import step_at

__all__ = [
    "Record",
    "atomic_writer",
    "blaming",
    "integer",
    "is_archive",
    "is_imported",
    "read_model_file",
    "step_at",
    "write_model_file",
]
