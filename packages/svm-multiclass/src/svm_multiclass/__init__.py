"""One-vs-one and one-vs-rest over any binary fit function."""

from svm_multiclass.ensemble import Ensemble, fit_ensemble
from svm_multiclass.labels import Labels, balancing_weights
from svm_multiclass.machines import Machines
from svm_multiclass.per_target import OnePerTarget
from svm_multiclass.schemes import (
    SCHEMES,
    OneVsOne,
    OneVsRest,
    Problem,
    Problems,
    Scheme,
    scheme_named,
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
    "scheme_named",
]
