"""`to_sklearn`: turn our fitted estimators into scikit-learn's own."""

from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from svm_kernels.kernel import KERNELS

from svm_estimators._base import (
    NONE,
    Estimator,
    KernelClassifier,
    LinearMachine,
    check_value,
    dense,
    has_sigmoids,
    one_of,
)
from svm_estimators.io.scikit_learn import private
from svm_estimators.io.scikit_learn.agreement import check_agreement
from svm_estimators.io.scikit_learn.coupling import coupling_pipeline
from svm_estimators.io.scikit_learn.namesakes import NAMESAKES, our_name, their_name
from svm_estimators.io.scikit_learn.nesting import converted, copy_features, is_fitted
from svm_estimators.pegasos import PegasosSVC

Probabilities = Literal["auto", "calibrated"] | None


def to_sklearn(model: Any, *, probabilities: Probabilities = "auto") -> Any:
    """Return a fitted model as scikit-learn's own, whose pickle needs none of our packages.

    Parameters
    ----------
    model : any estimator of this package, or a pipeline or other meta-estimator that holds some.
        A search gives its best model, and `multi_class="ovr"` a `OneVsRestClassifier`.
    probabilities : {"auto", "calibrated"} or None, default="auto"
        How the probabilities of a classifier that has them go along. "calibrated" wraps it in a
        `CalibratedClassifierCV`, which predicts the most probable class. So does "auto", except
        that one-vs-one with more than two classes stays an `SVC(probability=True)` while
        scikit-learn has that, since only it gives the last digits. None leaves them out.

    Raises
    ------
    ValueError : if scikit-learn cannot hold the model, or the result fails a check on a few rows.

    Examples
    --------
    >>> from svm_estimators import SVC
    >>> theirs = to_sklearn(SVC(kernel="linear", C=10).fit([[1, 1], [3, 3]], ["no", "yes"]))
    >>> type(theirs).__module__, theirs.coef_
    ('sklearn.svm._classes', array([[0.5, 0.5]]))
    """
    check_value("to_sklearn", "probabilities", probabilities, one_of("auto", "calibrated") | NONE)
    return converted(model, partial(_replacement, probabilities=probabilities))


def _replacement(model: Any, is_outermost: bool, probabilities: Probabilities) -> Any:
    if their_name(model):
        return deepcopy(model)
    if not isinstance(model, Estimator):
        return None
    if not is_fitted(model):
        template = _unfitted(model)
        return _one_vs_rest_template(template) if _is_one_vs_rest(model) else template
    if len(getattr(model, "classes_", "..")) < 2:
        raise ValueError("scikit-learn has no classifier with only one class.")

    ours = copy(model).set_params(**vars(model).get("_fitted_with", {}))
    if hasattr(ours, "label_order_"):
        del ours.label_order_  # scikit-learn decides ties by the sorted labels.
    theirs = _bare(ours, platt=None)
    check_agreement(ours, theirs, with_probabilities=False)
    if has_sigmoids(ours) and probabilities is not None:
        theirs = _with_probabilities(ours, theirs, is_outermost, probabilities)
        check_agreement(ours, theirs, with_probabilities=True)
    for part in private.parts_that_take_rows(theirs):
        copy_features(model, part)
    return theirs


def _unfitted(model: Any) -> Any:
    name = "LinearSVC" if isinstance(model, PegasosSVC) else our_name(model)
    if name not in NAMESAKES:
        raise ValueError(f"scikit-learn has nothing like an unfitted {type(model).__name__}.")
    kernel = getattr(model, "kernel", None)
    if isinstance(kernel, str) and kernel in KERNELS and not KERNELS[kernel].libsvm_name:
        raise ValueError(f"scikit-learn's estimators have no {kernel} kernel. Use save_model.")
    theirs = private.estimator_class(name)()
    shared = (theirs.get_params().keys() & vars(model).keys()) - {"probability"}
    theirs.set_params(**{key: copy(getattr(model, key)) for key in shared})
    return theirs.set_params(loss="hinge") if isinstance(model, PegasosSVC) else theirs


