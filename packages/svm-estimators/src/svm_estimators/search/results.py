"""A search's scores as `GridSearchCV` lays them out, its choice, and its doubts about that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_selection import Grid
from svm_selection.grid import PLATEAU_WIDTH, TIE, best_grid

from svm_estimators._base import warn


class SearchWarning(UserWarning):
    """The search finished, but its best setting deserves a second look."""


def settings_of(axes: Mapping[str, Floats]) -> list[dict[str, float]]:
    """List every combination of the parameters' values, with the last one varying fastest."""
    combinations = product(*(values.tolist() for values in axes.values()))
    return [dict(zip(axes, values, strict=True)) for values in combinations]


def summaries_of(scores: Floats, seconds: Floats) -> dict[str, Any]:
    """Return the means, deviations and ranks of scores and times of shape (settings, folds)."""
    means = scores.mean(axis=1)
    ranked = np.where(np.isnan(means), -np.inf, means)
    return {
        "mean_fit_time": seconds.mean(axis=1),
        "std_fit_time": seconds.std(axis=1),
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": 1 + (ranked > ranked[:, None] + TIE).sum(axis=1),
    }


def results_table(
    settings: list[dict[str, float]], scores: Floats, summaries: dict[str, Any]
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


class Choice(NamedTuple):
    """The positions of the best C, task and kernel, and how many other settings come close."""

    cell: tuple[int, int, int]
    n_plateau: int


def choose(grids: Sequence[Grid], epsilons: Floats | None) -> Choice:
    """Choose among the settings of one grid for each ε, and warn if the best is at an edge.

    A fold on which no setting has a score says nothing, and is left out. If time ran out before
    any setting had all its scores, the choice is the middle of the grid.
    """
    scores = np.array([grid.scores for grid in grids])
    folds = np.flatnonzero(~np.isnan(scores).all(axis=(0, 1, 2)))
    grids = [replace(grid, scores=grid.scores[..., folds]) for grid in grids]
    widest_first = np.arange(1) if epsilons is None else np.argsort(-epsilons, kind="stable")
    scored = [t for t in widest_first if len(folds) and not np.isnan(grids[t].means).all()]
    if not scored:
        if grids[0].stop_reason != "max_time":
            raise grids[0].failure or ValueError("Every setting scored NaN. Use fewer folds.")
        widths = [0.0] if epsilons is None else -epsilons
        axes = grids[0].Cs, widths, [kernel.gamma for kernel in grids[0].kernels]
        i, t, j = (int(np.argsort(values)[(len(values) - 1) // 2]) for values in axes)
        return Choice((i, t, j), 0)

    best = best_grid([grids[t] for t in scored])
    (i, j), t = best.best, next(int(t) for t in scored if grids[t] is best)
    is_close = np.array([grid.means >= best.means[i, j] - PLATEAU_WIDTH for grid in grids])
    # The score is usually flat in ε, so its edge matters only if no other ε comes close.
    is_alone = len(set(scored)) > 2 and is_close.any(axis=(1, 2)).sum() == 1
    edges = best.edges + ["epsilon"] * int(is_alone and t in (scored[0], scored[-1]))
    if edges:
        message = (
            f"The best {' and '.join(edges)} is on the edge of the grid, so a better setting "
            "may lie beyond it. Widen the grid on that side."
        )
        warn(message, SearchWarning)
    return Choice((i, t, j), int(is_close.sum()) - 1)
