"""Why a model gives a row its values, and which features it relies on."""

from svm_models.explanation.importances import feature_importances
from svm_models.explanation.shapley import shapley_values

__all__ = ["feature_importances", "shapley_values"]
