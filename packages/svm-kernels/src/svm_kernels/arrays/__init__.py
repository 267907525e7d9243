"""The kinds of array that cross package boundaries, and the accepted forms of a data matrix."""

from svm_kernels.arrays.matrices import (
    MAX_FEATURES,
    Floats,
    Indices,
    Matrix,
    as_matrix,
    read_only,
    take_rows,
)

__all__ = ["MAX_FEATURES", "Floats", "Indices", "Matrix", "as_matrix", "read_only", "take_rows"]
