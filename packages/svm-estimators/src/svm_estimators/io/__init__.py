"""Models in files: our own format, and those of other programs."""

from svm_estimators.imported import is_imported
from svm_estimators.io.model_file import read_model_file, write_model_file
from svm_estimators.io.scikit_learn.nesting import step_at

__all__ = ["is_imported", "read_model_file", "step_at", "write_model_file"]
