"""One-vs-one and one-vs-rest over any binary fit function."""

from svm_multiclass.ensemble import Ensemble, fit_ensemble
from svm_multiclass.machines import Machines
from svm_multiclass.per_target import OnePerTarget
from svm_multiclass.schemes import OneVsOne, OneVsRest, Problem, Problems, Scheme

__all__ = [
    "Ensemble",
    "Machines",
    "OnePerTarget",
    "OneVsOne",
    "OneVsRest",
    "Problem",
    "Problems",
    "Scheme",
    "fit_ensemble",
]
