"""Exchange models with LIBSVM, and read LIBLINEAR's."""

from svm_models.libsvm.reading import read_model
from svm_models.libsvm.writing import write_model

__all__ = ["read_model", "write_model"]
