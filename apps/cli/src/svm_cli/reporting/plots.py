"""The report's pictures, as PNG data addresses."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from svm_plots import PALETTE, STYLE, plot_confusion, plot_grid, plot_reliability
from svm_selection import Grid

from svm_cli.modelling import ERRORS, TITLES, Predictions, Training

_MOST_DOTS = 3000


@dataclass(frozen=True)
class Plot:
    """An image with its title, and a line on how to read it."""

    title: str
    caption: str
    source: str


def prediction_plots(training: Training) -> list[Plot]:
    """Draw the answers on the test rows."""
    answers, classes = training.answers, np.array(training.dataset.schema.classes)
    if answers.probabilities is None:
        caption = "Each dot is a test row. A perfect model would put them all on the line."
        return [_plot("Predicted against true", caption, partial(_plot_fit, answers))]
    truth, predicted = classes[answers.truth], classes[answers.predicted]
    return [
        _plot(
            "Confusion matrix",
            "Test rows by true and predicted class. Errors lie off the diagonal.",
            partial(plot_confusion, truth, predicted, classes=classes),
        ),
        _plot(
            "Calibration",
            "Dots near the diagonal mean that the probabilities can be taken at face value.",
            partial(plot_reliability, truth, answers.probabilities, classes=classes),
        ),
    ]


def search_plots(training: Training) -> list[Plot]:
    """Draw the heat map of the last kind of kernel that was tried, if there was a search."""
    if not training.tuning.grids:
        return []
    metric, grid = training.options.metric, training.tuning.grids[-1]
    label = f"Minus the {TITLES[metric]}" if metric in ERRORS else TITLES[metric]
    title = f"Heat map of the {training.options.kernel or grid.kernels[0].name} kernel"
    return [_plot(title, "Its best setting is framed.", partial(_plot_search, grid, label))]


def _plot_search(grid: Grid, label: str, ax: Axes) -> None:
    gammas = [kernel.gamma for kernel in grid.kernels]
    plot_grid(grid.Cs, gammas, grid.means, best=grid.best, label=label, ax=ax)
    if "gamma" not in grid.kernels[0].definition.parameters:
        ax.set(xticks=[], xlabel="")


def _plot_fit(answers: Predictions, ax: Axes) -> None:
    shown = np.random.default_rng(0).permutation(len(answers.truth))[:_MOST_DOTS]
    ax.scatter(answers.truth[shown], answers.predicted[shown], 10, PALETTE[0], alpha=0.4, lw=0)
    ends = [answers.truth.min(), answers.truth.max()]
    ax.plot(ends, ends, color=PALETTE[-1], linestyle="--", linewidth=1)
    ax.set(xlabel="True value", ylabel="Predicted value")


def _plot(title: str, caption: str, draw: Callable[..., object]) -> Plot:
    image = io.BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # The tables beside the pictures spell the labels that Matplotlib's font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.4, 4.2))
        draw(ax=figure.subplots())
        figure.savefig(image, format="png", dpi=150)
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    return Plot(title, caption, source)
