"""Which of the file's columns moved a model's answers, by exact Shapley values."""

from svm_cli.explaining.background import made_up_rows
from svm_cli.explaining.reasons import column_effects, pair_shares, strongest_reasons
from svm_cli.explaining.sources import feature_sources

__all__ = ["column_effects", "feature_sources", "made_up_rows", "pair_shares", "strongest_reasons"]
