"""The study's three figures."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
import svm_plots
from matplotlib.figure import Figure

from svm_tumour_classifier.study import FEATURES, MALIGNANT, Study


@mpl.rc_context(svm_plots.STYLE)
def save_figures(study: Study, folder: Path) -> list[Path]:
    search, calibration, reasons = Figure(), Figure((13, 4)), Figure()
    label = f"Mean accuracy over {study.search.n_splits_} folds"
    svm_plots.plot_search(study.search, label=label, ax=search.subplots())

    values, sigmoid, reliability = calibration.subplots(1, 3)
    train = np.where(study.sample.y_train == MALIGNANT, "malignant", "benign")
    test = np.where(study.sample.y_test == MALIGNANT, "malignant", "benign")
    svm_plots.plot_decision_values(test, study.test_values, ax=values)
    values.set_title("Test rows, with the boundary and margins")
    held_out, platt = study.search.held_out_values_, study.platt
    svm_plots.plot_platt(train, held_out, platt.slope, platt.offset, ax=sigmoid)
    sigmoid.set_title("Platt's sigmoid, on out-of-fold training rows")
    svm_plots.plot_reliability(test, study.test_probabilities, n_bins=5, ax=reliability)
    reliability.set_title("Its reliability on the test rows")

    ax = reasons.subplots()
    svm_plots.plot_reasons(study.reasons, FEATURES, base=study.mean_training_value, ax=ax)
    ax.set_title(f"Why test row {study.explained_row} is called malignant")

    paths = [folder / f"{name}.png" for name in ("search", "calibration", "reasons")]
    for figure, path in zip((search, calibration, reasons), paths, strict=True):
        figure.savefig(path)
    return paths
