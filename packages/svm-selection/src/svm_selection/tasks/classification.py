"""Fit and score classifiers on the folds of a search."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from svm_kernels.arrays import Floats, Indices
from svm_models import Classes, KernelModel
from svm_multiclass import Machines, OneVsOne, OneVsRest, Problems, Scheme, balancing_weights
from svm_solvers import classification
from svm_solvers.smo import ProgramBatch

from svm_selection.decisions import decisions_from
from svm_selection.tasks.interface import Fold, FoldTrial, Solve


class Answers(NamedTuple):
    """For a fold's test rows: the predicted class numbers, and the decision values if known.

    The values are a vector for two classes. For more they have a column for each class, with NaN
    for one that the training rows lack.
    """

    predicted: Indices
    values: Floats | None = None


_UNANSWERED = Answers(np.empty(0, np.int64))


@dataclass(frozen=True)
class FoldMachines(Machines):
    """One fit of a search, as `Classification.score` receives it."""

    answers: Answers = _UNANSWERED

    def decisions_in(self, fold: Fold, rows: Indices) -> Iterator[Floats]:
        """Yield the decision values of these rows of a fold, a batch at a time."""
        batches = [rows[batch] for batch in self.batches(len(rows))]
        if fold.given is None:
            classes = Classes(np.arange(self.scheme.n_classes), self.scheme)
            model = KernelModel.of(fold.kernel, self, fold.X, classes=classes)
            return (model.decisions(fold.X[batch], fold.n_threads) for batch in batches)
        return map(partial(decisions_from, fold.given, self), batches)


@dataclass(frozen=True)
class Classification:
    """Classes numbered from 0, with a weight for each row.

    Attributes
    ----------
    class_weights : factors on each class's cost; "balanced" makes the classes weigh the same
        within each fold's training rows.
    metric : `metric(true, predicted)`, of class numbers. By default it is the accuracy, in which
        rows and classes weigh as they do in the fit.
    ranks : whether `metric` gets decision values in place of predictions: a vector for two
        classes, and else a column for each.
    """

    codes: Indices
    weights: Floats
    class_weights: Floats | Literal["balanced"] | None = None
    scheme: type[Scheme] = OneVsOne
    metric: Callable[[Indices, Any], float] | None = None
    ranks: bool = False

    def most_variables(self) -> int:
        counts = np.sort(np.bincount(self.codes))
        return int(counts[-2:].sum() if self.scheme is OneVsOne else len(self.codes))

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        costs = np.array([self._costs(fold.split.train) for fold in folds])
        # A class may be missing from a fold's training rows. It then has no machines there.
        present, *others = (np.unique(self.codes[own > 0]) for own in costs)
        if not all(np.array_equal(present, other) for other in others):
            return [self.trials([fold], solve)[0] for fold in folds]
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

        def trial(k: int, stage: int) -> FoldTrial:
            fold, intercepts = folds[k], paths.intercepts[k, stage]
            table = problems.pack(paths.betas[k, stage])
            machines = FoldMachines.from_table(scheme, codes, table, intercepts)
            # The scores y − Kβ give each row's value in its own machines, held out or not.
            values = problems.signs - paths.scores[k, stage] + intercepts.repeat(batch.sizes)
            answers = self._answers(fold, present, machines, problems, values)
            C, span = float(fold.Cs[stage]), _widest_span(problems, values, fold.split.test)
            scores = self.score(fold, C, present, replace(machines, answers=answers))
            return FoldTrial.of(fold, scores, answers.values, span)

        return [[trial(k, stage) for stage in range(paths.n_finished)] for k in range(len(folds))]

    def score(self, fold: Fold, C: float, present: Indices, machines: FoldMachines) -> ArrayLike:
        """Score one fitted classifier, whose classes are `present`, on each of the samples."""
        return self._measure(fold, machines.answers)

    def trial_of(self, fold: Fold, values: Floats) -> FoldTrial:
        """Score what `decision_function` gives for the fold's test rows."""
        present = np.unique(self.codes[self._costs(fold.split.train) > 0])
        answers = self._read(present, OneVsRest(len(present)), [values.reshape(len(values), -1)])
        span = np.ptp(values, axis=0).max()
        return FoldTrial.of(fold, self._measure(fold, answers), answers.values, span)

    def _answers(
        self,
        fold: Fold,
        present: Indices,
        machines: FoldMachines,
        problems: Problems,
        values: Floats,
    ) -> Answers:
        """Predict only what the solver's scores leave open."""
        test, scheme = fold.split.test, machines.scheme
        is_unbeaten = np.zeros(len(self.codes), bool)
        is_unbeaten[problems.rows] = True
        if len(present) == 2 and is_unbeaten[test].all():
            return self._read(present, scheme, [problems.pack(values).T[test]])
        if self.ranks or fold.wants_values:
            return self._read(present, scheme, machines.decisions_in(fold, test))
        is_unbeaten[problems.rows[problems.signs * values <= 0]] = False
        predicted, is_open = self.codes[test], ~is_unbeaten[test]
        if is_open.any():  # A row that has lost once can still win.
            batches = machines.decisions_in(fold, test[is_open])
            predicted[is_open] = present[np.concatenate(list(map(scheme.winners, batches)))]
        return Answers(predicted)

    def _read(self, present: Indices, scheme: Scheme, batches: Iterable[Floats]) -> Answers:
        winners, by_class = [], []
        for decisions in batches:
            winners.append(scheme.winners(decisions))
            is_one_machine = len(present) == 2
            by_class.append(decisions * [-1, 1] if is_one_machine else scheme.scores(decisions))
        predicted = present[np.concatenate(winners)]
        values = np.full((len(predicted), self.codes.max() + 1), np.nan)
        values[:, present] = np.concatenate(by_class)
        return Answers(predicted, values[:, 1].copy() if values.shape[1] == 2 else values)

    def _measure(self, fold: Fold, answers: Answers) -> list[float]:
        test, given = fold.split.test, answers.predicted
        if self.metric is None:
            return [self._accuracy(test[sample], given[sample]) for sample in fold.samples]
        if self.ranks and answers.values is not None:
            given = np.nan_to_num(answers.values, nan=np.nanmin(answers.values))
        return [self.metric(self.codes[test[sample]], given[sample]) for sample in fold.samples]

    def _accuracy(self, rows: Indices, predicted: Indices) -> float:
        codes, weights = self.codes[rows], self.weights[rows]
        if self.class_weights is None:
            return float(np.average(predicted == codes, weights=weights))
        totals = np.bincount(self.codes, self.weights)
        own_totals = np.bincount(codes, weights, len(totals))
        errors = np.bincount(codes, weights * (predicted != codes), len(totals))
        # Test rows that lack a class, as in leave-one-out, cannot weigh the classes among
        # themselves. Their errors then weigh as they would among all rows.
        if np.count_nonzero(own_totals) < np.count_nonzero(totals):
            own_totals = totals * weights.sum() / totals.sum()
        factors = self._class_factors(own_totals)
        return float(1 - factors @ errors / (factors @ own_totals))

    def _class_factors(self, totals: NDArray[Any]) -> Floats:
        if isinstance(self.class_weights, str):
            return balancing_weights(totals)
        if self.class_weights is None:
            return np.ones(len(totals))
        return self.class_weights[: len(totals)]

    def _costs(self, train: Indices) -> Floats:
        costs: Floats = self.weights * np.bincount(train, minlength=len(self.codes))
        return costs * self._class_factors(np.bincount(self.codes, costs))[self.codes]


def _widest_span(problems: Problems, values: Floats, test: Indices) -> float:
    """Return the largest range that any machine's values have on its own test rows."""
    is_test = np.zeros(problems.shape[1], bool)
    is_test[test] = True
    tested, starts = np.where(is_test[problems.rows], values, np.nan), problems.starts[:-1]
    return float(
        np.fmax.reduce(np.fmax.reduceat(tested, starts) - np.fmin.reduceat(tested, starts))
    )
