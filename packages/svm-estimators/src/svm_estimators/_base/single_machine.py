"""What the kernel estimators with one machine share: regression and novelty detection."""

from typing import Any

import numpy as np
from sklearn.base import OutlierMixin
from svm_kernels import Kernel
from svm_kernels.arrays import Floats
from svm_models import GivenKernel
from svm_multiclass import Machines
from svm_solvers import Program

from svm_estimators._base.kernel_machine import KernelMachine


class SingleMachine(KernelMachine):
    """The base of `SVR`, `NuSVR` and `OneClassSVM`."""

    def _keep_solution(
        self, X: Any, kernel: Kernel | GivenKernel, program: Program, beta: Floats, intercept: float
    ) -> None:
        weights = np.bincount(program.rows, beta).astype(np.float64)
        support = np.flatnonzero(weights)
        machines = Machines.single(support, weights[support], intercept)
        self._keep_machines(X, kernel, machines, is_detector=isinstance(self, OutlierMixin))
