"""The study's three figures."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from svm_plots import (
    STYLE,
    plot_decision_values,
    plot_platt,
    plot_reasons,
    plot_reliability,
    plot_search,
)

from svm_tumour_classifier.study import FEATURES, MALIGNANT, Labels, Study


def save_figures(study: Study, folder: Path) -> list[Path]:
    drawings = {
        folder / "search.png": _search,
        folder / "calibration.png": _calibration,
        folder / "reasons.png": _reasons,
    }
    with mpl.rc_context(STYLE):
        for path, draw in drawings.items():
            draw(study).savefig(path)
    return list(drawings)


def _search(study: Study) -> Figure:
    figure = Figure()
    label = f"Mean accuracy over {study.search.n_splits_} folds"
    plot_search(study.search, label=label, ax=figure.subplots())
    return figure


def _calibration(study: Study) -> Figure:
    figure = Figure((13, 4))
    values, sigmoid, reliability = figure.subplots(1, 3)
    train, test, platt = _named(study.sample.y_train), _named(study.sample.y_test), study.platt
    plot_decision_values(test, study.test_values, ax=values)
    values.set_title("Test rows, with the boundary and margins")
    plot_platt(train, study.held_out_values, platt.slope, platt.offset, ax=sigmoid)
    sigmoid.set_title("Platt's sigmoid, on out-of-fold training rows")
    plot_reliability(test, study.test_probabilities, n_bins=5, ax=reliability)
    reliability.set_title("Its reliability on the test rows")
    return figure


def _reasons(study: Study) -> Figure:
    figure = Figure()
    ax = plot_reasons(study.reasons, FEATURES, base=study.mean_training_value, ax=figure.subplots())
    ax.set_title(f"Why test row {study.explained_row} is called malignant")
    return figure


def _named(y: Labels) -> NDArray[np.str_]:
    return np.where(y == MALIGNANT, "malignant", "benign")
