"""The leave-one-out error, without a refit for every row."""

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_solvers import Program, Stopping, solve

from svm_selection.held_out.values import out_of_fold_values


def leave_one_out_errors(
    gram: Gram, program: Program, stopping: Stopping | None = None
) -> NDArray[np.bool_]:
    """Say for each row of a `classification` program whether the fit without it gets it wrong.

    Leaving out a row that is no support vector changes nothing, and that row is classified
    rightly. So only support vectors are refitted, and their share bounds the error. A row within
    the tolerance of the boundary does not count as wrong, so that rounding never decides.

    >>> from svm_kernels import Kernel, gram_of
    >>> from svm_solvers import classification
    >>> gram = gram_of(Kernel("linear"), [[0.0], [4.0], [5.0], [7.0]])
    >>> leave_one_out_errors(gram, classification([-1, -1, 1, 1], C=100.0))
    array([False,  True,  True, False])
    """
    solution = solve(gram, program, stopping)
    alone = list(np.flatnonzero(solution.beta)[:, None])
    values = out_of_fold_values(gram, program, alone, stopping, solution=solution)
    return program.linear * values < -(stopping or Stopping()).tol
