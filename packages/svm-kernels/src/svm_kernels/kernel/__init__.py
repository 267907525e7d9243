"""What a kernel is: the table of kernels, their compiled formulas and their default γ."""

from svm_kernels.kernel.formulas import POLYNOMIAL, RBF, RBF_BY_DIFFERENCES, Formula, apply_formula
from svm_kernels.kernel.table import KERNELS, Basis, Kernel, KernelName

__all__ = [
    "KERNELS",
    "POLYNOMIAL",
    "RBF",
    "RBF_BY_DIFFERENCES",
    "Basis",
    "Formula",
    "Kernel",
    "KernelName",
    "apply_formula",
]
