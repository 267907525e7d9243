"""Exact Shapley values for estimators, searches and pipelines."""

from svm_estimators.explanation.shapley import shapley_values

__all__ = ["shapley_values"]
