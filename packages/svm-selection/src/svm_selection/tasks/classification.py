"""Fit and score classifiers on the folds of a search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.engine import grouped_products
from svm_multiclass import Machines, OneVsOne, Scheme
from svm_solvers import classification
from svm_solvers.smo import ProgramBatch

from svm_selection.tasks.interface import Fold, Solve


def balancing_weights(totals: NDArray[Any]) -> Floats:
    """Return the factors that even out these classes' total weights; 0 for a class with none."""
    share = totals.sum() / np.count_nonzero(totals)
    return np.asarray(share / np.where(totals > 0, totals, np.inf))


class FoldMachines(Machines):
    """One fit of a search, as `Classification.score` receives it."""

    def decisions(self, kernel: Kernel, X: Matrix, vectors: Matrix, n_threads: int = 1) -> Floats:
        """Return the decision values of X, of shape (rows, machines), given the support vectors."""
        return self.combine(
            grouped_products(kernel, X, vectors, self.weights, self.bounds, n_threads=n_threads)
        )

    def decisions_in(self, fold: Fold, rows: Indices) -> Iterator[Floats]:
        """Yield the decision values of these rows of a fold, a batch at a time."""
        vectors = fold.X[self.support] if fold.given is None and len(rows) else None
        for batch in self.batches(len(rows)):
            if fold.given is None:
                yield self.decisions(fold.kernel, fold.X[rows[batch]], vectors, fold.n_threads)
                continue
            sums = [
                fold.given.apply_exactly(rows[batch], self.support[a:b], self.weights[:, a:b])
                for a, b in pairwise(self.bounds)
            ]
            yield self.combine(np.array(sums))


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
        present, *others = (np.unique(self.codes[own > 0]) for own in costs)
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
        batch = ProgramBatch(classification(problems.signs, 1.0), problems.rows, problems.starts)
        paths = solve(batch, costs.take(problems.rows, 1))

        def score_fit(k: int, stage: int) -> float:
            table, intercepts = problems.pack(paths.betas[k, stage]), paths.intercepts[k, stage]
            machines = FoldMachines.from_table(scheme, codes, table, intercepts)
            # The scores y − Kβ show how each row fared in its own machines, held out or not.
            shortfalls = paths.scores[k, stage] - intercepts.repeat(batch.sizes)
            unbeaten = codes >= 0
            unbeaten[problems.rows[problems.signs * shortfalls >= 1]] = False
            fold = folds[k]._replace(surely_right=unbeaten)
            return self.score(fold, float(fold.Cs[stage]), present, machines)

        stages = range(paths.n_finished)
        return [[score_fit(k, stage) for stage in stages] for k in range(len(folds))]

    def score(self, fold: Fold, C: float, present: Indices, machines: FoldMachines) -> float:
        """Score one fitted classifier, whose classes are `present`, on the fold's test rows."""
        test = fold.split.test
        is_right = (
            np.zeros(len(test), bool) if fold.surely_right is None else fold.surely_right[test]
        )
        # One machine has said all there is to say. Among many, a row that lost once can still win.
        doubtful = np.flatnonzero(~is_right & (len(present) > 2 or fold.surely_right is None))
        winners = map(machines.scheme.winners, machines.decisions_in(fold, test[doubtful]))
        if len(doubtful):
            is_right[doubtful] = (
                present[np.concatenate(list(winners))] == self.codes[test[doubtful]]
            )
        return float(np.average(is_right, weights=self.weights[test]))

    def _costs(self, train: Indices) -> Floats:
        costs: Floats = self.weights * np.bincount(train, minlength=len(self.codes))
        if isinstance(self.class_weights, str):
            return np.asarray(costs * balancing_weights(np.bincount(self.codes, costs))[self.codes])
        return costs if self.class_weights is None else costs * self.class_weights[self.codes]
