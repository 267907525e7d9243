"""Why a model gives a row its values, and which features it relies on."""

from svm_models.explanation.importances import feature_importances
from svm_models.explanation.players import players_after, players_of
from svm_models.explanation.shapley import shapley_values

__all__ = ["feature_importances", "players_after", "players_of", "shapley_values"]
