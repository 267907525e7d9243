"""One-vs-one and one-vs-rest over any binary fit function."""

from svm_multiclass.ensemble import Ensemble, fit_ensemble
from svm_multiclass.machines import Machines
from svm_multiclass.schemes import OneVsOne, OneVsRest, Problem, Problems, Scheme

__all__ = [
    "Ensemble",
    "Machines",
    "OneVsOne",
    "OneVsRest",
    "Problem",
    "Problems",
    "Scheme",
    "fit_ensemble",
]
