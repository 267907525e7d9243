"""One-vs-one and one-vs-rest over any binary fit function."""

from svm_multiclass.ensemble import Ensemble, fit_ensemble
from svm_multiclass.labels import Labels, balancing_weights, signs_against_rest
from svm_multiclass.machines import Machines
from svm_multiclass.schemes import (
    SCHEMES,
    OnePerTarget,
    OneVsOne,
    OneVsRest,
    Problem,
    Problems,
    Scheme,
)

__all__ = [
    "SCHEMES",
    "Ensemble",
    "Labels",
    "Machines",
    "OnePerTarget",
    "OneVsOne",
    "OneVsRest",
    "Problem",
    "Problems",
    "Scheme",
    "balancing_weights",
    "fit_ensemble",
    "signs_against_rest",
]
