"""Probabilities from any classifier's scores, and measures of their quality."""

from svm_calibration.coupling import couple
from svm_calibration.platt import NoSignalWarning, Platt, fit_platt
from svm_calibration.quality import ReliabilityCurve, brier_score, log_loss, reliability_curve
from svm_calibration.sharpening import sharpness

__all__ = [
    "NoSignalWarning",
    "Platt",
    "ReliabilityCurve",
    "brier_score",
    "couple",
    "fit_platt",
    "log_loss",
    "reliability_curve",
    "sharpness",
]
