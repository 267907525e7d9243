"""Everything that the conversions know of scikit-learn's private modules and attributes.

They can change in any release, so each converted model is checked against the original.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing
from svm_kernels.arrays import Floats, Indices, Matrix

from svm_estimators._base import as_csr

_TRAINING_ROWS = "_BaseLibSVM__Xfit"


@dataclass(frozen=True)
class KernelFit:
    """A fitted kernel estimator, in the signs and layout of its public attributes.

    Attributes
    ----------
    dual_coef : dense, also where the support vectors are sparse.
    gamma : the number in use.
    training_rows : what a callable kernel was fitted on, or None.
    platt : as `SVC.platt_`, or None.
    """

    support: Indices
    support_vectors: Matrix
    n_support: Indices
    dual_coef: Floats
    intercept: Floats
    gamma: float
    shape_fit: tuple[int, ...]
    training_rows: Any
    platt: Floats | None


def estimator_class(name: str) -> Any:
    """Return scikit-learn's own class, even while `patch_sklearn` hides it."""
    return getattr(import_module("sklearn.svm._classes"), name)


def has_libsvm_probabilities() -> bool:
    """Whether this scikit-learn still has `SVC(probability=True)`, which is to go in 1.11."""
    return "probability" in estimator_class("SVC")().get_params()


def read_kernel_fit(model: Any) -> KernelFit:
    """Read the state of one of scikit-learn's five kernel estimators."""
    weights, slopes = model.dual_coef_, getattr(model, "_probA", ())
    has_sigmoids = is_classifier(model) and hasattr(model, "predict_proba") and len(slopes)
    n_support = model._n_support if is_classifier(model) else [len(model.support_)]
    return KernelFit(
        support=model.support_,
        support_vectors=model.support_vectors_,
        n_support=np.asarray(n_support),
        dual_coef=weights.toarray() if sparse.issparse(weights) else weights,
        intercept=model.intercept_,
        gamma=float(model._gamma),
        shape_fit=model.shape_fit_,
        training_rows=getattr(model, _TRAINING_ROWS, None),
        platt=np.column_stack([slopes, -model._probB]) if has_sigmoids else None,
    )


def write_kernel_fit(model: Any, fit: KernelFit) -> None:
    """Make one of the five kernel estimators fitted. A classifier must have its `classes_`."""
    model._sparse = sparse.issparse(fit.support_vectors)
    model._gamma, model.shape_fit_ = fit.gamma, fit.shape_fit
    model.support_ = fit.support.astype(np.int32)
    # LIBSVM counts two classes even in a model that has none.
    model._n_support = np.resize(fit.n_support, max(2, len(fit.n_support))).astype(np.int32)
    if fit.training_rows is not None:
        setattr(model, _TRAINING_ROWS, fit.training_rows)

    weights = np.array(fit.dual_coef, order="C")
    if model._sparse:
        model.support_vectors_, weights = narrow_csr(fit.support_vectors), _full_csr(weights)
    else:
        model.support_vectors_ = np.array(fit.support_vectors, np.float64, order="C")
    # With two classes, the public attributes have the opposite of LIBSVM's signs.
    sign = -1.0 if len(getattr(model, "classes_", ())) == 2 else 1.0
    model.dual_coef_, model._dual_coef_ = weights, sign * weights
    model.intercept_, model._intercept_ = fit.intercept.copy(), sign * fit.intercept

    platt = np.empty((0, 2)) if fit.platt is None else fit.platt
    model._probA, model._probB = platt[:, 0].copy(), -platt[:, 1]
    model._effective_probability = fit.platt is not None
    if fit.platt is not None:
        model.probability = True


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


def first_rows(X: Any, count: int) -> Any:
    """Return the first rows of an array, a sparse matrix, a data frame or a list."""
    return _safe_indexing(X, slice(0, count))


def revived(model: Any) -> Any:
    """Return a copy that can predict, even if it was unpickled from an earlier scikit-learn."""
    model = copy(model)
    vars(model).setdefault("_effective_probability", getattr(model, "probability", False) is True)
    return model


def sigmoid_calibrators(platt: Floats) -> list[Any]:
    """Return a calibrator for each row of Platt's A and B."""
    from sklearn.calibration import _SigmoidCalibration

    calibrators = [_SigmoidCalibration() for _ in platt]
    for calibrator, (slope, offset) in zip(calibrators, platt, strict=True):
        calibrator.a_, calibrator.b_ = slope, offset
    return calibrators


def calibrated(
    classifier: Any, platt: Floats, scorer: Any, calibrators: Sequence[Any], method: str
) -> Any:
    """Return a fitted `CalibratedClassifierCV` that calibrates `scorer.decision_function`.

    The classifier and its sigmoids are kept for `calibrated_parts`, where a new fit discards them.
    """
    from sklearn.calibration import CalibratedClassifierCV, _CalibratedClassifier

    inner = _CalibratedClassifier(scorer, calibrators, classes=classifier.classes_, method=method)
    inner.wide_margin_parts = classifier, platt.copy()
    model = CalibratedClassifierCV(clone(classifier), ensemble=False)
    model.calibrated_classifiers_, model.classes_ = [inner], classifier.classes_
    return model


def calibrated_parts(model: Any) -> tuple[Any, Floats] | None:
    """Return the classifier and the sigmoids of a model that `calibrated` made, and else None."""
    inner = getattr(model, "__dict__", {}).get("calibrated_classifiers_", [None])[0]
    return getattr(inner, "wide_margin_parts", None)


def stacked(classifier: Any, final: Any) -> Any:
    """Return a fitted `StackingClassifier` that feeds the classifier's values to `final`."""
    from sklearn.ensemble import StackingClassifier
    from sklearn.preprocessing import LabelEncoder

    model = StackingClassifier([("svm", clone(classifier))], stack_method="decision_function")
    model.estimators_, model.final_estimator_ = [classifier], final
    model.stack_method_, model.classes_ = ["decision_function"], classifier.classes_
    model._label_encoder = LabelEncoder().fit(classifier.classes_)
    return model


def parts_that_take_rows(model: Any) -> list[Any]:
    """Return a converted model and all the estimators in it that are given the user's rows."""
    if (parts := calibrated_parts(model)) is not None:
        inner = [parts[0], model.calibrated_classifiers_[0].estimator]
    else:
        inner = getattr(model, "estimators_", [])
    return [model, *(part for each in inner for part in parts_that_take_rows(each))]
