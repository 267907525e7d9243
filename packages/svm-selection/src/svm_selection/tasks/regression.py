"""Fit and score ε-SVR on the folds of a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from svm_kernels.arrays import Floats
from svm_solvers import regression
from svm_solvers.smo import ProgramBatch

from svm_selection.tasks.interface import Fold, Solve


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
