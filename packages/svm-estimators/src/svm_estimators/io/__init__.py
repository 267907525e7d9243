"""Models in files: our own format, and those of other programs."""

from svm_estimators.imported import is_imported
from svm_estimators.io.model_file import read_model_file, write_model_file
from svm_estimators.nesting import steps_of

__all__ = ["is_imported", "read_model_file", "steps_of", "write_model_file"]
