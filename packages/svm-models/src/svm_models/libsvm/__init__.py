"""Exchange models with LIBSVM, and read LIBLINEAR's.

For a pair of classes LIBSVM's positive side is the one that its file lists first, and its decision
value is Σ coefficient × K − rho. `Machines` makes the later class positive and adds an intercept.
"""

from svm_models.libsvm.reading import ReadModel, read_model
from svm_models.libsvm.writing import write_model

__all__ = ["ReadModel", "read_model", "write_model"]
