"""The report's pictures, as PNG data addresses."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve
from svm_kernels.arrays import Floats
from svm_plots import FAINT, INK, PALETTE, STYLE, plot_confusion, plot_reliability

from svm_cli.modelling.scores import Predictions
from svm_cli.modelling.training import TrainingRun
from svm_cli.reading.labels import NOVELTY_CLASSES
from svm_cli.reporting.facts import written

_MOST_DOTS, _N_BINS = 3000, 40


def prediction_plots(training: TrainingRun) -> Iterator[tuple[str, str, str]]:
    """Draw the answers on the test rows. Each picture has a title, a caption and an address."""
    answers, classes = training.answers, np.array(training.dataset.schema.classes)
    if training.options.is_one_class:
        caption = "Higher scores are more usual. The test rows left of the line count as outliers."
        yield "Scores", caption, _picture(partial(_plot_novelty, answers))
    elif answers.probabilities is None:
        errors = answers.truth - answers.predicted
        low, high = (written(end, 3) for end in np.quantile(errors, [0.05, 0.95]))
        caption = f"Each dot is a test row. Nine in ten are off by {low} to {high}."
        yield "Residuals", caption, _picture(partial(_plot_residuals, answers.predicted, errors))
    else:
        if (answers.truth == answers.positive).any():
            caption = "Every threshold is a point on the curve. The dot is the one that was chosen."
            yield "Precision and recall", caption, _picture(partial(_plot_events, answers))
        truth, n_bins = classes[answers.truth], 10 if len(answers.truth) >= _MOST_DOTS else 5
        caption = "Test rows by true and predicted class. Errors lie off the diagonal."
        draw = partial(plot_confusion, truth, classes[answers.predicted], classes=classes)
        yield "Confusion matrix", caption, _picture(draw)
        caption = "Large dots near the diagonal mean that the probabilities hold. Small ones stray."
        draw = partial(plot_reliability, truth, answers.probabilities, classes=classes)
        yield "Calibration", caption, _picture(partial(draw, n_bins=n_bins))


def _plot_events(answers: Predictions, ax: Axes) -> None:
    is_event, is_alarm = answers.truth == answers.positive, answers.predicted == answers.positive
    precision, recall, _ = precision_recall_curve(is_event, answers.scores)
    ax.step(recall, precision, where="post", color=PALETTE[0], label="All thresholds")
    ax.axhline(is_event.mean(), color=FAINT, linestyle="--", linewidth=1, label="Chance")
    if is_alarm.any():
        point = is_alarm[is_event].mean(), is_event[is_alarm].mean()
        ax.plot(point[0], point[1], "o", color=PALETTE[1], markersize=8, label="Chosen")
    ax.set(xlabel="Recall", ylabel="Precision", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    ax.legend(loc="best")


def _plot_novelty(answers: Predictions, ax: Axes) -> None:
    assert answers.scores is not None
    width = (np.ptp(answers.scores) or 1.0) / _N_BINS  # Zero is an edge, so no bar straddles it.
    edges = width * np.arange(answers.scores.min() // width - 1, answers.scores.max() // width + 2)
    for code, name in enumerate(NOVELTY_CLASSES):
        counts = np.histogram(answers.scores[answers.predicted == code], edges)[0]
        ax.stairs(counts, edges, fill=True, color=PALETTE[1 - code], alpha=0.7, label=name)
    ax.axvline(0, color=INK, linewidth=1.2)
    ax.set(xlabel="Score", ylabel="Test rows")
    ax.legend(loc="best")


def _plot_residuals(predicted: Floats, errors: Floats, ax: Axes) -> None:
    shown = np.random.default_rng(0).permutation(len(errors))[:_MOST_DOTS]
    ax.scatter(predicted[shown], errors[shown], 10, PALETTE[0], alpha=0.4, lw=0)
    ax.axhline(0, color=INK, linestyle="--", linewidth=1)
    ax.set(xlabel="Prediction", ylabel="Label less prediction")
    ax.locator_params(axis="x", nbins=5)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(lambda value, _: written(value, 12))


def _picture(draw: Callable[..., object]) -> str:
    image = io.BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        # The tables beside the pictures spell the labels that Matplotlib's font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.4, 4.2))
        draw(ax=figure.subplots())
        figure.savefig(image, format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
