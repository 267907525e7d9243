"""Quick fits, which tell whether a column or a way to split changes the held-out loss."""

import numpy as np
from scipy.special import stdtrit
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.kernel import KernelName
from svm_selection import Classification, Family, Regression, Splitter, search_families

from svm_cli.modelling.intervals import periods_of
from svm_cli.modelling.job import Job
from svm_cli.modelling.scaling import Scaling
from svm_cli.options import TrainingOptions
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.features import Features
from svm_cli.reading.rules import Column

TRIAL_ROWS, _N_PERIODS = 3000, 20
_SURE = 0.975
_GAIN_THAT_MATTERS = 0.02  # of the loss


def worth(
    dataset: Dataset, column: Column, values: Floats, options: TrainingOptions, sure: float = _SURE
) -> float:
    """Return what a new column gains over a shuffled one, which smooths a kernel just as much."""
    shuffled = np.random.default_rng(options.seed).permutation(values)
    before, after = (
        Job.of(dataset.with_column(column, own), options).sample(TRIAL_ROWS)
        for own in (shuffled, values)
    )
    return gain(losses(before), losses(after), after.splitter, sure)


def losses(job: Job) -> Floats:
    """Return each row's loss, or NaN, under a flexible machine that was fitted without it."""
    features, y, options, splits = job.features, job.y, job.options, job.splitter.folds()
    if not splits or np.ptp(y) == 0:
        return np.full(len(y), np.nan)
    task: Classification | Regression
    if options.is_regression:
        task = Regression(y := (y - y.mean()) / y.std())
    else:
        task = Classification(y, np.ones(len(y)), "balanced")
    name: KernelName = "rbf" if features.word_counts else "laplacian"
    kernel = Kernel(name, scale_gamma(Scaling.fit(features).apply(features), kernel=name))

    def scaled(features: Features, train: Indices) -> Matrix:
        return Scaling.fit(features[train]).apply(features)

    family = Family([task], [2.0], [kernel], scaled)
    found = search_families(features, [family], splits, n_jobs=options.threads).held_out_values
    assert found is not None
    values = np.full((len(y), *found.shape[1:]), np.nan)
    values[: len(found)] = found
    if options.is_regression:
        return np.asarray(np.abs(y - values))
    if values.ndim == 1:
        by_row = np.clip(1 - (2 * y - 1) * values, 0, 2)
    else:
        is_wrong = np.nan_to_num(values, nan=-np.inf).argmax(axis=1) != y
        by_row = np.where(np.isnan(values).all(axis=1), np.nan, is_wrong)
    return np.asarray(by_row / np.bincount(y)[y])


def gain(before: Floats, after: Floats, splitter: Splitter, sure: float = _SURE) -> float:
    """Return the share by which the loss fell; or 0 if that is slight, or chance explains it."""
    blocks = splitter.cases() if splitter.times is None else periods_of(splitter.times, _N_PERIODS)
    is_known = ~np.isnan(before - after)
    gains, blocks = (before - after)[is_known], np.unique_inverse(blocks[is_known])[1]
    if (n_blocks := blocks.max(initial=0) + 1) < 2:
        return 0.0
    # If a row helps to predict another, it is helped in turn, so the gains come in pairs.
    variance = 2 * np.sum(np.bincount(blocks, gains - gains.mean()) ** 2)
    by_chance = stdtrit(n_blocks - 1, sure) * np.sqrt(variance)
    share = float(gains.sum() / (before[is_known].sum() or 1.0))
    return share if gains.sum() > by_chance and share > _GAIN_THAT_MATTERS else 0.0


def is_sorted(values: Floats) -> bool:
    """Whether values only rise, only fall, or lie in a run or two each."""
    steps, few_runs = np.diff(values), min(2 * len(np.unique(values)), len(values) / _N_PERIODS)
    return bool((steps >= 0).all() or (steps <= 0).all() or np.count_nonzero(steps) < few_runs)
