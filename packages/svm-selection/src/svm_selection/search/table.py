"""A search's scores as `GridSearchCV` lays them out."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from svm_kernels.arrays import Floats

from svm_selection.search.families import Setting
from svm_selection.search.result import TIE, SearchResult


def settings_of(axes: Mapping[str, Floats]) -> list[dict[str, Any]]:
    """List every combination of the parameters' values, with the last one varying fastest."""
    combinations = product(*(values.tolist() for values in axes.values()))
    return [dict(zip(axes, values, strict=True)) for values in combinations]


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
    families: Iterable[int],
    was_fitted: Sequence[bool],
    epsilons: Sequence[float],
    names: Sequence[str],
) -> tuple[dict[str, Any], int]:
    """Return `cv_results_` of these families, with the parameters of these names, and the best row.

    What was not run has NaN. `epsilons` are in the table's order, and the tasks in rising order.
    """
    tasks, placed = np.argsort(np.argsort(epsilons, kind="stable")).tolist(), []
    for number in families:
        family = result.families[number]
        axes = enumerate(family.Cs), enumerate(tasks), enumerate(family.kernels)
        for (i, C), (t, task), (j, kernel) in product(*axes):
            own = {"C": C, "epsilon": epsilons[t], "gamma": kernel.gamma, "kernel": kernel.name}
            placed.append(((i, t, j, number), Setting(number, task, C, kernel), own))
    _, settings, rows = zip(*sorted(placed), strict=True)
    parameters = [{name: own[name] for name in names} for own in rows]

    scores = np.full((len(settings), len(was_fitted)), np.nan)
    scores[:, np.array(was_fitted)], seconds = result.laid_out(settings)
    means, times = scores.mean(axis=1), np.ma.masked_invalid(seconds)
    ranked = np.where(np.isnan(means), -np.inf, means)
    summaries = {
        "mean_fit_time": times.mean(axis=1).filled(np.nan),
        "std_fit_time": times.std(axis=1).filled(np.nan),
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": 1 + (ranked > ranked[:, None] + TIE).sum(axis=1),
    }
    return results_table(parameters, scores, summaries), settings.index(result.best)
