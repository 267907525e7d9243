"""Permutation importance of the file's own columns, on test rows and within a bounded time."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices
from svm_selection import Splitter

from svm_cli.modelling.budget import Budget
from svm_cli.modelling.scores import RANKINGS, search_score
from svm_cli.modelling.training import TrainingRun
from svm_cli.reading.dataset import Dataset, measurement_names
from svm_cli.reading.features import Features

MOST_SECONDS = 10.0
_MOST_ROWS, _LEAST_ROWS = 2000, 300
_MOST_REPEATS, _MOST_COLUMNS = 5, 500


@dataclass(frozen=True)
class Importances:
    """How much worse the tested models did when a column was shuffled, the largest first."""

    names: list[str]
    means: Floats
    spreads: Floats
    n_rows: int
    n_repeats: int
    n_unmeasured: int


class _Source(NamedTuple):
    """Where one column of the file lies among the features."""

    name: str
    block: Literal["dense", "sparse", "words"]
    start: int
    stop: int


def column_importances(training: TrainingRun, budget: Budget) -> Importances | None:
    """Return None if there is no time, or if the columns are those of a precomputed kernel."""
    budget = Budget(min(budget.deadline, time.monotonic() + MOST_SECONDS))
    if training.options.is_precomputed or not budget.seconds:
        return None
    from sklearn.inspection import permutation_importance

    sources = _sources(training.dataset, training.tested)
    size = _MOST_ROWS
    while True:  # Use fewer rows until every column can be shuffled twice.
        scorer, began = _Scorer(training, size, sources, budget), time.monotonic()
        scorer.score(scorer.features)
        n_calls = int(0.8 * budget.seconds / max(time.monotonic() - began, 1e-4))
        if (
            n_calls >= 2 * min(len(sources), _MOST_COLUMNS)
            or len(scorer.rows) <= _LEAST_ROWS
            or size <= _LEAST_ROWS
        ):
            break
        size = max(_LEAST_ROWS, size // 3)
    if not (n_columns := min(len(sources), n_calls, _MOST_COLUMNS)):
        return None
    # scikit-learn shuffles a table of row numbers, and the scorer fetches the cells.
    numbers = np.repeat(np.arange(len(scorer.rows))[:, None], n_columns, axis=1)
    n_repeats = min(_MOST_REPEATS, n_calls // n_columns)
    found = permutation_importance(
        scorer,
        numbers,
        None,
        scoring=scorer,
        n_repeats=n_repeats,
        random_state=training.options.seed,
    )
    means = found.importances_mean
    order = np.argsort(-means, kind="stable")[: np.count_nonzero(~np.isnan(means))]
    return Importances(
        names=[sources[j].name for j in order],
        means=means[order],
        spreads=found.importances_std[order],
        n_rows=len(scorer.rows),
        n_repeats=n_repeats,
        n_unmeasured=len(sources) - len(order),
    )


def _sources(dataset: Dataset, rows: Indices) -> list[_Source]:
    """List text and categories first, and then the numbers that go most with the label."""
    from sklearn.feature_selection import f_classif, f_regression

    features, columns = dataset.features[rows], dataset.schema.columns
    texts = (column.name for column in columns if column.kind == "text")
    sources, start = [_Source(name, "words", k, k + 1) for k, name in enumerate(texts)], 0
    for column in columns:
        if column.kind == "category":
            sources.append(
                _Source(column.name, "sparse", start, start := start + len(column.categories))
            )
    if not (names := measurement_names(dataset.schema, dataset.indices)):
        return sources
    is_dense = features.dense.shape[1] > 0
    test = f_classif if dataset.schema.classes else f_regression
    with warnings.catch_warnings(action="ignore"):  # A constant column has no F, and comes last.
        ratios = test(
            np.nan_to_num(features.dense) if is_dense else features.sparse, dataset.y[rows]
        )[0]
    order = np.argsort(-ratios, kind="stable").tolist()
    return sources + [_Source(names[j], "dense" if is_dense else "sparse", j, j + 1) for j in order]


class _Scorer:
    """Scores a sample of the test rows, each by the model that was tested on it."""

    def __init__(
        self, training: TrainingRun, size: int, sources: list[_Source], budget: Budget
    ) -> None:
        self._training, self._sources, self._budget = training, sources, budget
        sample = Splitter(training.answers.truth, training.options.is_regression).sample(size)
        sizes = [len(each.split.test) for each in training.rounds]
        self._round_of = np.repeat(np.arange(len(sizes)), sizes)[sample]
        self._unshuffled = (
            training.answers.scores[sample] if training.answers.scores is not None else None
        )
        self.rows = training.tested[sample]
        self.features = training.dataset.features[self.rows]

    def fit(self) -> None:
        """scikit-learn wants an estimator to have this, and never calls it."""

    def __call__(self, _: Any, numbers: Indices, __: None) -> float:
        if not self._budget.seconds:
            return math.nan
        features = self.features
        for j in np.flatnonzero((numbers != np.arange(len(numbers))[:, None]).any(axis=0)):
            features = _shuffled(features, self._sources[j], numbers[:, j])
        return self.score(features)

    def score(self, features: Features) -> float:
        """Return the search's metric, or for novelty minus the change of the scores."""
        options, truth = self._training.options, self._training.dataset.y[self.rows]
        answers = np.concatenate([self._answers(features, k) for k in np.unique(self._round_of)])
        if options.is_one_class:
            return -float(np.abs(answers - self._unshuffled).mean())
        return search_score(truth, answers, options)

    def _answers(self, features: Features, k: int) -> Any:
        options, predictor = self._training.options, self._training.rounds[k].fit.predictor
        features = features[np.flatnonzero(self._round_of == k)]
        if not options.is_classification:
            return predictor.scores(features)
        if options.metric not in RANKINGS:
            return predictor.labels[predictor.predict(features)]
        table = np.zeros((len(features), len(self._training.dataset.schema.classes)))
        table[:, predictor.labels] = predictor.probabilities(features)
        return table


def _shuffled(features: Features, source: _Source, order: Indices) -> Features:
    _, block, start, stop = source
    if block == "dense":
        dense = features.dense.copy()
        dense[:, start] = dense[order, start]
        return replace(features, dense=dense)
    if block == "sparse":
        old = features.sparse
        parts = old[:, :start], old[:, start:stop][order], old[:, stop:]
        return replace(features, sparse=sparse.hstack(parts, format="csr"))
    counts = (old[order] if k == start else old for k, old in enumerate(features.word_counts))
    return replace(features, word_counts=tuple(counts))
