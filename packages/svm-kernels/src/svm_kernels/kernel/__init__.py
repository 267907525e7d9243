"""What a kernel is: the table of kernels, their compiled formulas and their default γ."""

from svm_kernels.kernel.formulas import Formula, Rbf, lone_term, sums_products, term, value
from svm_kernels.kernel.table import KERNELS, Basis, Kernel, KernelName, NegativeValueError

__all__ = [
    "KERNELS",
    "Basis",
    "Formula",
    "Kernel",
    "KernelName",
    "NegativeValueError",
    "Rbf",
    "lone_term",
    "sums_products",
    "term",
    "value",
]
