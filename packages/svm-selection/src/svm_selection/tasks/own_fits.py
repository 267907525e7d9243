"""Let machines with a solver of their own, such as linear ones, take part in a search."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from svm_kernels.arrays import Floats
from svm_solvers import StopReason

from svm_selection.tasks.classification import Classification
from svm_selection.tasks.interface import Fold, FoldTrial, Solve
from svm_selection.tasks.regression import Regression


@dataclass(frozen=True)
class OwnFits:
    """Scores, as `task` does, the machines that `fit` makes.

    `fit(fold)` yields, for each of the fold's rising `Cs`, the values for the test rows and why the
    fit stopped. Values are predictions, or what `decision_function` gives in scikit-learn.
    """

    task: Classification | Regression
    fit: Callable[[Fold], Iterator[tuple[Floats, StopReason]]]

    def most_variables(self) -> int:
        return 0

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        return [list(self._trials_on(fold)) for fold in folds]

    def _trials_on(self, fold: Fold) -> Iterator[FoldTrial]:
        fits = self.fit(fold)
        for _ in fold.Cs:
            if fold.stopping.limit_reached(0, float("inf")):
                fold.log.stop_reasons.append(StopReason.MAX_TIME)
                return
            values, reason = next(fits)
            fold.log.stop_reasons.append(reason)
            if reason == StopReason.MAX_TIME:
                return
            yield self.task.trial_of(fold, values)
