"""Shapley values: the reasons for one row's value, and a summary of many rows."""

from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from svm_plots.labels import Codes, Floats
from svm_plots.style import INK, PALETTE, as_text, axes_or_new

_LOW_TO_HIGH = mpl.colors.LinearSegmentedColormap.from_list("", [PALETTE[0], "#BBB", PALETTE[1]])


def plot_reasons(
    values: ArrayLike,
    names: Iterable[object] | None = None,
    *,
    base: float = 0.0,
    n_shown: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row's Shapley values as steps from `base`, the background's mean, to its own value.

    The largest come first, and those after `n_shown` make one step.
    """
    table, shown, labels = _ranked(np.asarray(values)[None], names, n_shown)
    steps, others = table[0, shown], np.delete(table[0], shown)
    if len(others):
        steps, labels = np.append(steps, others.sum()), [*labels, f"{len(others):,} more"]
    ends, places = base + steps.cumsum(), np.arange(len(steps))
    ax = axes_or_new(ax)
    ax.use_sticky_edges = False
    colours = [PALETTE[int(step > 0)] for step in steps]
    bars = ax.barh(places, steps, left=ends - steps, height=0.7, color=colours)
    ax.bar_label(bars, [f"{step:+.3g}".replace("-", "−") for step in steps], padding=3, fontsize=8)
    ax.vlines(ends, places, places + 1, color=INK, linewidth=0.6)
    ax.axvline(base, color=INK, linestyle="--", linewidth=0.9, zorder=0)
    ax.set_yticks(places, labels)
    ax.margins(x=0.18)
    label = f"From {base:.3g} for the background to {ends[-1]:.3g} for this row"
    ax.set(xlabel=label.replace("-", "−"), ylim=(len(steps) - 0.3, -0.7))
    return ax


def plot_reason_summary(
    values: ArrayLike,
    X: Any,
    names: Iterable[object] | None = None,
    *,
    n_shown: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw a dot for each row's Shapley value, in the features with the largest mean size.

    The colour is the row's rank in that column of X. It is grey for text and for missing values,
    and without an X, as for groups. A data frame gives the names.
    """
    names = getattr(X, "columns", None) if names is None else names
    table, shown, labels = _ranked(values, names, n_shown)
    if X is not None and np.shape(X) != table.shape:
        raise ValueError(f"X has shape {np.shape(X)}, but the values {table.shape}.")
    ax = axes_or_new(ax)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(table))
    for place, column in enumerate(shown):
        ranks = np.full(len(table), 0.5) if X is None else _ranks(X, column)
        colours = _LOW_TO_HIGH(ranks)
        ax.scatter(table[:, column], place + jitter, s=10, color=colours, alpha=0.8, linewidths=0)
    ax.axvline(0, color=INK, linewidth=0.9, zorder=0)
    ax.set_yticks(range(len(shown)), labels)
    ax.set(xlabel="Shapley value", ylim=(len(shown) - 0.3, -0.7))
    if X is not None:
        bar = ax.figure.colorbar(mpl.cm.ScalarMappable(cmap=_LOW_TO_HIGH), ax=ax, aspect=40)
        bar.set_ticks([0, 1], labels=["Low", "High"])
        bar.set_label("The feature's value", labelpad=-15)
    return ax


def _ranked(
    values: ArrayLike, names: Iterable[object] | None, n_shown: int
) -> tuple[Floats, Codes, list[str]]:
    """Return the table of values, the columns to show, and their labels."""
    table = np.asarray(values, np.float64)
    if table.ndim != 2 or not table.size or not np.isfinite(table).all():
        raise ValueError(
            "Give one machine's finite values: values[row] for one row or values for a summary, "
            "with [..., machine] if there are several."
        )
    names = [f"Feature {at}" for at in range(table.shape[1])] if names is None else list(names)
    if len(names) != table.shape[1]:
        raise ValueError(f"There are {len(names)} names for {table.shape[1]} features.")
    if n_shown < 1:
        raise ValueError(f"n_shown must be at least 1, not {n_shown}.")
    shown = np.argsort(-np.abs(table).mean(axis=0), kind="stable")[:n_shown]
    return table, shown, [as_text(names[at]) for at in shown]


def _ranks(X: Any, column: int) -> Floats:
    """Return each row's place among the column's distinct numbers, from 0 to 1."""
    if hasattr(X, "tocsr"):
        cells = X.tocsr()[:, [column]].toarray()[:, 0]
    else:
        cells = np.asarray(X.iloc[:, column] if hasattr(X, "iloc") else np.asarray(X)[:, column])
    ranks = np.full(len(cells), 0.5)
    if cells.dtype.kind in "biuf":
        distinct, places = np.unique(cells[~np.isnan(cells)], return_inverse=True)
        if len(distinct) > 1:
            ranks[~np.isnan(cells)] = places / (len(distinct) - 1)
    return ranks
