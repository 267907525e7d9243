"""The `svm` command: from a data file to a tuned, saved model and a report."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from svm_cli.predicting.saved_model import SavedModel

__all__ = ["load_model"]


def load_model(path: str | PathLike[str], *, extrapolate: bool = False) -> "SavedModel":
    """Open any model that `svm predict` takes, with its preprocessing and its threshold.

    The result's `predict`, `predict_proba` and `decision_function` take a data frame, and agree
    with `svm predict`, its `--probabilities` and its `--scores`. `classes_` lists the classes.
    They refuse a column that is unlike training's, unless the model may `extrapolate`.
    """
    # The command imports this file first, and `svm --help` must not wait for these.
    from svm_cli.modelling.model_file import load_model_file
    from svm_cli.predicting.saved_model import SavedModel

    return SavedModel(load_model_file(Path(path)), extrapolate)
