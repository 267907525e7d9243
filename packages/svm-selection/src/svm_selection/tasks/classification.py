"""Fit and score classifiers on the folds of a search."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_models import Classes, KernelModel
from svm_multiclass import Machines, OnePerTarget, OneVsOne, OneVsRest, Scheme, balancing_weights
from svm_solvers import classification
from svm_solvers.smo import ProgramBatch

from svm_selection.decisions import decisions_from
from svm_selection.tasks.interface import Fold, FoldFit, FoldTrial, Solve


@dataclass(frozen=True)
class Classification:
    """Classes numbered from 0, or a matrix of 0 and 1 for many labels; and a weight for each row.

    Attributes
    ----------
    class_weights : factors on each class's cost; "balanced" makes the classes weigh the same
        within each fold's training rows. They apply to each column of a matrix.
    metric : `metric(true, predicted)`, of class numbers. By default it is the accuracy, in which
        rows and classes weigh as they do in the fit. With many labels a row is right if all are;
        under `class_weights` the score is the mean of the labels' own.
    ranks : whether `metric` gets decision values in place of predictions: a vector for two
        classes, and else a column for each.
    judge : `judge(fold, fit)` scores a fit on each of the fold's samples, in place of `metric`.
    """

    codes: Indices
    weights: Floats
    class_weights: Floats | Literal["balanced"] | None = None
    scheme: type[Scheme] = OneVsOne
    metric: Callable[[Indices, Any], float] | None = None
    ranks: bool = False
    judge: Callable[[Fold, FoldFit], list[float]] | None = None

    def most_variables(self) -> int:
        if self.codes.ndim == 1 and self.scheme is OneVsOne:
            return int(np.sort(np.bincount(self.codes))[-2:].sum())
        return len(self.codes)

    def trials(self, folds: Sequence[Fold], solve: Solve) -> list[list[FoldTrial]]:
        present, *others = (self.classes_in(fold.split.train) for fold in folds)
        if not all(np.array_equal(present, other) for other in others):
            return [self.trials([fold], solve)[0] for fold in folds]
        if len(present) < 2:
            raise ValueError("A fold's training rows hold only one class. Use fewer folds.")
        scheme: Scheme
        costs = np.array([self._costs(fold.split.train).ravel() for fold in folds])
        if self.codes.ndim == 2:
            scheme, codes = OnePerTarget(len(present)), np.zeros(len(self.codes), np.int64)
            problems = scheme.problems(codes, self.codes == 1)
        else:
            is_used = np.isin(self.codes, present) & (self.weights > 0)
            scheme, codes = self.scheme(len(present)), np.searchsorted(present, self.codes)
            codes[~is_used] = -1
            problems = scheme.problems(codes)
            costs = costs.take(problems.rows, 1)
        batch = ProgramBatch(classification(problems.signs, 1.0), problems.rows, problems.starts)
        paths, packed = solve(batch, costs), partial(Machines.from_table, scheme, codes)

        def trial(k: int, stage: int) -> FoldTrial:
            fold, test, intercepts = folds[k], folds[k].split.test, paths.intercepts[k, stage]
            machines = partial(packed, problems.pack(paths.betas[k, stage]), intercepts)
            # The scores y − Kβ give each row's value in its own machines, held out or not. Only
            # what they leave open is predicted.
            own = problems.signs - paths.scores[k, stage] + intercepts.repeat(batch.sizes)
            winners, values, is_open = codes[test], None, codes < 0
            if scheme.machines_per_row == scheme.n_machines and not is_open[test].any():
                winners, values = _answers(scheme, [problems.pack(own).T[test]])
            elif self.ranks or self.judge or fold.wants_values:
                winners, values = _answers(scheme, _decisions(fold, machines(), test))
            else:
                is_open[problems.rows[problems.signs * own <= 0]] = True  # It can still win.
                if is_open[test].any():
                    batches = _decisions(fold, machines(), test[is_open[test]])
                    winners[is_open[test]] = np.concatenate(list(map(scheme.winners, batches)))
            fit = FoldFit(present[winners], values, present, float(fold.Cs[stage]), machines)
            is_tested = np.bincount(test, minlength=len(codes))[problems.rows] > 0
            return self._scored(fold, fit, _widest_span(own, is_tested, problems.starts))

        return [[trial(k, stage) for stage in range(paths.n_finished)] for k in range(len(folds))]

    def trial_of(self, fold: Fold, decisions: Floats) -> FoldTrial:
        """Score what `decision_function` gives for the fold's test rows."""
        present = self.classes_in(fold.split.train)
        winners = OneVsRest(len(present)).winners(decisions.reshape(len(decisions), -1))
        fit = FoldFit(present[winners], decisions, present)
        return self._scored(fold, fit, np.ptp(decisions, axis=0).max())

    def classes_in(self, train: Indices) -> Indices:
        """Return the classes that have weight among these rows. Only they get machines."""
        if self.codes.ndim == 2:  # A label that no row has gets a constant machine.
            return np.arange(self.codes.shape[1] if len(train) else 0)
        totals = np.bincount(self.codes[train], self.weights[train])
        return np.flatnonzero(totals * self._class_factors(totals)) if totals.any() else train[:0]

    def _scored(self, fold: Fold, fit: FoldFit, span: float) -> FoldTrial:
        test, given, values = fold.split.test, fit.predicted, fit.values
        if values is not None and len(fit.classes) <= self.codes.max():  # Others get NaN.
            known = values if values.ndim == 2 else np.outer(values, [-1, 1])
            values = np.full((len(test), self.codes.max() + 1), np.nan)
            values[:, fit.classes] = known
        if self.judge is not None:
            scores = self.judge(fold, fit)
        elif self.metric is None:
            is_wrong = given != self.codes[test]
            scores = [self.accuracy(test[sample], is_wrong[sample]) for sample in fold.samples]
        else:
            if self.ranks and values is not None:
                given = np.nan_to_num(values, nan=np.nanmin(values))
            scores = [self.metric(self.codes[test[own]], given[own]) for own in fold.samples]
        return FoldTrial.of(fold, scores, values, span)

    def accuracy(self, rows: Indices, is_wrong: NDArray[np.bool_]) -> float:
        """Return the default score of these rows."""
        is_wrong, weights = _columns(is_wrong), self.weights[rows]
        if self.class_weights is None:
            return float(np.average(~is_wrong.any(axis=0), weights=weights))
        errors = []
        for codes, wrong in zip(_columns(self.codes), is_wrong, strict=True):
            totals = np.bincount(codes, self.weights)
            own_totals = np.bincount(codes[rows], weights, len(totals))
            # Test rows that lack a class, as in leave-one-out, cannot weigh the classes among
            # themselves. Their errors then weigh as they would among all rows.
            if np.count_nonzero(own_totals) < np.count_nonzero(totals):
                own_totals = totals * weights.sum() / totals.sum()
            factors = self._class_factors(own_totals)
            errors.append(factors[codes[rows]] @ (weights * wrong) / (factors @ own_totals))
        return 1 - float(np.mean(errors))

    def _class_factors(self, totals: NDArray[Any]) -> Floats:
        if isinstance(self.class_weights, str):
            return balancing_weights(totals)
        if self.class_weights is None:
            return np.ones(len(totals))
        return self.class_weights[: len(totals)]

    def _costs(self, train: Indices) -> Floats:
        """Return each row's factor on C, for each column of `codes`."""
        costs = self.weights * np.bincount(train, minlength=len(self.codes))
        columns = _columns(self.codes)
        return np.array([costs * self._class_factors(np.bincount(y, costs))[y] for y in columns])


