"""`from_sklearn`: turn scikit-learn's fitted estimators into ours."""

from copy import copy, deepcopy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from svm_models import Classes, LinearModel
from svm_multiclass import OneVsRest

from svm_estimators._base.estimator import Estimator
from svm_estimators.io.scikit_learn import private
from svm_estimators.io.scikit_learn.agreement import check_agreement, check_whole, invented_rows
from svm_estimators.io.scikit_learn.nesting import converted, copy_reports, is_fitted, replaced
from svm_estimators.patching import NAMESAKES


def from_sklearn(model: Any, X: Any = None) -> Any:
    """Return a fitted model of `sklearn.svm` as ours, which predicts faster, without retraining.

    Parameters
    ----------
    model : any of the seven estimators, or a pipeline or other meta-estimator that holds some.
        A search gives its best model.
    X : some rows for the check, in place of invented ones.

    Raises
    ------
    ValueError : if the model is inconsistent, or the result fails a check on a few rows.

    Examples
    --------
    >>> from sklearn import svm
    >>> ours = from_sklearn(svm.SVC(kernel="linear", C=10).fit([[1, 1], [3, 3]], ["no", "yes"]))
    >>> type(ours).__module__, ours.coef_
    ('svm_estimators.svc', array([[0.5, 0.5]]))
    """
    ours = converted(model, _replacement)
    check_whole(ours, replaced(model, _revived), X)
    return ours


def _revived(model: Any, _: bool) -> Any:
    return private.revived(model) if private.their_name(model) else None


def _replacement(model: Any, is_outermost: bool) -> Any:
    if isinstance(model, Estimator):
        return deepcopy(model)
    if is_outermost and (parts := private.calibrated_parts(model)) is not None:
        return _with_sigmoids(replaced(parts[0], _replacement), parts[1])
    if not (name := private.their_name(model)):
        return None
    shared = NAMESAKES[name]().get_params().keys() & vars(model).keys()
    parameters = {key: copy(getattr(model, key)) for key in shared}
    if parameters.get("probability") == "deprecated":
        del parameters["probability"]
    template = NAMESAKES[name](**parameters)
    if not is_fitted(model):
        return template

    theirs = private.revived(model)
    try:
        read = private.read_kernel_model if hasattr(theirs, "support_") else _linear_model
        ours = template.with_model(read(theirs))
    except (AttributeError, ValueError) as error:
        raise ValueError(f"This {name} cannot be converted: {error}") from error
    copy_reports(theirs, ours)
    check_agreement(ours, theirs, invented_rows([ours]))
    return ours


def _linear_model(theirs: Any) -> LinearModel:
    coef = theirs.coef_.copy() if sparse.issparse(theirs.coef_) else np.array(theirs.coef_, ndmin=2)
    intercepts = np.zeros(coef.shape[0]) + theirs.intercept_  # It may be the number 0.
    classes = None
    if is_classifier(theirs):
        classes = Classes(theirs.classes_.copy(), OneVsRest(len(theirs.classes_)))
    return LinearModel(coef=coef, intercepts=intercepts, classes=classes)


def _with_sigmoids(classifier: Any, sigmoids: Any) -> Any:
    """Undo `to_sklearn`'s wrapper. A `OneVsRestClassifier` has a sigmoid in each machine."""
    if hasattr(classifier, "estimators_"):
        classifier.estimator.set_params(probability=True)
        classifier.estimators_ = list(
            map(_with_sigmoids, classifier.estimators_, sigmoids[:, None])
        )
        return classifier
    model = classifier.model_.with_sigmoids(sigmoids.copy())
    return classifier.with_model(model).set_params(probability=True)
