"""Platt scaling: a sigmoid that turns one machine's scores into probabilities."""

from svm_calibration.platt.newton import sigmoid
from svm_calibration.platt.scaling import NoSignalWarning, Platt, fit_platt, fit_platts

__all__ = ["NoSignalWarning", "Platt", "fit_platt", "fit_platts", "sigmoid"]
