"""What the estimators share: checks of input and parameters, machines, probabilities, reports."""

from svm_models.files import Rule, instance_of, number, one_of

from svm_estimators._base.attributes import SCHEMES, State, as_csr, dense, is_turned
from svm_estimators._base.estimator import Estimator, all_or_nothing
from svm_estimators._base.inputs import (
    Labels,
    class_codes,
    listed_class_weights,
    row_count,
    row_weights,
    weighted_labels,
)
from svm_estimators._base.kernel_classifier import KernelClassifier, check_scheme_fits
from svm_estimators._base.kernel_machine import KernelMachine, kernel_training_data
from svm_estimators._base.linear_classifier import LinearClassifier
from svm_estimators._base.linear_machine import (
    LINEAR_RULES,
    Advance,
    ConvergentLinearMachine,
    LinearMachine,
    Starts,
    solve_alone,
)
from svm_estimators._base.machine import Machine
from svm_estimators._base.parameters import (
    BOOLEAN,
    CALLABLE,
    FINITE,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    ClassWeight,
    GammaOption,
    KernelOption,
    SchemeName,
    check_parameters,
    check_value,
    integer_from,
    is_given,
    seed_from,
)
from svm_estimators._base.probabilities import (
    has_sigmoids,
    offers_probabilities,
    wants_probabilities,
)
from svm_estimators._base.reporting import progress_bar, warn
from svm_estimators._base.validation import features, features_of_any_width, training_data
from svm_estimators._base.warm_start import LIMITS

__all__ = [
    "BOOLEAN",
    "CALLABLE",
    "FINITE",
    "LIMITS",
    "LINEAR_RULES",
    "NONE",
    "NOT_NEGATIVE",
    "POSITIVE",
    "SCHEMES",
    "Advance",
    "ClassWeight",
    "ConvergentLinearMachine",
    "Estimator",
    "GammaOption",
    "KernelClassifier",
    "KernelMachine",
    "KernelOption",
    "Labels",
    "LinearClassifier",
    "LinearMachine",
    "Machine",
    "Rule",
    "SchemeName",
    "Starts",
    "State",
    "all_or_nothing",
    "as_csr",
    "check_parameters",
    "check_scheme_fits",
    "check_value",
    "class_codes",
    "dense",
    "features",
    "features_of_any_width",
    "has_sigmoids",
    "instance_of",
    "integer_from",
    "is_given",
    "is_turned",
    "kernel_training_data",
    "listed_class_weights",
    "number",
    "offers_probabilities",
    "one_of",
    "progress_bar",
    "row_count",
    "row_weights",
    "seed_from",
    "solve_alone",
    "training_data",
    "wants_probabilities",
    "warn",
    "weighted_labels",
]
