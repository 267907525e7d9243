"""What a search gives a task, and what it asks of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from svm_kernels import Gram, Kernel
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_solvers import Stopping, StopReason
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import Paths

from svm_selection.splits import Split


@dataclass
class FitLog:
    """What went wrong in one piece of a search. Warnings would be lost on another machine."""

    stop_reason: StopReason = StopReason.CONVERGED
    failure: Exception | None = None

    def record(self, reason: StopReason) -> None:
        """Keep the first reason that is not convergence, unless time runs out."""
        if self.stop_reason == StopReason.CONVERGED or reason == StopReason.MAX_TIME:
            self.stop_reason = reason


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


class FoldFit(NamedTuple):
    """One fit of a search, as a task's `judge` gets it, with its answers for the test rows."""

    predicted: NDArray[Any]
    values: Floats | None = None  # a classifier's decision values; a judge always gets them
    classes: Any = None  # the numbers of those that the training rows have
    C: float = np.nan
    machines: Any = None  # a function, so that they are packed only for a judge that asks


class FoldTrial(NamedTuple):
    """One setting's result on one fold."""

    scores: Floats  # one for each of the fold's `samples`. Higher is better.
    values: Floats | None  # the test rows' decision values or predictions, if they are kept
    is_flat: bool  # whether those span less than the tolerance, so that their order is noise
    seconds: float = 0.0  # its share of the time of its piece of the search

    @classmethod
    def of(cls, fold: Fold, scores: ArrayLike, values: Floats | None, span: float) -> "FoldTrial":
        """`span` is the range of the values. That of a single test row says nothing."""
        if values is not None and values.ndim > 1 and not fold.wants_values:
            values = None  # A column for each class is too much to keep for every setting.
        is_flat = len(fold.split.test) > 1 and span < fold.stopping.tol
        return cls(np.array(scores, np.float64), values, bool(is_flat))


# solve(batch, shares) solves programs for C = 1, with each fold's share of their bounds, for all
# the values of C.
Solve = Callable[[ProgramBatch, Floats], Paths]


class Task(Protocol):
    """A search's objective. It is sent to the workers, so it must be picklable."""

    def most_variables(self) -> int:
        """Return the size of the largest program, or more; 0 if it needs no kernel matrix."""

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        """Fit and score folds that have the same X: a list for each, by C, as far as time lasts."""


@dataclass(frozen=True)
class OwnFits:
    """Scores machines with a solver of their own, as a `Classification` or `Regression` does.

    `fit(fold)` yields, for each of the fold's rising `Cs`, the values for the test rows and why the
    fit stopped. Values are predictions, or what `decision_function` gives in scikit-learn.
    """

    task: Any
    fit: Callable[[Fold], Iterator[tuple[Floats, StopReason]]]

    def most_variables(self) -> int:
        return 0

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        return [list(self._trials_on(fold)) for fold in folds]

    def _trials_on(self, fold: Fold) -> Iterator[FoldTrial]:
        fits = self.fit(fold)
        for _ in fold.Cs:
            limit = fold.stopping.limit_reached(0, np.inf)
            values, reason = (None, limit) if limit else next(fits)
            fold.log.record(reason)
            if reason == StopReason.MAX_TIME:
                return
            yield self.task.trial_of(fold, values)
