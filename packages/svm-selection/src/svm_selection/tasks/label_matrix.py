"""Fit and score a machine for each column of yes-or-no labels on the folds of a search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from svm_kernels.arrays import Indices
from svm_multiclass import OnePerTarget
from svm_solvers import classification
from svm_solvers.smo import ProgramBatch

from svm_selection.tasks.classification import Answers, Classification, FoldMachines
from svm_selection.tasks.interface import Fold, FoldTrial, Solve


@dataclass(frozen=True)
class LabelMatrix(Classification):
    """`codes` is a matrix of 0 and 1, and `class_weights` applies to each of its columns.

    By default a row is right if all its labels are. With `class_weights` the score is the mean of
    the columns' own.
    """

    def most_variables(self) -> int:
        return len(self.codes)

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        n_rows, n_labels = self.codes.shape
        scheme, one_group = OnePerTarget(n_labels), np.zeros(n_rows, np.int64)
        problems = scheme.problems(one_group, self.codes == 1)
        batch = ProgramBatch(classification(problems.signs, 1.0), problems.rows, problems.starts)
        costs = [[column._costs(fold.split.train) for column in self._columns()] for fold in folds]
        paths = solve(batch, np.reshape(costs, (len(folds), -1)))

        def trial(k: int, stage: int) -> FoldTrial:
            fold, intercepts = folds[k], paths.intercepts[k, stage]
            sums = problems.pack(problems.signs - paths.scores[k, stage])
            values = sums.T[fold.split.test] + intercepts
            table = problems.pack(paths.betas[k, stage])
            machines = FoldMachines.from_table(scheme, one_group, table, intercepts)
            machines = replace(machines, answers=Answers(scheme.winners(values), values))
            scores = self.score(fold, float(fold.Cs[stage]), np.arange(n_labels), machines)
            return FoldTrial.of(fold, scores, values, np.ptp(values, axis=0).max())

        return [[trial(k, stage) for stage in range(paths.n_finished)] for k in range(len(folds))]

    def _columns(self) -> list[Classification]:
        return [Classification(codes, self.weights, self.class_weights) for codes in self.codes.T]

    def _accuracy(self, rows: Indices, predicted: Indices) -> float:
        if self.class_weights is None:
            is_right = (predicted == self.codes[rows]).all(axis=1)
            return float(np.average(is_right, weights=self.weights[rows]))
        pairs = zip(self._columns(), predicted.T, strict=True)
        return float(np.mean([column._accuracy(rows, own) for column, own in pairs]))
