"""Cross-validation, permutation tests and searchlights, each as a stream of trials."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_solvers import StopReason

from svm_selection.many_fits.job import Job
from svm_selection.many_fits.trials import Folds, Trial, permutations

Splits = Sequence[tuple[Any, Any]]


class NotBatchedError(Exception):
    """Batches cannot give exactly what single fits would, so the caller must make those."""


@dataclass(frozen=True)
class Validation:
    """A job, its rows' targets (numbers, or the numbers of classes), and its number of folds.

    `progress` makes a bar for a number of fits, and `stops` counts those that did not converge.
    Where a method takes `alone`, that gives the folds' scores of a trial that no batch can do.
    """

    job: Job
    targets: Any
    n_folds: int
    progress: Callable[[int], AbstractContextManager[Callable[[float], object]]]
    stops: Counter[StopReason] = field(default_factory=Counter)

    def _run(self, trials: Iterable[Trial], n_fits: int, take: Callable[..., None]) -> None:
        with self.progress(n_fits) as advance:
            self.stops.update(self.job.run(trials, n_fits, take, advance))

    def each_split(self, splits: Iterable[tuple[Any, Any]]) -> list[Any]:
        """Return each split's result, or raise `NotBatchedError`."""
        results: list[Any] = []

        def take(_: Trial, found: list[Any] | None) -> None:
            if found is None:
                raise NotBatchedError
            results.extend(found)

        trials = (Trial(0, self.targets, Folds.of([each], len(self.targets))) for each in splits)
        self._run(trials, self.n_folds, take)
        return results

    def each_row(self, splits: Splits) -> Floats:
        """Return each row's held-out values, if the job reads those and each row is tested once."""
        rows = np.concatenate([np.sort(test) for _, test in splits])
        if rows.dtype.kind != "i" or not np.array_equal(np.sort(rows), range(len(self.targets))):
            raise NotBatchedError
        return np.concatenate(self.each_split(splits))[rows.argsort()]

    def permutation_test(
        self,
        count: int,
        groups: Any,
        random: np.random.RandomState,
        folds_of: Callable[[Indices], Folds],
        alone: Callable[[Any, Splits], Floats],
    ) -> tuple[float, Floats, float]:
        """Return the mean score, those of `count` orders of the targets, and p."""
        scores, targets = np.empty(count + 1), self.targets

        def take(trial: Trial, found: Any) -> None:
            found = found or alone(trial.targets, trial.folds.splits())
            scores[trial.number] = np.add.reduce(found) / len(found)

        orders = enumerate(permutations(len(targets), count, groups, random))
        trials = (Trial(number, targets[order], folds_of(order)) for number, order in orders)
        self._run(trials, len(scores) * self.n_folds, take)
        return scores[0], scores[1:], (np.sum(scores[1:] >= scores[0]) + 1.0) / len(scores)

    def each_set(
        self, sets: Iterable[Indices], splits: Splits, alone: Callable[[Any], Floats], out: Floats
    ) -> None:
        """Write the scores of each set of columns to a row of `out`."""

        def take(trial: Trial, found: Any) -> None:
            out[trial.number] = found or alone(trial.columns)

        folds = Folds.of(splits, len(self.targets))
        trials = (Trial(number, self.targets, folds, each) for number, each in enumerate(sets))
        self._run(trials, out.size, take)
