"""What a fitted kernel model prepares for prediction, and where that is kept."""

from svm_estimators._base.prediction.function_values import TrainingPoints, function_values
from svm_estimators._base.prediction.on_cluster import values_on_cluster
from svm_estimators._base.prediction.predictors import (
    Predictor,
    StoredPredictor,
    built_in_predictor,
    weights_by_machine,
)
from svm_estimators._base.prediction.prepared import PreparedFrom, prepared

__all__ = [
    "Predictor",
    "PreparedFrom",
    "StoredPredictor",
    "TrainingPoints",
    "built_in_predictor",
    "function_values",
    "prepared",
    "values_on_cluster",
    "weights_by_machine",
]
