"""The loops that compute decision values, and what a kernel model prepares for them."""

from svm_models.prediction.coupling import coupled_probabilities
from svm_models.prediction.function_values import TrainingPoints, function_values
from svm_models.prediction.linear_values import linear_values
from svm_models.prediction.on_cluster import values_on_cluster
from svm_models.prediction.predictors import (
    Predictor,
    StoredPredictor,
    built_in_predictor,
    linear_weights,
    weights_by_machine,
)

__all__ = [
    "Predictor",
    "StoredPredictor",
    "TrainingPoints",
    "built_in_predictor",
    "coupled_probabilities",
    "function_values",
    "linear_values",
    "linear_weights",
    "values_on_cluster",
    "weights_by_machine",
]
