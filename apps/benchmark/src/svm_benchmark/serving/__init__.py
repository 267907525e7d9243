"""Measurements of fitted models in use."""

from svm_benchmark.serving.calls import batch_values, one_row

__all__ = ["batch_values", "one_row"]
