"""Tables drawn as heat maps: the scores of a C–γ search, and the confusion matrix."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike, NDArray

from svm_plots.labels import as_labels, class_codes, class_list
from svm_plots.style import INK, PALETTE, as_text, axes_or_new

_BLUES = LinearSegmentedColormap.from_list("svm_blues", ["white", PALETTE[0]])
_MOST_TICKS, _MOST_WRITTEN_LINES = 30, 30
_LUMINANCE = np.array([0.30, 0.59, 0.11])


def plot_search(search: Any, *, label: str = "Mean held-out score", ax: Axes | None = None) -> Axes:
    """Draw the heat map of a fitted `SVCCV` or `GridSearchCV`, with its choice framed.

    The parameters may have a pipeline's prefix (`svc__C`). If others were searched too, each cell
    shows the best score over them; of several kernels, the chosen one is drawn. A setting that was
    dropped is hatched, and shows its mean on the folds that it had. One never tried is blank.
    """
    if not hasattr(search, "cv_results_"):
        raise ValueError(f"{type(search).__name__} has no cv_results_: it must be a fitted search.")
    results = search.cv_results_
    if "mean_test_score" not in results and not isinstance(search.refit, str):
        raise ValueError("The search has several scorers: name the one to draw as its refit.")
    metric = "test_score" if "mean_test_score" in results else f"test_{search.refit}"
    folds = [results[f"split{k}_{metric}"] for k in range(search.n_splits_)]
    means = np.ma.masked_invalid(folds).mean(axis=0).filled(np.nan)
    n_scored = np.count_nonzero(~np.isnan(folds), axis=0)
    is_whole = n_scored == n_scored.max()

    chosen, shown = getattr(search, "best_index_", None), np.arange(len(means))
    kernels, kernel_of = _searched_values(results["params"], "kernel")
    if chosen is not None and len(kernels) > 1:
        shown = np.flatnonzero(np.equal(kernel_of, kernel_of[chosen]))
        label = f"{label}, {as_text(kernels[kernel_of[chosen]])} kernel"
    settings = [results["params"][k] for k in shown]
    Cs, rows = _searched_values(settings, "C")
    gammas, columns = _searched_values(settings, "gamma")
    whole, partial = np.full((2, len(Cs), len(gammas)), np.nan)
    np.fmax.at(whole, (rows, columns), np.where(is_whole, means, np.nan)[shown])
    np.fmax.at(partial, (rows, columns), means[shown])
    dropped = np.isnan(whole) & ~np.isnan(partial)
    best = None
    if chosen is not None:
        place = shown.tolist().index(chosen)
        best = rows[place], columns[place]
    scores = np.where(dropped, partial, whole)
    return plot_grid(Cs, gammas, scores, best=best, dropped=dropped, label=label, ax=ax)


def _searched_values(settings: list[dict[str, Any]], name: str) -> tuple[list[Any], list[int]]:
    """Return a parameter's values, rising, and each setting's position among them."""
    values = [
        next((value for key, value in setting.items() if key.split("__")[-1] == name), "default")
        for setting in settings
    ]
    values = [str(value) if callable(value) else value for value in values]  # as a kernel may be
    distinct = sorted(set(values), key=lambda value: (isinstance(value, str), value))
    return distinct, [distinct.index(value) for value in values]


def plot_grid(
    Cs: Sequence[Any] | NDArray[Any],
    gammas: Sequence[Any] | NDArray[Any],
    scores: ArrayLike,
    *,
    best: tuple[int, int] | None = None,
    dropped: ArrayLike | None = None,
    label: str = "Mean held-out score",
    ax: Axes | None = None,
) -> Axes:
    """Draw scores of shape (len(Cs), len(gammas)), frame the cell `best`, hatch the `dropped`.

    The colours are spread most widely among the highest scores, where the choice is made. A small
    grid has its scores written in; a larger one gets a colour bar.
    """
    table = np.asarray(scores, np.float64)
    if table.shape != (len(Cs), len(gammas)):
        raise ValueError(f"scores must have shape {(len(Cs), len(gammas))}, not {table.shape}.")
    if not np.isfinite(table).any():
        raise ValueError("None of the scores is finite.")
    ax, norm = axes_or_new(ax), PowerNorm(4)
    image = ax.imshow(table, cmap="viridis", norm=norm, origin="lower", aspect="auto")
    if len(gammas) <= 8 and len(Cs) <= 14:
        _write_cells(ax, image, np.where(np.isnan(table), "", np.char.mod("%.3f", table)), 9)
        ax.set_title(label)
    else:
        low, high = np.nanmin(table), np.nanmax(table)
        ticks = low + (high - low) * np.linspace(0, 1, 5) ** (1 / norm.gamma)
        ax.figure.colorbar(image, ax=ax, label=label, ticks=ticks, format="%.3f")
    hatched = np.argwhere(np.zeros(table.shape) if dropped is None else dropped)
    for row, column in hatched:  # Only the foot of the cell, which leaves its number clear.
        foot = Rectangle((column - 0.5, row - 0.5), 1, 0.2, fc="white", ec=INK, hatch="/////", lw=0)
        ax.add_patch(foot)
    if best is not None:
        corner = best[1] - 0.5, best[0] - 0.5
        frame = Rectangle(corner, 1, 1, fill=False, edgecolor=PALETTE[1], lw=2.5, clip_on=False)
        ax.add_patch(frame).set_zorder(3)
    _name_cells(ax, [_number(value) for value in gammas], [_number(value) for value in Cs])
    key = "\nHatched settings were dropped early, and blank ones never tried."
    ax.set(xlabel=f"γ{key}" if len(hatched) else "γ", ylabel="C")
    return ax


def plot_confusion(
    y: ArrayLike, predicted: ArrayLike, *, classes: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the count of each true class (rows) and predicted class (columns).

    A cell's colour is its share of the true class, so that a rare class's errors show.
    """
    truth = as_labels(y)
    guesses = as_labels(predicted, len(truth))
    found = class_list(classes, truth, guesses)
    counts = np.zeros((len(found), len(found)), np.int64)
    np.add.at(counts, (class_codes(truth, found), class_codes(guesses, found)), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    ax = axes_or_new(ax)
    image = ax.imshow(shares, cmap=_BLUES, norm=Normalize(0, 1))
    if len(found) <= _MOST_WRITTEN_LINES:
        texts = np.where((counts > 0) | (len(found) <= 5), counts.astype(str), "")
        _write_cells(ax, image, texts, min(11, 120 / len(found)))
    else:
        ax.figure.colorbar(image, ax=ax, label="Share of the true class")
    names = [as_text(label) for label in found]
    _name_cells(ax, names, names)
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax


def _number(value: Any) -> str:
    return as_text(value) if isinstance(value, str) else f"{float(f'{value:.3g}'):g}"


def _write_cells(ax: Axes, image: AxesImage, texts: NDArray[Any], size: float) -> None:
    """Write in each cell, in white where it is dark."""
    colours = image.to_rgba(np.ma.asarray(image.get_array()))
    is_dark = (colours[..., :3] @ _LUMINANCE < 0.5) & (colours[..., 3] > 0)
    for row, column in np.argwhere(texts != ""):
        colour = "white" if is_dark[row, column] else INK
        ax.text(column, row, texts[row, column], ha="center", va="center", color=colour, size=size)


def _name_cells(ax: Axes, across: list[str], down: list[str]) -> None:
    for axis, names in ((ax.xaxis, across), (ax.yaxis, down)):
        step = math.ceil(len(names) / _MOST_TICKS)
        axis.set_ticks(range(0, len(names), step), names[::step])
    if len(across) * max(map(len, across)) > 44:
        for text in ax.get_xticklabels():
            text.set(rotation=45, ha="right", rotation_mode="anchor")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
