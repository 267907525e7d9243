"""What a search fits and scores on each fold: classification or regression."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from svm_kernels import Kernel, kernel_product
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_multiclass import OneVsOne, Scheme
from svm_solvers import Program, classification, regression
from svm_solvers.batches import Path

from svm_selection.machines import Machines
from svm_selection.splits import Split


class Fold(NamedTuple):
    """All rows, as this fold's preprocessing leaves them, and the settings to try on them."""

    X: Matrix
    split: Split
    kernel: Kernel
    Cs: Floats
    n_threads: int


class Task(Protocol):
    """A search's objective. It is sent to the workers, so it must be picklable."""

    def scores(self, fold: Fold, solve: Callable[[Program], Path]) -> list[float]:
        """Fit on the training rows and score the test rows, once for each C; higher is better.

        `solve` takes a program for C = 1, and returns its solutions for all the values of C.
        """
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

    def scores(self, fold: Fold, solve: Callable[[Program], Path]) -> list[float]:
        costs = self._costs(fold.split.train)
        # A class may be missing from a fold's training rows. It then has no machines.
        present = np.unique(self.codes[costs > 0])
        if len(present) < 2:
            raise ValueError("A fold's training rows hold only one class. Use fewer folds.")
        codes = np.where(costs > 0, np.searchsorted(present, self.codes), -1)
        scheme = self.scheme(len(present))
        problems = scheme.problems(codes)
        paths = [solve(classification(signs, costs[rows], rows)) for rows, signs in problems]
        tables = scheme.pack(problems, [path.betas for path in paths], len(codes))
        intercepts = np.column_stack([path.intercepts for path in paths])
        return [
            self.score(
                fold, float(C), present, Machines.from_table(scheme, codes, table, intercept)
            )
            for C, table, intercept in zip(fold.Cs, tables, intercepts, strict=True)
        ]

    def score(self, fold: Fold, C: float, present: Indices, machines: Machines) -> float:
        """Score one fitted classifier, whose classes are `present`, on the fold's test rows."""
        test, vectors = fold.split.test, fold.X[machines.support]
        winners = [
            machines.scheme.winners(
                machines.decisions(fold.kernel, fold.X[test[batch]], vectors, fold.n_threads)
            )
            for batch in machines.batches(len(test))
        ]
        is_right = present[np.concatenate(winners)] == self.codes[test]
        return float(np.average(is_right, weights=self.weights[test]))

    def _costs(self, train: Indices) -> Floats:
        costs = self.weights * np.bincount(train, minlength=len(self.codes))
        if isinstance(self.class_weights, str):
            totals = np.bincount(self.codes, costs)
            share = totals.sum() / np.count_nonzero(totals)
            return costs * (share / np.where(totals > 0, totals, 1.0))[self.codes]
        return costs if self.class_weights is None else costs * self.class_weights[self.codes]


@dataclass(frozen=True)
class Regression:
    """ε-SVR on these targets, scored by `metric(true, predicted)`; by default minus the MSE."""

    targets: Floats
    epsilon: float = 0.1
    metric: Callable[[Floats, Floats], float] | None = None

    def scores(self, fold: Fold, solve: Callable[[Program], Path]) -> list[float]:
        train, test = np.sort(fold.split.train), fold.split.test
        path = solve(regression(self.targets[train], 1.0, self.epsilon, train))
        weights = (path.betas[:, ::2] + path.betas[:, 1::2]).T
        sums = kernel_product(
            fold.kernel, fold.X[test], fold.X[train], weights, n_threads=fold.n_threads
        )
        metric = self.metric or _negative_squared_error
        return [float(metric(self.targets[test], values)) for values in (sums + path.intercepts).T]


def _negative_squared_error(true: Floats, predicted: Floats) -> float:
    return -float(np.mean((true - predicted) ** 2))
