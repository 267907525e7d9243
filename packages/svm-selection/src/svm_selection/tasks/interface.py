"""What a search gives a task, and what it asks of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram, Kernel
from svm_kernels.arrays import Floats, Matrix
from svm_solvers import StopReason
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import Paths

from svm_selection.splits import Split


@dataclass
class FitLog:
    """What went wrong in one piece of a search. Warnings would be lost on another machine."""

    deadline: float = math.inf  # by `time.monotonic`
    stop_reasons: list[StopReason] = field(default_factory=list)
    failure: Exception | None = None


class Fold(NamedTuple):
    """All rows, as this fold's preprocessing leaves them, and the settings to try on them."""

    X: Matrix
    split: Split
    kernel: Kernel
    Cs: Floats
    n_threads: int
    surely_right: NDArray[np.bool_] | None = None  # rows that the fit in hand is known to get right
    given: Gram | None = None  # the kernel's values, where they are not computed from X
    log: FitLog | None = None


# solve(batch, shares) solves programs for C = 1, with each fold's share of their bounds, for all
# the values of C.
Solve = Callable[[ProgramBatch, Floats], Paths]


class Task(Protocol):
    """A search's objective. It is sent to the workers, so it must be picklable."""

    def most_variables(self) -> int:
        """Return the size of the largest program, or more."""
        ...

    def scores(self, folds: Sequence[Fold], solve: Solve) -> list[list[float]]:
        """Fit and score folds that have the same X: a list for each, by C. Higher is better.

        The lists end early if time ran out.
        """
        ...
