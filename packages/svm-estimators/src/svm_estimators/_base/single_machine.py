"""What the kernel estimators with one machine share: regression and novelty detection."""

from typing import Any

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats
from svm_multiclass import Machines, OneVsRest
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

    def _machines(self) -> Machines:
        """One machine with one group of support vectors is what one-vs-rest has for two classes."""
        support, weights = self.support_.astype(np.int64), self._dense_dual_coef()
        return Machines(OneVsRest(2), support, np.array([len(support)]), weights, self.intercept_)

    def _values(self, X: Any) -> Floats:
        values: Floats = self._decide(X, lambda decisions: decisions[:, 0])
        return values
