"""The ways to search: a race, or every setting on every split."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, as_matrix
from svm_kernels.gram import DEFAULT_CACHE_BYTES
from svm_runtime import thread_count

from svm_selection.search.families import Family, Preprocess, Setting, settings_in
from svm_selection.search.pieces import SearchJob
from svm_selection.search.racing import Race
from svm_selection.search.result import Grid, SearchResult, best_of, standing
from svm_selection.search.schedule import Scheduler
from svm_selection.splits import Split, Splitter
from svm_selection.tasks import Task


def search_families(
    X: Any,
    families: Sequence[Family],
    splits: Sequence[Split],
    *,
    race: Splitter | None = None,
    keeps_values: bool = True,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    n_jobs: int | None = None,
    on_progress: Callable[[int], object] | None = None,
    max_time: float | None = None,
) -> SearchResult:
    """Choose the best setting of any family. Their tasks must score on one scale.

    Parameters
    ----------
    race : a description of the rows, by which a race judges the noise in a score. With it,
        settings that fall behind are dropped, and a grid is widened while its edge is best.
        Without it, every setting is scored on every split.
    keeps_values : whether to give `held_out_values`. With many classes they may cost further fits.
    cache_bytes : the memory for kernel values, for all of a machine's threads together.
    on_progress : called with the number of fits just finished.
    max_time : seconds after which to stop, and choose among what is finished.

    >>> from svm_selection import Classification
    >>> X, y = np.arange(20.0)[:, None], np.repeat([0, 1, 0, 1], 5)
    >>> task, rows = Classification(y, np.ones(20)), Splitter(y)
    >>> rbf = Family([task], [1.0, 10.0], [Kernel(gamma=1e-3), Kernel(gamma=0.1)])
    >>> search_families(X, [Family([task], [1.0]), rbf], rows.folds(), race=rows).best.kernel.name
    'rbf'
    """
    if not (len(families) and len(splits)):
        raise ValueError("A search needs at least one family and one split.")
    takes_any_X = any(family.preprocess or callable(family.given) for family in families)
    job = SearchJob(
        X=X if takes_any_X else as_matrix(X),
        families=families,
        splits=splits,
        cache_bytes=cache_bytes,
        deadline=time.time() + (math.inf if max_time is None else max_time),
        n_threads=thread_count(n_jobs),
    )
    scheduler = Scheduler(job, on_progress or (lambda _: None))
    if race is None:
        settings = settings_in(families)
        scheduler.run(settings, range(len(splits)), keeps_values and len(settings) == 1)
    else:
        families = Race(scheduler, race).run()

    scores, seconds = {}, {}
    for setting, own in scheduler.trials.items():
        scores[setting], seconds[setting] = np.full((2, len(splits)), np.nan)
        for k, trial in own.items():
            scores[setting][k], seconds[setting][k] = trial.scores[0], trial.seconds
    best, score, values = _middle(families[0]), np.nan, None
    if winner := best_of(scheduler.trials):
        best, score = winner, float(standing(scheduler.trials[winner].values())[2])
        values = _by_row(scheduler.values_of(best), splits) if keeps_values else None
    ending = scheduler.log.stop_reason, scheduler.log.failure
    return SearchResult(families, best, score, scores, seconds, values, len(splits), *ending)


def _middle(family: Family) -> Setting:
    Cs, kernels = sorted(family.Cs), sorted(family.kernels, key=lambda kernel: kernel.gamma)
    i, j = (len(Cs) - 1) // 2, (len(kernels) - 1) // 2
    return Setting(0, len(family.tasks) // 2, Cs[i], kernels[j])


def _by_row(by_split: dict[int, Floats], splits: Sequence[Split]) -> Floats | None:
    if not by_split:
        return None
    rows = np.concatenate([splits[k].test for k in by_split])
    values = np.concatenate(list(by_split.values()))
    n_rows = 1 + max(side.max(initial=0) for split in splits for side in split)
    sums, counts = np.zeros((2, n_rows, *values.shape[1:]))
    np.add.at(sums, rows, np.nan_to_num(values))
    np.add.at(counts, rows, ~np.isnan(values))
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def search_grid(
    X: Any,
    task: Task,
    splits: Sequence[Split],
    Cs: Sequence[float],
    kernels: Sequence[Kernel],
    *,
    preprocess: Preprocess | None = None,
    tol: float = 1e-3,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
    n_jobs: int | None = None,
    on_progress: Callable[[int], object] | None = None,
    max_time: float | None = None,
) -> Grid:
    """Score every C and kernel on every split. Fits that are not finished in time score NaN.

    `task` is a `Classification` or a `Regression`. `Family` and `search_families` describe the
    other parameters.

    >>> from svm_selection import Classification, stratified_folds
    >>> X, y = np.arange(20.0)[:, None], np.repeat([0, 1, 0, 1], 5)
    >>> task, kernels = Classification(y, np.ones(20)), [Kernel(gamma=1e-4), Kernel(gamma=0.1)]
    >>> search_grid(X, task, stratified_folds(y), [10.0], kernels).best
    (0, 1)
    """
    return search_families(
        X,
        [Family([task], Cs, kernels, preprocess, tol=tol)],
        splits,
        keeps_values=False,
        cache_bytes=cache_bytes,
        n_jobs=n_jobs,
        on_progress=on_progress,
        max_time=max_time,
    ).grid(0)
