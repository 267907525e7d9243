"""What a search fits and scores on each fold: classification or regression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_multiclass import OneVsOne, Scheme
from svm_solvers import classification, regression
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import Paths

from svm_selection.machines import Machines
from svm_selection.splits import Split


class Fold(NamedTuple):
    """All rows, as this fold's preprocessing leaves them, and the settings to try on them."""

    X: Matrix
    split: Split
    kernel: Kernel
    Cs: Floats
    n_threads: int
    surely_right: NDArray[np.bool_] | None = None  # rows that the fit in hand is known to get right


# solve(stack, shares) solves programs for C = 1, with each fold's share of their bounds, for all
# the values of C.
Solve = Callable[[ProgramBatch, Floats], Paths]


def balancing_weights(totals: NDArray[Any]) -> Floats:
    """Return the factors that even out these classes' total weights; 0 for a class with none."""
    share = totals.sum() / np.count_nonzero(totals)
    return np.asarray(share / np.where(totals > 0, totals, np.inf))


class Task(Protocol):
    """A search's objective. It is sent to the workers, so it must be picklable."""

    def most_variables(self) -> int:
        """Return the size of the largest program, or more."""
        ...

    def scores(self, folds: Sequence[Fold], solve: Solve) -> list[list[float]]:
        """Fit and score folds that have the same X: a list for each, by C. Higher is better."""
        ...


@dataclass(frozen=True)
class Classification:
    """Classes numbered from 0, with a weight for each row, scored by weighted accuracy.

    `class_weights` multiplies each class's cost; "balanced" makes the classes weigh the same
    within each fold's training rows.
    """

    codes: Indices
    weights: Floats
    class_weights: Floats | Literal["balanced"] | None = None
    scheme: type[Scheme] = OneVsOne

    def most_variables(self) -> int:
        counts = np.sort(np.bincount(self.codes))
        return int(counts[-2:].sum() if self.scheme is OneVsOne else len(self.codes))

    def scores(self, folds: Sequence[Fold], solve: Solve) -> list[list[float]]:
        costs = np.array([self._costs(fold.split.train) for fold in folds])
        # A class may be missing from a fold's training rows. It then has no machines there.
        present, *others = (np.unique(self.codes[line > 0]) for line in costs)
        if not all(np.array_equal(present, other) for other in others):
            return [self.scores([fold], solve)[0] for fold in folds]
        if len(present) < 2:
            raise ValueError("A fold's training rows hold only one class. Use fewer folds.")
        codes = np.where(
            np.isin(self.codes, present) & (self.weights > 0),
            np.searchsorted(present, self.codes),
            -1,
        )
        scheme = self.scheme(len(present))
        problems = scheme.problems(codes)
        stack = ProgramBatch(classification(problems.signs, 1.0), problems.rows, problems.starts)
        paths = solve(stack, costs.take(problems.rows, 1))

        def score_fit(k: int, stage: int) -> float:
            table, intercepts = problems.pack(paths.betas[k, stage]), paths.intercepts[k, stage]
            machines = Machines.from_table(scheme, codes, table, intercepts)
            # The scores y − Kβ show how each row fared in its own machines, held out or not.
            shortfalls = paths.scores[k, stage] - intercepts.repeat(stack.sizes)
            unbeaten = codes >= 0
            unbeaten[problems.rows[problems.signs * shortfalls >= 1]] = False
            fold = folds[k]._replace(surely_right=unbeaten)
            return self.score(fold, float(fold.Cs[stage]), present, machines)

        return [[score_fit(k, stage) for stage in range(len(f.Cs))] for k, f in enumerate(folds)]

    def score(self, fold: Fold, C: float, present: Indices, machines: Machines) -> float:
        """Score one fitted classifier, whose classes are `present`, on the fold's test rows."""
        test, vectors = fold.split.test, fold.X[machines.support]
        is_right = (
            np.zeros(len(test), bool) if fold.surely_right is None else fold.surely_right[test]
        )
        # One machine has said all there is to say. Among many, a row that lost once can still win.
        doubtful = np.flatnonzero(~is_right & (len(present) > 2 or fold.surely_right is None))
        for batch in machines.batches(len(doubtful)):
            rows = test[doubtful[batch]]
            decisions = machines.decisions(fold.kernel, fold.X[rows], vectors, fold.n_threads)
            is_right[doubtful[batch]] = (
                present[machines.scheme.winners(decisions)] == self.codes[rows]
            )
        return float(np.average(is_right, weights=self.weights[test]))

    def _costs(self, train: Indices) -> Floats:
        costs: Floats = self.weights * np.bincount(train, minlength=len(self.codes))
        if isinstance(self.class_weights, str):
            return np.asarray(costs * balancing_weights(np.bincount(self.codes, costs))[self.codes])
        return costs if self.class_weights is None else costs * self.class_weights[self.codes]


@dataclass(frozen=True)
class Regression:
    """ε-SVR on these targets, scored by `metric(true, predicted)`; by default minus the MSE."""

    targets: Floats
    epsilon: float = 0.1
    metric: Callable[[Floats, Floats], float] | None = None

    def most_variables(self) -> int:
        return 2 * len(self.targets)

    def scores(self, folds: Sequence[Fold], solve: Solve) -> list[list[float]]:
        n_rows, metric = len(self.targets), self.metric or _negative_squared_error
        counts = np.array([np.bincount(fold.split.train, minlength=n_rows) for fold in folds])
        program = regression(self.targets, 1.0, self.epsilon)
        paths = solve(ProgramBatch.of([program]), counts.repeat(2, axis=1).astype(np.float64))
        predictions = (program.linear - paths.scores)[..., ::2] + paths.intercepts
        tests = [fold.split.test for fold in folds]
        return [
            [float(metric(self.targets[test], values)) for values in predictions[k][:, test]]
            for k, test in enumerate(tests)
        ]


def _negative_squared_error(true: Floats, predicted: Floats) -> float:
    return -float(np.mean((true - predicted) ** 2))
