"""Everything that the conversions know of scikit-learn's private modules and attributes.

They can change in any release, so each converted model is checked against the original.
"""

from copy import copy, deepcopy
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_outlier_detector
from svm_kernels.arrays import Floats, Matrix, dense

from svm_estimators._base.attributes import as_csr, model_of
from svm_estimators._base.machine import Machine
from svm_estimators.patching import NAMESAKES

_TRAINING_ROWS = "_BaseLibSVM__Xfit"
# These attributes mean the same on both sides. They stand for the model, or for its fit.
_OF_THE_MODEL = (
    *("classes_", "coef_", "intercept_", "support_", "support_vectors_", "dual_coef_"),
    *("shape_fit_", "_gamma"),
)
_OF_THE_FIT = "n_features_in_", "feature_names_in_", "class_weight_", "n_iter_", "fit_status_"


def estimator_class(name: str) -> Any:
    """Return scikit-learn's own class, even while `patch_sklearn` hides it."""
    return getattr(import_module("sklearn.svm._classes"), name)


def their_name(model: Any) -> str:
    """Return which of scikit-learn's seven a model is, or the empty string."""
    return next((name for name in NAMESAKES if isinstance(model, estimator_class(name))), "")


def has_libsvm_probabilities() -> bool:
    """Whether this scikit-learn still has `SVC(probability=True)`, which is to go in 1.11."""
    return "probability" in estimator_class("SVC")().get_params()


def _copies(estimator: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: deepcopy(value) for name, value in vars(estimator).items() if name in names}


def _libsvm_sign(n_support: Any) -> float:
    """With two classes, the public attributes have the opposite of LIBSVM's signs."""
    return -1.0 if len(n_support) == 2 else 1.0


def filled_from(theirs: Any, template: Machine) -> Machine:
    """Return a copy of our unfitted estimator that holds the model of its namesake."""
    state = vars(template) | _copies(theirs, _OF_THE_MODEL)
    if "support_" in state:
        total = len(theirs.support_)
        state["n_support_"] = theirs.n_support_.tolist() if is_classifier(theirs) else [total]
        if is_classifier(theirs) and len(theirs.n_support_) != len(theirs.classes_):
            raise ValueError("a class had no weight, so scikit-learn's labels for it are wrong.")
        # Its predictions follow the private attributes, even if the public ones were edited.
        sign = _libsvm_sign(state["n_support_"])
        state |= {"dual_coef_": sign * theirs._dual_coef_, "intercept_": sign * theirs._intercept_}
        if theirs._dual_coef_.shape[1] != total or sum(state["n_support_"]) != total:
            raise ValueError("its attributes disagree on the number of support vectors.")
        if hasattr(theirs, "predict_proba") and len(theirs._probA):
            state["platt_"] = np.column_stack([theirs._probA, -theirs._probB])
        if callable(theirs.kernel):
            state["_training_rows"] = getattr(theirs, _TRAINING_ROWS)
        elif total == 0 and theirs.kernel != "precomputed":  # scikit-learn then loses the width.
            empty = np.empty((0, theirs.shape_fit_[1]))
            state["support_vectors_"] = as_csr(empty) if theirs._sparse else empty
    if (model := model_of(state, is_classifier(theirs), is_outlier_detector(theirs))) is None:
        raise ValueError("it lacks some of its attributes.")
    ours = template.with_model(model)
    ours.__dict__.update(_copies(theirs, _OF_THE_FIT))
    return ours


def filled(theirs: Any, ours: Any) -> Any:
    """Make their estimator hold our linear model, single machine or one-vs-one machines."""
    vars(theirs).update(_copies(ours, _OF_THE_MODEL + _OF_THE_FIT))
    if is_outlier_detector(ours):
        theirs.offset_ = ours.offset_.copy()
    if not hasattr(theirs, "support_"):
        return theirs
    theirs._sparse, weights = sparse.issparse(ours.support_vectors_), dense(theirs.dual_coef_)
    if theirs._sparse:
        theirs.support_vectors_ = narrow_csr(theirs.support_vectors_)
        theirs.dual_coef_ = _full_csr(weights)
    else:
        theirs.support_vectors_ = np.ascontiguousarray(theirs.support_vectors_, np.float64)
        theirs.dual_coef_ = np.ascontiguousarray(weights)
    sign = _libsvm_sign(ours.n_support_)
    theirs._dual_coef_, theirs._intercept_ = sign * theirs.dual_coef_, sign * theirs.intercept_
    # LIBSVM counts two classes even in a model that has none.
    theirs._n_support = np.resize(ours.n_support_, max(2, len(ours.n_support_)))
    if hasattr(ours, "_training_rows"):
        setattr(theirs, _TRAINING_ROWS, ours._training_rows)
    theirs._probA, theirs._probB, theirs._effective_probability = np.empty(0), np.empty(0), False
    if hasattr(ours, "platt_"):
        theirs._probA, theirs._probB = ours.platt_[:, 0].copy(), -ours.platt_[:, 1]
        theirs.probability = theirs._effective_probability = True
    return theirs


def narrow_csr(matrix: Matrix) -> Matrix:
    """Return a copy with sorted 32-bit indices, the only form that scikit-learn's LIBSVM takes."""
    matrix = as_csr(matrix).astype(np.float64)
    matrix.sum_duplicates()
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def _full_csr(table: Floats) -> Matrix:
    """LIBSVM reads the stored values as a dense table, so the zeros must be stored too."""
    matrix = as_csr(np.ones_like(table))
    matrix.data = table.ravel()
    return matrix


def revived(model: Any, _: bool) -> Any:
    """For `replaced`: a copy that can predict, even if it was pickled by an earlier version."""
    if not their_name(model):
        return None
    model = copy(model)
    vars(model).setdefault("_effective_probability", getattr(model, "probability", False) is True)
    return model


def calibrated(classifier: Any, sigmoids: Floats) -> Any:
    """Return a fitted `CalibratedClassifierCV` with these sigmoids, one for each decision value.

    The classifier and its sigmoids are kept for `calibrated_parts`, where a new fit discards them.
    """
    from sklearn import calibration

    calibrators = [calibration._SigmoidCalibration() for _ in sigmoids]
    for calibrator, (slope, offset) in zip(calibrators, sigmoids, strict=True):
        calibrator.a_, calibrator.b_ = slope, offset
    inner = calibration._CalibratedClassifier(classifier, calibrators, classes=classifier.classes_)
    inner.wide_margin_parts = classifier, sigmoids.copy()
    model = calibration.CalibratedClassifierCV(clone(classifier), ensemble=False)
    model.calibrated_classifiers_, model.classes_ = [inner], classifier.classes_
    return model


def calibrated_parts(model: Any) -> tuple[Any, Floats] | None:
    """Return the classifier and the sigmoids of a model that `calibrated` made, and else None."""
    inner = getattr(model, "__dict__", {}).get("calibrated_classifiers_", [None])[0]
    return getattr(inner, "wide_margin_parts", None)
