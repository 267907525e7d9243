"""One fit, with LIBSVM's options."""

from dataclasses import replace
from typing import Any

from svm_estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from svm_kernels.arrays import Floats

from svm_libsvm_tools.arguments import SvmType, Training
from svm_libsvm_tools.problem import classes_of

_ESTIMATORS = dict(zip(SvmType, (SVC, NuSVC, OneClassSVM, SVR, NuSVR), strict=True))


def fit(X: Any, y: Floats, training: Training) -> Any:
    """Return a fitted estimator, whose `classes_` are in LIBSVM's order."""
    model = _ESTIMATORS[training.svm_type]()
    model.set_params(**{k: v for k, v in vars(training).items() if k in model.get_params()})
    if not training.svm_type.has_classes:
        return model.fit(X, y)
    labels, codes = classes_of(y)
    if training.svm_type == SvmType.C_SVC and training.weights:
        model.class_weight = {
            c: training.weights.get(k, 1.0) for c, k in enumerate(labels.tolist())
        }
    model.set_params(decision_function_shape="ovo").fit(X, codes)
    classes = replace(model.model_.classes, labels=labels[model.classes_])
    return model.with_model(replace(model.model_, classes=classes))