def _is_one_vs_rest(model: Any) -> bool:
    """With two classes both schemes are the same single machine."""
    is_binary = len(getattr(model, "classes_", ())) == 2
    return isinstance(model, KernelClassifier) and model.multi_class == "ovr" and not is_binary


def _bare(model: Any, platt: Any) -> Any:
    """Return the model without any wrapper for probabilities, and without its feature names."""
    theirs = _unfitted(model)
    for name in (
        "n_features_in_",
        "classes_",
        "class_weight_",
        "n_iter_",
        "fit_status_",
        "offset_",
    ):
        if hasattr(model, name):
            setattr(theirs, name, copy(getattr(model, name)))
    if isinstance(model, LinearMachine):
        theirs.coef_, theirs.intercept_ = model.coef_.copy(), copy(model.intercept_)
        return theirs
    fit = private.KernelFit(
        support=model.support_,
        support_vectors=model.support_vectors_,
        n_support=model.n_support_,
        dual_coef=dense(model.dual_coef_),
        intercept=model.intercept_,
        gamma=model._gamma,
        shape_fit=model.shape_fit_,
        training_rows=getattr(model, "_training_rows", None),
        platt=platt,
    )
    if _is_one_vs_rest(model):
        return _one_vs_rest(theirs, fit)
    private.write_kernel_fit(theirs, fit)
    return theirs


def _one_vs_rest_template(template: Any) -> Any:
    from sklearn.multiclass import OneVsRestClassifier

    # The machines' own labels are 0 and 1, to which weights by label would not apply.
    weights = template.class_weight if template.class_weight == "balanced" else None
    return OneVsRestClassifier(clone(template).set_params(class_weight=weights))


def _one_vs_rest(whole: Any, fit: private.KernelFit) -> Any:
    """Give each machine its own support vectors, those of the other classes first."""
    from sklearn.preprocessing import LabelBinarizer

    model = _one_vs_rest_template(whole)
    model.classes_, model.estimators_ = whole.classes_, []
    model.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(whole.classes_)
    for number, weights in enumerate(fit.dual_coef):
        sides = np.flatnonzero(weights < 0), np.flatnonzero(weights > 0)
        used, vectors = np.concatenate(sides), fit.support_vectors
        own = replace(
            fit,
            support=fit.support[used],
            support_vectors=vectors[used] if vectors.shape[0] else vectors,
            n_support=np.array([len(side) for side in sides]),
            dual_coef=weights[None, used],
            intercept=fit.intercept[[number]],
        )
        machine = clone(model.estimator)
        machine.classes_, machine.class_weight_ = np.arange(2), np.ones(2)
        machine.n_iter_, machine.fit_status_ = whole.n_iter_[[number]], whole.fit_status_
        private.write_kernel_fit(machine, own)
        copy_features(whole, machine)
        model.estimators_.append(machine)
    return model


def _with_probabilities(ours: Any, bare: Any, is_outermost: bool, form: Probabilities) -> Any:
    from sklearn.isotonic import IsotonicRegression

    is_pairwise = isinstance(ours, KernelClassifier) and not _is_one_vs_rest(ours)
    is_coupled = is_pairwise and len(ours.classes_) > 2
    can_stay_bare = is_pairwise and form == "auto" and private.has_libsvm_probabilities()
    if can_stay_bare and (is_coupled or not is_outermost):
        return _bare(ours, ours.platt_)
    if not is_outermost:
        raise ValueError(
            f"The probabilities of a {type(ours).__name__} inside another estimator cannot go "
            "along, as their wrapper would hide its decision values. Pass probabilities=None."
        )
    if not is_coupled:
        calibrators = private.sigmoid_calibrators(ours.platt_)
        return private.calibrated(bare, ours.platt_, bare, calibrators, "sigmoid")
    n_classes = len(ours.classes_)
    pairs = copy(bare).set_params(decision_function_shape="ovo", break_ties=False)
    scorer = private.stacked(pairs, coupling_pipeline(ours.platt_, n_classes))
    unchanged = IsotonicRegression(out_of_bounds="clip").fit([0.0, 1.0], [0.0, 1.0])
    return private.calibrated(bare, ours.platt_, scorer, [unchanged] * n_classes, "isotonic")
