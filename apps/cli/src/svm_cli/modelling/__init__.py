"""Tune, fit and test a model, apply it to new rows, and keep it in a file."""

from svm_cli.modelling.model import History, Model, load_model_file, save_model_file
from svm_cli.modelling.new_rows import read_rows
from svm_cli.modelling.scaling import Scaling
from svm_cli.modelling.scores import (
    ERRORS,
    TITLES,
    Predictions,
    all_scores,
    class_scores,
    interval,
    label_scores,
    regression_scores,
    score_lines,
)
from svm_cli.modelling.training import Training, train_and_test

__all__ = [
    "ERRORS",
    "TITLES",
    "History",
    "Model",
    "Predictions",
    "Scaling",
    "Training",
    "all_scores",
    "class_scores",
    "interval",
    "label_scores",
    "load_model_file",
    "read_rows",
    "regression_scores",
    "save_model_file",
    "score_lines",
    "train_and_test",
]
