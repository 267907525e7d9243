"""Tune, fit and test a model, apply it to new rows, and keep it in a file."""

from svm_cli.modelling.budget import Budget
from svm_cli.modelling.model import CommandModel, History
from svm_cli.modelling.model_file import load_model_file, save_model_file
from svm_cli.modelling.ranges import RANGE_SUFFIX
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
from svm_cli.modelling.training import TrainingRun, train_and_test

__all__ = [
    "ERRORS",
    "RANGE_SUFFIX",
    "RANKINGS",
    "TITLES",
    "Budget",
    "CommandModel",
    "History",
    "Predictions",
    "Scaling",
    "Splitter",
    "TrainingRun",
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
