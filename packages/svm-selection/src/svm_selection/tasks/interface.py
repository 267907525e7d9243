"""What a search gives a task, and what it asks of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels import Gram, Kernel
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_solvers import Stopping, StopReason
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import Paths

from svm_selection.splits import Split


@dataclass
class FitLog:
    """What went wrong in one piece of a search. Warnings would be lost on another machine."""

    stop_reasons: list[StopReason] = field(default_factory=list)
    failure: Exception | None = None


class Fold(NamedTuple):
    """All rows, as this fold's preprocessing leaves them, and the settings to try on them."""

    X: Matrix
    split: Split
    kernel: Kernel
    Cs: Floats
    # Positions among the test rows, each to be scored: all of them, and in a race random halves.
    samples: Sequence[Indices]
    stopping: Stopping
    log: FitLog
    n_threads: int
    given: Gram | None  # the kernel's values, where they are not computed from X
    wants_values: bool  # even where they cost a prediction


class FoldTrial(NamedTuple):
    """One setting's result on one fold.

    Attributes
    ----------
    scores : one for each of the fold's `samples`. Higher is better.
    values : the decision values or predictions for the test rows, if they are known.
    is_flat : whether the values span less than the tolerance, so that their order is noise.
    seconds : its share of the time of its piece of the search.
    """

    scores: Floats
    values: Floats | None
    is_flat: bool
    seconds: float = 0.0

    @classmethod
    def of(cls, fold: Fold, scores: ArrayLike, values: Floats | None, span: float) -> "FoldTrial":
        """`span` is the range of the values. That of a single test row says nothing."""
        is_flat = len(fold.split.test) > 1 and span < fold.stopping.tol
        return cls(np.array(scores, np.float64, ndmin=1), values, bool(is_flat))


# solve(batch, shares) solves programs for C = 1, with each fold's share of their bounds, for all
# the values of C.
Solve = Callable[[ProgramBatch, Floats], Paths]


class Task(Protocol):
    """A search's objective. It is sent to the workers, so it must be picklable."""

    def most_variables(self) -> int:
        """Return the size of the largest program, or more; 0 if it needs no kernel matrix."""
        ...

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        """Fit and score folds that have the same X: a list for each, by C.

        The lists end early if time ran out.
        """
        ...