def _columns(labels: NDArray[Any]) -> NDArray[Any]:
    return labels.reshape(len(labels), -1).T


def _decisions(fold: Fold, machines: Machines, rows: Indices) -> Iterator[Floats]:
    """Yield every machine's values for these rows of a fold, a batch at a time."""
    batches = [rows[batch] for batch in machines.batches(len(rows))]
    if fold.given is not None:
        return map(partial(decisions_from, fold.given, machines), batches)
    classes = Classes(np.arange(machines.scheme.n_classes), machines.scheme)
    model = KernelModel.of(fold.kernel, machines, fold.X, classes=classes)
    return (model.decisions(fold.X[batch], fold.n_threads) for batch in batches)


def _answers(scheme: Scheme, batches: Iterable[Floats]) -> tuple[Indices, Floats]:
    """Return the winners, and what `decision_function` would give."""
    winners, values = [], []
    for decisions in batches:
        winners.append(scheme.winners(decisions))
        values.append(decisions[:, 0] if scheme.n_machines == 1 else scheme.scores(decisions))
    return np.concatenate(winners), np.concatenate(values)


def _widest_span(values: Floats, is_tested: NDArray[np.bool_], starts: Indices) -> float:
    """Return the largest range that any machine's values have on its own test rows."""
    tested = np.where(is_tested, values, np.nan)
    spans = np.fmax.reduceat(tested, starts[:-1]) - np.fmin.reduceat(tested, starts[:-1])
    return float(np.fmax.reduce(spans))
