"""Fast, exact replacements for the estimators of sklearn.svm."""

from typing import TYPE_CHECKING

from svm_models.files import ModelFileError
from svm_runtime import no_fork

from svm_estimators._base.parameters import InvalidParameterError
from svm_estimators.explanation import shapley_values
from svm_estimators.io.libsvm import from_libsvm, to_libsvm
from svm_estimators.io.model_file import load_model, save_model
from svm_estimators.io.onnx_model import to_onnx
from svm_estimators.io.scikit_learn.conversion import from_sklearn, to_sklearn
from svm_estimators.linear_svc import LinearSVC, l1_min_c
from svm_estimators.linear_svr import LinearSVR
from svm_estimators.one_class import OneClassSVM
from svm_estimators.patching import patch_sklearn, unpatch_sklearn
from svm_estimators.pegasos import PegasosSVC
from svm_estimators.search import SVCCV, SVRCV, OneClassSVMCV, SearchWarning
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR

if TYPE_CHECKING:
    from svm_estimators.cross_validation.functions import (
        cross_val_predict,
        cross_val_score,
        feature_set_scores,
        permutation_test_score,
    )

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "InvalidParameterError",
    "LinearSVC",
    "LinearSVR",
    "ModelFileError",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "OneClassSVMCV",
    "PegasosSVC",
    "SearchWarning",
    "cross_val_predict",
    "cross_val_score",
    "feature_set_scores",
    "from_libsvm",
    "from_sklearn",
    "l1_min_c",
    "load_model",
    "patch_sklearn",
    "permutation_test_score",
    "save_model",
    "shapley_values",
    "to_libsvm",
    "to_onnx",
    "to_sklearn",
    "unpatch_sklearn",
]


def __getattr__(name: str) -> object:
    """Import the functions for cross-validation on first use: they need much of scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with no_fork:
        from svm_estimators.cross_validation import functions

    return getattr(functions, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
