"""What a search gives a task, and what it asks of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Matrix
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import Paths

from svm_selection.splits import Split


class Fold(NamedTuple):
    """All rows, as this fold's preprocessing leaves them, and the settings to try on them."""

    X: Matrix
    split: Split
    kernel: Kernel
    Cs: Floats
    n_threads: int
    surely_right: NDArray[np.bool_] | None = None  # rows that the fit in hand is known to get right


# solve(batch, shares) solves programs for C = 1, with each fold's share of their bounds, for all
# the values of C.
Solve = Callable[[ProgramBatch, Floats], Paths]


class Task(Protocol):
    """A search's objective. It is sent to the workers, so it must be picklable."""

    def most_variables(self) -> int:
        """Return the size of the largest program, or more."""
        ...

    def scores(self, folds: Sequence[Fold], solve: Solve) -> list[list[float]]:
        """Fit and score folds that have the same X: a list for each, by C. Higher is better."""
        ...
