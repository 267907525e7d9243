"""A search's scores as `GridSearchCV` lays them out."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from svm_kernels.arrays import Floats

from svm_selection.grid import TIE
from svm_selection.search.families import Setting
from svm_selection.search.result import SearchResult


def settings_of(axes: Mapping[str, Floats]) -> list[dict[str, Any]]:
    """List every combination of the parameters' values, with the last one varying fastest."""
    combinations = product(*(values.tolist() for values in axes.values()))
    return [dict(zip(axes, values, strict=True)) for values in combinations]


def _summaries(scores: Floats, seconds: Floats) -> dict[str, Any]:
    """Return the means, deviations and ranks of scores and times of shape (settings, folds)."""
    means = scores.mean(axis=1)
    ranked = np.where(np.isnan(means), -np.inf, means)
    times = np.ma.masked_invalid(seconds)  # of the folds that were run
    return {
        "mean_fit_time": times.mean(axis=1).filled(np.nan),
        "std_fit_time": times.std(axis=1).filled(np.nan),
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": 1 + (ranked > ranked[:, None] + TIE).sum(axis=1),
    }


def results_table(
    settings: list[dict[str, Any]], scores: Floats, summaries: dict[str, Any]
) -> dict[str, Any]:
    """Return `cv_results_`, with its keys in the order of `GridSearchCV`."""
    return {
        **{name: summaries[name] for name in ("mean_fit_time", "std_fit_time")},
        **{f"param_{name}": np.ma.array([each[name] for each in settings]) for name in settings[0]},
        "params": settings,
        **{f"split{k}_test_score": column for k, column in enumerate(scores.T)},
        **summaries,
        "rank_test_score": summaries["rank_test_score"].astype(np.int32),
    }


def results_of(
    result: SearchResult,
    was_fitted: Sequence[bool],
    epsilons: list[float] | None,
    names_kernel: bool,
) -> tuple[dict[str, Any], int]:
    """Return `cv_results_`, with NaN for all that was not run, and the position of the best."""
    widths = [0.0] if epsilons is None else epsilons
    tasks = np.argsort(np.argsort(widths, kind="stable")).tolist()  # They are in rising order.
    placed = {}
    for number, family in enumerate(result.families):
        axes = enumerate(family.Cs), enumerate(tasks), enumerate(family.kernels)
        for (i, C), (t, task), (j, kernel) in product(*axes):
            placed[i, t, j, number] = Setting(number, task, C, kernel), widths[t]
    settings, parameters = [], []
    for _, (setting, epsilon) in sorted(placed.items()):
        own: dict[str, Any] = {"C": float(setting.C)}
        if epsilons is not None:
            own["epsilon"] = epsilon
        own["gamma"] = setting.gamma
        if names_kernel:
            own["kernel"] = setting.kernel.name
        settings.append(setting)
        parameters.append(own)

    unknown = np.full(result.n_splits, np.nan)
    scores = np.full((len(settings), len(was_fitted)), np.nan)
    scores[:, np.array(was_fitted)] = [result.scores.get(each, unknown) for each in settings]
    seconds = np.array([result.seconds.get(each, unknown) for each in settings])
    table = results_table(parameters, scores, _summaries(scores, seconds))
    return table, settings.index(result.best)
