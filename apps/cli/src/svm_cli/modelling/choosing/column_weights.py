"""A weight for each column, so that a kernel's distance is mostly over the columns that matter."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Floats, dense_rows

from svm_cli.modelling.estimators import Hyperparameters, make_estimator
from svm_cli.modelling.job import Job
from svm_cli.modelling.scaling import Scaling, fit_scaling
from svm_cli.options import TrainingOptions
from svm_cli.reading.features import Features

_MOST_COLUMNS, _MOST_FEATURES = 100, 1000  # The time grows with their product.
_MOST_FITTED_ROWS, _MOST_SHUFFLED_ROWS, _MOST_SHUFFLED_CELLS = 2000, 200, 5000
_ROWS_TO_TRUST = 1000
_LEAST_MOVE = 0.01  # of the largest


def can_weigh_columns(features: Features, options: TrainingOptions) -> bool:
    """Whether the rows are those of a table: a moderate number of measurements and categories."""
    n_dense, n_sparse = features.dense.shape[1], features.sparse.shape[1]
    is_table = n_sparse == sum(options.category_sizes) and not options.has_text
    n_columns = n_dense + len(options.category_sizes)
    is_narrow = n_columns <= _MOST_COLUMNS and n_dense + n_sparse <= _MOST_FEATURES
    return is_table and is_narrow and options.standardize


def scalings_for(job: Job, settings: Sequence[Hyperparameters]) -> list[Any]:
    """Learn each setting's scaling. Weights keep a distance's size, so one γ suits every fold."""
    plain: Any = fit_scaling(job.features, job.options)
    by_target = {each.targets: each for each in settings if each.weighs_columns}
    weights = {targets: _column_weights(job, plain, each) for targets, each in by_target.items()}

    def weighted(setting: Hyperparameters) -> Any:
        own, power = weights[setting.targets], 1 if setting.kernel.name == "laplacian" else 2
        return replace(plain, factor=plain.factor * own / np.mean(own**power) ** (1 / power))

    return [weighted(each) if each.weighs_columns else plain for each in settings]


def _column_weights(job: Job, scaling: Scaling, setting: Hyperparameters) -> Floats:
    """Return for each scaled feature how far a first model's values move if its column is shuffled.

    Few rows measure that roughly, so their weights are drawn towards each other.
    """
    job, options = job.sample(_MOST_FITTED_ROWS), job.options
    ends = np.cumsum([0, *[1] * len(scaling.fill), *options.category_sizes])
    X, y = dense_rows(scaling.apply(job.features), slice(None)), setting.targets.learnt(job.y)
    weights = np.ones(ends[-1])
    if len(ends) <= 2 or np.ptp(y) == 0:
        return weights
    kernel = Kernel("laplacian", scale_gamma(X, kernel="laplacian") / 2)
    first = Hyperparameters(kernel, 2 * setting.y_scale, setting.y_scale, is_balanced=True)
    model = make_estimator(first, replace(options, approximate=False)).fit(X, y).model_

    random = np.random.default_rng(options.seed)
    size = min(_MOST_SHUFFLED_ROWS, _MOST_SHUFFLED_CELLS // len(ends))
    some, others = X[random.integers(len(X), size=(2, size))]
    before, deviations = model.decisions(some, options.threads), np.ones(ends[-1])
    for start, stop in pairwise(ends):
        shuffled = some.copy()
        shuffled[:, start:stop] = others[:, start:stop]
        weights[start:stop] = np.abs(model.decisions(shuffled, options.threads) - before).mean()
        deviations[start:stop] = np.sqrt(X[:, start:stop].var(axis=0).sum()) or 1.0
    weights = np.maximum(weights / (weights.max() or 1.0), _LEAST_MOVE) / deviations
    return np.asarray(weights ** np.clip(len(y) / _ROWS_TO_TRUST, 0.5, 1))
