"""Fit and score ε-SVR on the folds of a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_solvers import regression
from svm_solvers.smo import ProgramBatch

from svm_selection.tasks.interface import Fold, Solve


class FoldRegressor(NamedTuple):
    """One fit of a search: a weight for each row, and its predictions for the test rows."""

    weights: Floats
    intercept: float
    predictions: Floats


@dataclass(frozen=True)
class Regression:
    """ε-SVR on these targets, scored by `metric(true, predicted)`; by default minus the MSE.

    `weights` multiplies each row's cost.
    """

    targets: Floats
    epsilon: float = 0.1
    metric: Callable[[Floats, Floats], float] | None = None
    weights: Floats | None = None

    def most_variables(self) -> int:
        return 2 * len(self.targets)

    def scores(self, folds: Sequence[Fold], solve: Solve) -> list[list[float]]:
        n_rows = len(self.targets)
        counts = np.array([np.bincount(fold.split.train, minlength=n_rows) for fold in folds])
        costs = counts * (1.0 if self.weights is None else self.weights)
        program = regression(self.targets, 1.0, self.epsilon)
        paths = solve(ProgramBatch.of([program]), costs.repeat(2, axis=1))

        def score_fit(k: int, stage: int) -> float:
            beta, (intercept,) = paths.betas[k, stage], paths.intercepts[k, stage]
            sums = (program.linear - paths.scores[k, stage])[2 * folds[k].split.test]
            fit = FoldRegressor(beta[::2] + beta[1::2], intercept, sums + intercept)
            return self.score(folds[k], float(folds[k].Cs[stage]), fit)

        stages = range(paths.n_finished)
        return [[score_fit(k, stage) for stage in stages] for k in range(len(folds))]

    def score(self, fold: Fold, C: float, fit: FoldRegressor) -> float:
        """Score one fitted machine on the fold's test rows."""
        metric = self.metric or _negative_squared_error
        return float(metric(self.targets[fold.split.test], fit.predictions))


def _negative_squared_error(true: Floats, predicted: Floats) -> float:
    return -float(np.mean((true - predicted) ** 2))
