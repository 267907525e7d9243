"""Fit and score ε-SVR on the folds of a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats
from svm_solvers import regression
from svm_solvers.smo import ProgramBatch

from svm_selection.tasks.interface import Fold, FoldTrial, Solve


class FoldRegressor(NamedTuple):
    """One fit of a search: each target's weights and intercept, and the test rows' predictions."""

    weights: Floats
    intercepts: Floats
    predictions: Floats


@dataclass(frozen=True)
class Regression:
    """ε-SVR on these targets, scored by `metric(true, predicted)`; by default minus the MSE.

    `weights` multiplies each row's cost. `targets` may have a column for each of many machines.
    """

    targets: Floats
    epsilon: float = 0.1
    metric: Callable[[Floats, Floats], float] | None = None
    weights: Floats | None = None

    def most_variables(self) -> int:
        return 2 * len(self.targets)

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        n_rows = len(self.targets)
        counts = np.array([np.bincount(fold.split.train, minlength=n_rows) for fold in folds])
        costs = counts * (1.0 if self.weights is None else self.weights)
        columns = self.targets.reshape(n_rows, -1).T
        batch = ProgramBatch.of([regression(column, 1.0, self.epsilon) for column in columns])
        paths = solve(batch, np.tile(costs.repeat(2, axis=1), len(columns)))

        def trial(k: int, stage: int) -> FoldTrial:
            fold, intercepts = folds[k], paths.intercepts[k, stage]
            weights = paths.betas[k, stage].reshape(-1, n_rows, 2).sum(axis=2)
            sums = (batch.joined.linear - paths.scores[k, stage])[::2].reshape(-1, n_rows)
            values = sums.T[fold.split.test] + intercepts
            fit = FoldRegressor(weights, intercepts, values.reshape(-1, *self.targets.shape[1:]))
            scores = self.score(fold, float(fold.Cs[stage]), fit)
            return FoldTrial.of(fold, scores, fit.predictions, np.ptp(values, axis=0).max())

        return [[trial(k, stage) for stage in range(paths.n_finished)] for k in range(len(folds))]

    def score(self, fold: Fold, C: float, fit: FoldRegressor) -> ArrayLike:
        """Score one fitted machine on each of the fold's samples."""
        return self.trial_of(fold, fit.predictions).scores

    def trial_of(self, fold: Fold, predictions: Floats) -> FoldTrial:
        """Score predictions for the fold's test rows."""
        metric, true = self.metric or _negative_squared_error, self.targets[fold.split.test]
        scores = [metric(true[sample], predictions[sample]) for sample in fold.samples]
        return FoldTrial.of(fold, scores, predictions, np.ptp(predictions, axis=0).max())


def _negative_squared_error(true: Floats, predicted: Floats) -> float:
    return -float(np.mean((true - predicted) ** 2))
