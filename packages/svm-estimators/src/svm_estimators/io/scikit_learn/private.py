"""Everything that the conversions know of scikit-learn's private modules and attributes.

They can change in any release, so each converted model is checked against the original.
"""

from copy import copy
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_outlier_detector
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Matrix
from svm_models import Classes, GivenKernel, KernelModel
from svm_multiclass import OneVsOne

from svm_estimators._base.attributes import as_csr, dense
from svm_estimators._base.parameters import is_given
from svm_estimators.patching import NAMESAKES

_TRAINING_ROWS = "_BaseLibSVM__Xfit"


def estimator_class(name: str) -> Any:
    """Return scikit-learn's own class, even while `patch_sklearn` hides it."""
    return getattr(import_module("sklearn.svm._classes"), name)


def their_name(model: Any) -> str:
    """Return which of scikit-learn's seven a model is, or the empty string."""
    return next((name for name in NAMESAKES if isinstance(model, estimator_class(name))), "")


def has_libsvm_probabilities() -> bool:
    """Whether this scikit-learn still has `SVC(probability=True)`, which is to go in 1.11."""
    return "probability" in estimator_class("SVC")().get_params()


def read_kernel_model(theirs: Any) -> KernelModel:
    """Return the model of one of scikit-learn's five kernel estimators. It shares no array."""
    support, classes, sign = theirs.support_.astype(np.int64), None, 1.0
    n_support = np.array([len(support)])
    if is_classifier(theirs):  # In LIBSVM, a pair's earlier class is the positive one.
        n_support, sign, sigmoids = theirs._n_support.astype(np.int64), -1.0, None
        if len(n_support) != len(theirs.classes_):
            raise ValueError(
                "a class had no weight, so scikit-learn's own labels for it are wrong."
            )
        if hasattr(theirs, "predict_proba") and len(theirs._probA):
            sigmoids = np.column_stack([theirs._probA, -theirs._probB])
        classes = Classes(theirs.classes_.copy(), OneVsOne(len(n_support)), sigmoids)

    kernel: Kernel | GivenKernel = GivenKernel()
    vectors = np.empty((0, 0))
    if callable(theirs.kernel):
        points = getattr(theirs, _TRAINING_ROWS)
        kernel = GivenKernel(theirs.kernel, points, cache_bytes=theirs.cache_size * 2**20)
    elif not is_given(theirs.kernel):
        kernel = Kernel(theirs.kernel, float(theirs._gamma), theirs.degree, theirs.coef0)
        vectors = theirs.support_vectors_.copy()
        if len(support) == 0:  # scikit-learn then loses the width.
            shape = 0, theirs.shape_fit_[1]
            vectors = sparse.csr_array(shape) if theirs._sparse else np.empty(shape)
    weights = sign * dense(theirs._dual_coef_)
    if weights.shape[1] != len(support) or n_support.sum() != len(support):
        raise ValueError("its attributes disagree on the number of support vectors.")
    return KernelModel(
        kernel=kernel,
        support=support,
        n_support=n_support,
        weights=weights,
        intercepts=sign * theirs._intercept_,
        vectors=vectors,
        n_rows=int(theirs.shape_fit_[0]),
        classes=classes,
        is_detector=is_outlier_detector(theirs),
    )


def write_kernel_model(theirs: Any, model: KernelModel) -> None:
    """Make one of the five kernel estimators hold a single machine, or one-vs-one machines."""
    kernel, classes = model.kernel, model.classes
    theirs._gamma = kernel.gamma if isinstance(kernel, Kernel) else 0.0
    theirs._sparse = sparse.issparse(model.vectors)
    theirs.shape_fit_ = model.n_rows, model.n_features
    theirs.support_ = model.support.astype(np.int32)
    # LIBSVM counts two classes even in a model that has none.
    theirs._n_support = np.resize(model.n_support, max(2, len(model.n_support))).astype(np.int32)
    if isinstance(kernel, GivenKernel) and kernel.function is not None:
        setattr(theirs, _TRAINING_ROWS, kernel.points)

    sign = 1.0 if classes is None else -1.0
    weights, intercepts = np.array(sign * model.weights, order="C"), sign * model.intercepts
    if theirs._sparse:
        theirs.support_vectors_, weights = narrow_csr(model.vectors), _full_csr(weights)
    else:
        theirs.support_vectors_ = np.array(model.vectors, np.float64, order="C")
    theirs._dual_coef_, theirs._intercept_ = weights, intercepts
    # With two classes, the public attributes have the opposite of LIBSVM's signs.
    sign = sign if len(intercepts) == 1 else 1.0
    theirs.dual_coef_, theirs.intercept_ = sign * weights, sign * intercepts

    theirs._probA, theirs._probB, theirs._effective_probability = np.empty(0), np.empty(0), False
    if classes is not None and classes.sigmoids is not None:
        theirs._probA, theirs._probB = classes.sigmoids[:, 0].copy(), -classes.sigmoids[:, 1]
        theirs.probability = theirs._effective_probability = True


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


def revived(model: Any) -> Any:
    """Return a copy that can predict, even if it was unpickled from an earlier scikit-learn."""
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
