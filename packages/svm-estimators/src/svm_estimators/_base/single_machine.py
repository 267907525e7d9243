"""What the kernel estimators with one machine share: regression and novelty detection."""

from typing import Any

import numpy as np
from svm_kernels import Gram, kernel_product
from svm_kernels.arrays import Floats
from svm_kernels.runtime import thread_count
from svm_solvers import Program, Solution, Stopping
from svm_solvers.smo import ProgramBatch

from svm_estimators._base.kernel_machine import KernelMachine


class SingleMachine(KernelMachine):
    """The base of `SVR`, `NuSVR` and `OneClassSVM`."""

    def _fit_program(self, X: Any, gram: Gram, program: Program, stopping: Stopping) -> Solution:
        (solution,) = self._solve_all(gram, ProgramBatch.of([program]), stopping)
        weights = np.bincount(program.rows, solution.beta).astype(np.float64)
        support = np.flatnonzero(weights)
        intercept = np.array([solution.levels.mean()])
        self._keep_support(X, support, [len(support)], weights[None, support], intercept)
        self.n_iter_ = solution.n_steps
        return solution

    def _values(self, X: Any) -> Floats:
        X, weights = self._rows_to_predict(X), self._dense_dual_coef()[0]
        if self._is_stored:
            sums = X @ weights
        else:
            kernel, n_threads = self._kernel(), thread_count(self.n_jobs)
            sums = kernel_product(kernel, X, self.support_vectors_, weights, n_threads=n_threads)
        values: Floats = sums + self.intercept_[0]
        return values
