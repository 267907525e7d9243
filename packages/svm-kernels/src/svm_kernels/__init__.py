"""Kernel values, fast: tiles and products for dense and sparse data."""

from svm_kernels.evaluation import kernel_matrix, kernel_product
from svm_kernels.feature_maps import polynomial_dimension, polynomial_features
from svm_kernels.gram.choice import gram_of
from svm_kernels.gram.interface import Gram
from svm_kernels.kernel.gamma import scale_gamma
from svm_kernels.kernel.table import Kernel
from svm_kernels.mercer import mercer_check

__all__ = [
    "Gram",
    "Kernel",
    "gram_of",
    "kernel_matrix",
    "kernel_product",
    "mercer_check",
    "polynomial_dimension",
    "polynomial_features",
    "scale_gamma",
]
