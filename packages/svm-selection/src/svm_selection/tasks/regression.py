"""Fit and score ε-SVR on the folds of a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_multiclass import Machines, OnePerTarget
from svm_solvers import regression
from svm_solvers.smo import ProgramBatch

from svm_selection.tasks.interface import Fold, FoldFit, FoldTrial, Solve


@dataclass(frozen=True)
class Regression:
    """ε-SVR on these targets, scored by `metric(true, predicted)`; by default minus the MSE.

    `weights` multiplies each row's cost. `targets` may have a column for each of many machines.
    A `judge` takes the place of the metric, as in `Classification`.
    """

    targets: Floats
    epsilon: float = 0.1
    metric: Callable[[Floats, Floats], float] | None = None
    weights: Floats | None = None
    judge: Callable[[Fold, FoldFit], list[float]] | None = None

    def most_variables(self) -> int:
        return 2 * len(self.targets)

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        n_rows = len(self.targets)
        counts = np.array([np.bincount(fold.split.train, minlength=n_rows) for fold in folds])
        costs = counts * (1.0 if self.weights is None else self.weights)
        columns = self.targets.reshape(n_rows, -1).T
        batch = ProgramBatch.of([regression(column, 1.0, self.epsilon) for column in columns])
        paths = solve(batch, np.tile(costs.repeat(2, axis=1), len(columns)))
        scheme, one_group = OnePerTarget(len(columns)), np.zeros(n_rows, np.int64)

        def trial(k: int, stage: int) -> FoldTrial:
            fold, intercepts = folds[k], paths.intercepts[k, stage]
            sums = (batch.joined.linear - paths.scores[k, stage])[::2].reshape(-1, n_rows)
            predicted = (sums.T[fold.split.test] + intercepts).reshape(-1, *self.targets.shape[1:])
            if self.judge is None:
                return self.trial_of(fold, predicted)
            table = paths.betas[k, stage].reshape(-1, n_rows, 2).sum(axis=2)
            machines = partial(Machines.from_table, scheme, one_group, table, intercepts)
            fit = FoldFit(predicted, C=float(fold.Cs[stage]), machines=machines)
            return FoldTrial.of(fold, self.judge(fold, fit), predicted, np.ptp(predicted, 0).max())

        return [[trial(k, stage) for stage in range(paths.n_finished)] for k in range(len(folds))]

    def trial_of(self, fold: Fold, predicted: Floats) -> FoldTrial:
        """Score predictions for the fold's test rows by the metric."""
        metric, true = self.metric or _negative_squared_error, self.targets[fold.split.test]
        scores = [metric(true[sample], predicted[sample]) for sample in fold.samples]
        return FoldTrial.of(fold, scores, predicted, np.ptp(predicted, 0).max())


def r_squared(y: Floats, weights: Floats | None, rows: Indices, predicted: Floats) -> float:
    """Score these rows. If they have one target, as one subject's may, all give the variance."""
    own = None if weights is None else weights[rows]
    variance = variance_of(y[rows], own)
    if not variance.all():
        variance = np.where(variance > 0, variance, variance_of(y, weights))
    errors = np.average((y[rows] - predicted) ** 2, 0, own)
    return float(np.mean(1 - errors / np.where(variance > 0, variance, 1.0)))


def variance_of(y: Floats, weights: Floats | None) -> Floats:
    """Return each target's variance. A constant's has no rounding error."""
    shifted = y - y[0 if weights is None else weights.argmax()]
    return np.asarray(np.average((shifted - np.average(shifted, 0, weights)) ** 2, 0, weights))


def _negative_squared_error(true: Floats, predicted: Floats) -> float:
    return -float(np.mean((true - predicted) ** 2))
