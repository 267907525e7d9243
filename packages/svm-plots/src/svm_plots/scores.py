"""Decision values, and the probabilities made from them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from svm_plots.labels import Codes, Floats, as_labels, class_codes, class_list
from svm_plots.style import FAINT, INK, PALETTE, as_text, axes_or_new


def plot_decision_values(
    y: ArrayLike,
    scores: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    n_bins: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """Draw a histogram of each class's decision values, with the boundary and the margins.

    With a column of scores for each class, draw each row's lead instead: its own class's score
    less the best other one, which is negative where the row is misclassified.

    `classes` is the model's `classes_`; by default, the sorted labels.
    """
    codes, names, values = _checked(y, scores, classes, n_bins)
    ax = axes_or_new(ax)
    if values.ndim == 2:
        is_own = codes[:, None] == np.arange(len(names))
        values = values[is_own] - np.where(is_own, -np.inf, values).max(axis=1)
        codes, names = (values <= 0).astype(np.intp), ["Right", "Wrong"]
        ax.set_xlabel("Lead of the true class over its best rival")
    else:
        for margin in (-1, 1):
            ax.axvline(margin, color=INK, linestyle="--", linewidth=0.9)
        ax.set_xlabel("Decision value")
    # Zero is an edge, so that no bar mixes rows from both sides of the boundary.
    width = (np.ptp(values) or 1.0) / n_bins
    edges = width * np.arange(np.floor(values.min() / width) - 1, values.max() // width + 2)
    bars = [
        ax.stairs(
            np.histogram(values[codes == code], edges)[0],
            edges,
            fill=True,
            facecolor=(PALETTE[code], 0.45),
            edgecolor=PALETTE[code],
            linewidth=1.2,
            label=name,
        )
        for code, name in enumerate(names)
    ]
    ax.axvline(0, color=INK, linewidth=1.5)
    ax.set(ylabel="Rows", ylim=(0, 1.15 * ax.get_ylim()[1]))
    ax.locator_params(axis="y", integer=True)
    ax.legend(handles=bars, loc="best")
    return ax


def plot_platt(
    y: ArrayLike,
    scores: ArrayLike,
    slope: float,
    offset: float,
    *,
    classes: ArrayLike | None = None,
    n_bins: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Draw P = 1 / (1 + exp(slope·f + offset)) over the later class's share in bins of scores f."""
    codes, names, values = _checked(y, scores, classes, n_bins)
    if values.ndim != 1:
        raise ValueError("A Platt curve belongs to one machine: give one score for each row.")
    ax = axes_or_new(ax)
    span = np.linspace(values.min(), values.max(), 400)
    curve = np.exp(-np.logaddexp(0, slope * span + offset))
    ax.plot(span, curve, color=INK, label=f"A = {slope:.3g}\nB = {offset:.3g}")
    centres, shares, counts = _binned(values, codes, np.histogram_bin_edges(values, n_bins))
    _draw_bins(ax, centres, shares, counts, "Observed")
    for code, height in enumerate((-0.06, 1.06)):
        rows = values[codes == code]
        ax.plot(rows, np.full(len(rows), height), "|", color=PALETTE[code], alpha=0.5)
    ax.set(xlabel="Decision value", ylabel=f"P({names[1]})", ylim=(-0.11, 1.11))
    ax.legend(loc="center left" if curve[200] < 0.5 else "center right")
    return ax


def plot_reliability(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    n_bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often things happened against the probability given to them, in equal bins.

    `probabilities` is `predict_proba`'s table or, for two classes, its second column. With more
    classes the picture is of each row's likeliest class. A larger dot stands for more rows.
    """
    codes, names, values = _checked(y, probabilities, classes, n_bins)
    if values.min() < 0 or values.max() > 1:
        raise ValueError("Probabilities must lie between 0 and 1.")
    ax = axes_or_new(ax)
    if len(names) > 2:
        codes, values = (values.argmax(axis=1) == codes).astype(np.intp), values.max(axis=1)
        ax.set(xlabel="Probability of the likeliest class", ylabel="Share right")
    else:
        values = values if values.ndim == 1 else values[:, 1]
        ax.set(xlabel=f"Predicted P({names[1]})", ylabel="Observed share")
    predicted, observed, counts = _binned(values, codes, np.linspace(0, 1, n_bins + 1))
    ax.plot([0, 1], [0, 1], color=FAINT, linestyle="--", linewidth=1, label="Perfect calibration")
    ax.plot(predicted, observed, color=PALETTE[2], linewidth=1)
    _draw_bins(ax, predicted, observed, counts, "Bins, sized by rows")
    ax.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
    ax.legend(loc="best")
    return ax


def _checked(
    y: ArrayLike, scores: ArrayLike, classes: ArrayLike | None, n_bins: int
) -> tuple[Codes, list[str], Floats]:
    """Return each row's class number, the classes' names and the scores."""
    values = np.asarray(scores, np.float64)
    if values.ndim not in (1, 2) or not np.isfinite(values).all():
        raise ValueError("The scores must be a vector or a table of finite numbers.")
    if n_bins < 1:
        raise ValueError(f"n_bins must be at least 1, not {n_bins}.")
    labels = as_labels(y, len(values))
    found: list[Any] = class_list(classes, labels)
    expected = 2 if values.ndim == 1 else values.shape[1]
    if len(found) != expected:
        raise ValueError(
            f"Scores of shape {values.shape} need {expected} classes, not {len(found)}. Give one "
            "column for each class, and classes=model.classes_ if y lacks some."
        )
    return class_codes(labels, found), [as_text(label) for label in found], values


def _binned(values: Floats, outcomes: Codes, edges: Floats) -> tuple[Floats, Floats, Floats]:
    """For each bin that holds rows: the mean value, the mean outcome and the count."""
    bins = np.unique(np.searchsorted(edges[1:-1], values), return_inverse=True)[1]
    counts = np.bincount(bins).astype(np.float64)
    return np.bincount(bins, values) / counts, np.bincount(bins, outcomes) / counts, counts


def _draw_bins(ax: Axes, x: Floats, y: Floats, counts: Floats, label: str) -> None:
    sizes = 12 + 110 * counts / counts.max()
    ax.scatter(x, y, s=sizes, color=PALETTE[2], edgecolors="white", label=label, zorder=3)
