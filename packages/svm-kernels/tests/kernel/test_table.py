from typing import get_args

from svm_kernels import Kernel
from svm_kernels.kernel import KERNELS, KernelName


def test_the_type_of_the_names_lists_the_table():
    assert get_args(KernelName) == tuple(KERNELS)


def test_a_kernel_ignores_the_parameters_that_its_row_leaves_out():
    for name, row in KERNELS.items():
        usual = Kernel(name)
        for parameter in "gamma", "degree", "coef0":
            other = Kernel(name, **{parameter: 2})
            is_same = (row.formula(other), row.scale(other)) == (
                row.formula(usual),
                row.scale(usual),
            )
            assert is_same == (parameter not in row.parameters)
