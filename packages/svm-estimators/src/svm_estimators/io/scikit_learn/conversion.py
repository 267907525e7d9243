"""`to_sklearn` and `from_sklearn`: our fitted estimators as scikit-learn's own, and back."""

from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from svm_kernels.kernel import KERNELS
from svm_models import Classes, KernelModel, Model
from svm_models.files import NONE, one_of
from svm_multiclass import OneVsOne

from svm_estimators._base.estimator import Estimator
from svm_estimators._base.machine import Machine
from svm_estimators._base.parameters import check_value
from svm_estimators._base.probabilities import has_sigmoids
from svm_estimators.io.scikit_learn import private
from svm_estimators.io.scikit_learn.agreement import check_agreement, check_whole, invented_rows
from svm_estimators.nesting import converted, copy_features, is_fitted, replaced
from svm_estimators.patching import NAMESAKES
from svm_estimators.pegasos import PegasosSVC

Probabilities = Literal["auto", "calibrated"] | None


def to_sklearn(model: Any, X: Any = None, *, probabilities: Probabilities = "auto") -> Any:
    """Return a fitted model as scikit-learn's own, whose pickle needs none of our packages.

    Parameters
    ----------
    model : any estimator of this package, or a pipeline or other meta-estimator that holds some.
        A search gives its best model, and `multi_class="ovr"` a `OneVsRestClassifier`.
    X : some rows for the check, in place of invented ones.
    probabilities : {"auto", "calibrated"} or None, default="auto"
        How the probabilities of a classifier that has them go along. "calibrated" wraps it in a
        `CalibratedClassifierCV`, which predicts the most probable class, and cannot couple the
        pairs of one-vs-one with more than two classes. "auto" leaves such a model an
        `SVC(probability=True)`, while scikit-learn has that. None leaves them out.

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
    theirs = converted(model, partial(_exported, probabilities=probabilities))
    if isinstance(model, Machine) and X is None:  # It has had its check.
        return theirs
    if not check_whole(model, theirs, X) and probabilities is None:
        raise ValueError("Pass some rows as X, to check that nothing here uses the probabilities.")
    return theirs


def _exported(ours: Any, is_outermost: bool, probabilities: Probabilities) -> Any:
    if private.their_name(ours):
        return deepcopy(ours)
    if not isinstance(ours, Estimator):
        return None
    if not (isinstance(ours, Machine) and is_fitted(ours)):
        template = _unfitted(ours)
        is_one_vs_rest = "kernel" in vars(ours) and vars(ours).get("multi_class") == "ovr"
        return _one_vs_rest_template(template) if is_one_vs_rest else template

    model = ours.model_
    if (classes := model.classes) is not None:
        if len(classes.labels) == 1:
            raise ValueError("scikit-learn has no classifier with only one class.")
        sigmoids = classes.sigmoids if has_sigmoids(ours) and probabilities is not None else None
        # scikit-learn decides ties by the sorted labels.
        model = replace(model, classes=replace(classes, sigmoids=sigmoids, file_order=None))
    ours = ours.with_model(model)
    if classes is not None and sigmoids is None:
        ours.set_params(probability=False)
    rows = invented_rows([ours])
    if model.classes is not None and _needs_wrapper(model, is_outermost, probabilities):
        bare = _fitted(ours.with_model(model.with_sigmoids(None)))
        check_agreement(ours, bare, rows)
        theirs = _calibrated(bare, model.classes)
    else:
        theirs = _fitted(ours)
    check_agreement(ours, theirs, rows)
    return theirs


def _needs_wrapper(model: Model, is_outermost: bool, form: Probabilities) -> bool:
    """Choose between the wrapper and `probability=True`, or refuse if neither will do."""
    if model.classes is None or model.classes.sigmoids is None:
        return False
    is_pairwise = isinstance(model, KernelModel) and not _is_split(model)
    is_coupled = is_pairwise and len(model.classes.labels) > 2
    if is_outermost and not is_coupled:
        return True
    if is_pairwise and form == "auto" and private.has_libsvm_probabilities():
        return False
    if is_coupled:
        raise ValueError(
            "Only scikit-learn's probability=True, which ends with version 1.10, couples the "
            "probabilities of one-vs-one with more than two classes. Use to_onnx, or pass "
            "probabilities=None."
        )
    raise ValueError(
        "The probabilities of a machine inside another estimator cannot go along, as their "
        "wrapper would hide its decision values. Use to_onnx, or pass probabilities=None."
    )


def _calibrated(bare: Any, classes: Classes) -> Any:
    assert classes.sigmoids is not None
    if classes.is_multilabel:  # Each label has a probability of its own.
        machines = zip(bare.estimators_, classes.sigmoids[:, None], strict=True)
        bare.estimators_ = [private.calibrated(machine, own) for machine, own in machines]
        return bare
    wrapper = private.calibrated(bare, classes.sigmoids)
    copy_features(bare, wrapper)
    return wrapper


def _unfitted(ours: Any) -> Any:
    names = [name for name, kind in NAMESAKES.items() if isinstance(ours, kind)]
    if isinstance(ours, PegasosSVC):
        names = ["LinearSVC"]
    if not names:
        which = "this" if is_fitted(ours) else "an unfitted"
        raise ValueError(f"scikit-learn has nothing like {which} {type(ours).__name__}.")
    parameters = vars(ours) | vars(ours).get("_fitted_with", {})
    kernel = parameters.get("kernel")
    if isinstance(kernel, str) and kernel in KERNELS and not KERNELS[kernel].libsvm_name:
        raise ValueError(f"scikit-learn's estimators have no {kernel} kernel. Use to_onnx.")
    theirs = private.estimator_class(names[0])()
    shared = (theirs.get_params().keys() & parameters.keys()) - {"probability"}
    theirs.set_params(**{key: copy(parameters[key]) for key in shared})
    return theirs.set_params(loss="hinge") if isinstance(ours, PegasosSVC) else theirs


def _is_split(model: Model) -> bool:
    """Whether scikit-learn needs an estimator for each machine."""
    if model.classes is None or model.classes.is_multilabel:
        return len(model.intercepts) > 1
    is_pairwise = isinstance(model.classes.scheme, OneVsOne) or len(model.classes.labels) == 2
    return isinstance(model, KernelModel) and not is_pairwise


def _one_vs_rest_template(template: Any) -> Any:
    from sklearn.multiclass import OneVsRestClassifier

    # The machines' own labels are 0 and 1, to which weights by label would not apply.
    weights = template.class_weight if template.class_weight == "balanced" else None
    return OneVsRestClassifier(clone(template).set_params(class_weight=weights))


def _fitted(ours: Any) -> Any:
    """Return scikit-learn's estimator with the parameters and the model of ours."""
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.preprocessing import LabelBinarizer

    model = ours.model_
    if not _is_split(model):
        return private.filled(_unfitted(ours), ours)
    machines = [_fitted(ours.with_model(model.machine(k))) for k in range(len(model.intercepts))]
    if model.classes is None:
        whole = MultiOutputRegressor(_unfitted(ours))
    else:
        whole, labels = _one_vs_rest_template(_unfitted(ours)), model.classes.labels
        examples = np.eye(len(labels), dtype=int) if model.classes.is_multilabel else labels
        whole.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(examples)
        whole.classes_ = labels.copy()
        for machine in machines:
            machine.class_weight, machine.class_weight_ = whole.estimator.class_weight, np.ones(2)
    whole.estimators_ = machines
    copy_features(ours, whole)
    return whole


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
    theirs = replaced(model, private.revived)
    ours = converted(theirs, _imported)
    check_whole(ours, theirs, X)
    return ours


def _imported(model: Any, is_outermost: bool) -> Any:
    if isinstance(model, Estimator):
        return deepcopy(model)
    if is_outermost and (parts := private.calibrated_parts(model)) is not None:
        return _with_sigmoids(replaced(parts[0], _imported), parts[1])
    if not (name := private.their_name(model)):
        return None
    shared = NAMESAKES[name]().get_params().keys() & vars(model).keys()
    parameters = {key: copy(getattr(model, key)) for key in shared}
    if parameters.get("probability") == "deprecated":
        del parameters["probability"]
    template = NAMESAKES[name](**parameters)
    if not is_fitted(model):
        return template

    try:
        ours = private.filled_from(model, template)
    except (AttributeError, ValueError) as error:
        raise ValueError(f"This {name} cannot be converted: {error}") from error
    check_agreement(ours, model, invented_rows([ours]))
    return ours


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
