"""Tune, fit and test a model, apply it to new rows, and keep it in a file."""

from svm_cli.modelling.budget import Budget
from svm_cli.modelling.model import History, Model
from svm_cli.modelling.model_file import load_model_file, save_model_file
from svm_cli.modelling.scaling import Scaling
from svm_cli.modelling.scores import (
    ERRORS,
    RANKINGS,
    TITLES,
    Predictions,
    all_scores,
    class_details,
    class_scores,
    confusion_matrix,
    interval,
    label_scores,
    novelty_scores,
    regression_scores,
    score_lines,
    search_score,
)
from svm_cli.modelling.splits import Splitter
from svm_cli.modelling.training import Training, train_and_test

__all__ = [
    "ERRORS",
    "RANKINGS",
    "TITLES",
    "Budget",
    "History",
    "Model",
    "Predictions",
    "Scaling",
    "Splitter",
    "Training",
    "all_scores",
    "class_details",
    "class_scores",
    "confusion_matrix",
    "interval",
    "label_scores",
    "load_model_file",
    "novelty_scores",
    "regression_scores",
    "save_model_file",
    "score_lines",
    "search_score",
    "train_and_test",
]
