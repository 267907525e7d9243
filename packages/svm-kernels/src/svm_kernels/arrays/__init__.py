"""The kinds of array that cross package boundaries, and the accepted forms of a data matrix."""

from svm_kernels.arrays.matrices import (
    MAX_FEATURES,
    Floats,
    Indices,
    Matrix,
    as_matrix,
    as_rows,
    dense,
    features_in_use,
    is_finite,
    is_mapped,
    is_quicker_sparse,
    read_only,
    with_sound_indices,
)
from svm_kernels.arrays.row_sums import weighted_row_sums
from svm_kernels.arrays.slices import (
    dense_rows,
    entries_of,
    for_row_slices,
    row_slices,
    sample_rows,
    scattered_rows,
    take_rows,
)

__all__ = [
    "MAX_FEATURES",
    "Floats",
    "Indices",
    "Matrix",
    "as_matrix",
    "as_rows",
    "dense",
    "dense_rows",
    "entries_of",
    "features_in_use",
    "for_row_slices",
    "is_finite",
    "is_mapped",
    "is_quicker_sparse",
    "read_only",
    "row_slices",
    "sample_rows",
    "scattered_rows",
    "take_rows",
    "weighted_row_sums",
    "with_sound_indices",
]
