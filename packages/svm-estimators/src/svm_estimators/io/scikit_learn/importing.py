"""`from_sklearn`: turn scikit-learn's fitted estimators into ours."""

import math
from copy import copy, deepcopy
from typing import Any

import numpy as np
from scipy import sparse
from svm_models.files import Record

from svm_estimators._base import Estimator, State, is_given
from svm_estimators.io.fitted_state import attributes
from svm_estimators.io.model_state import restore
from svm_estimators.io.scikit_learn import private
from svm_estimators.io.scikit_learn.agreement import check_agreement
from svm_estimators.io.scikit_learn.namesakes import NAMESAKES, their_name
from svm_estimators.io.scikit_learn.nesting import converted, is_fitted, replaced


def from_sklearn(model: Any) -> Any:
    """Return a fitted model of `sklearn.svm` as ours, which predicts faster, without retraining.

    Parameters
    ----------
    model : any of the seven estimators, or a pipeline or other meta-estimator that holds some.
        A search gives its best model.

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
    return converted(model, _replacement)


def _replacement(model: Any, is_outermost: bool) -> Any:
    if isinstance(model, Estimator):
        return deepcopy(model)
    if is_outermost and (parts := private.calibrated_parts(model)) is not None:
        return _with_sigmoids(replaced(parts[0], _replacement), parts[1])
    if not (name := their_name(model)):
        return None
    shared = NAMESAKES[name]().get_params().keys() & vars(model).keys()
    parameters = {key: copy(getattr(model, key)) for key in shared}
    if parameters.get("probability") == "deprecated":
        del parameters["probability"]
    if not is_fitted(model):
        return NAMESAKES[name](**parameters)

    theirs = private.revived(model)
    try:
        ours = _fitted(theirs, name, parameters)
    except (AttributeError, ValueError) as error:
        raise ValueError(f"This {name} cannot be converted: {error}") from error
    check_agreement(ours, theirs, with_probabilities=hasattr(ours, "platt_"))
    return ours


def _fitted(theirs: Any, name: str, parameters: dict[str, Any]) -> Any:
    """Build our estimator as if from a model file, with all the checks of one."""
    state = attributes(theirs, "n_features_in_", "feature_names_in_", "classes_", "n_iter_")
    state |= {"stop_reason_": "imported", "duality_gap_": math.nan}
    unstored = {}
    if not hasattr(theirs, "support_"):
        state = {"coef_": theirs.coef_, "intercept_": theirs.intercept_, "n_iter_": 0} | state
    else:
        fit = private.read_kernel_fit(theirs)
        state = _kernel_state(theirs, fit) | state
        if callable(theirs.kernel):  # It has the state of a precomputed kernel.
            parameters, state["n_features_in_"] = (
                parameters | {"kernel": "precomputed"},
                state["n_rows"],
            )
            unstored = {"kernel": theirs.kernel, "_training_rows": fit.training_rows}
    ours = restore(Record({"type": name, "parameters": parameters, "state": deepcopy(state)}))
    if unstored:
        ours.__setstate__(vars(ours) | unstored | {"shape_fit_": theirs.shape_fit_})
        del ours.n_features_in_
    return ours


def _kernel_state(theirs: Any, fit: private.KernelFit) -> State:
    vectors, is_classifier = fit.support_vectors, hasattr(theirs, "classes_")
    if is_given(theirs.kernel):
        vectors = np.empty((0, 0))
    elif not len(fit.support):  # scikit-learn then loses the width.
        vectors = (sparse.csr_array if sparse.issparse(vectors) else np.empty)(
            (0, fit.shape_fit[1])
        )
    state = {
        "support_": fit.support,
        "support_vectors_": vectors,
        "n_support_": fit.n_support,
        "dual_coef_": fit.dual_coef,
        "intercept_": fit.intercept,
        "gamma": fit.gamma,
        "n_rows": int(fit.shape_fit[0]),
        "kkt_gap_": math.nan,
        "fit_status_": int(theirs.fit_status_),
        # Before version 1.1, scikit-learn did not count its steps.
        "n_iter_": np.zeros(len(fit.intercept), np.int32) if is_classifier else 0,
    }
    if is_classifier:
        if len(fit.n_support) != len(theirs.classes_):
            raise ValueError(
                "a class had no weight, so scikit-learn's own labels for it are wrong."
            )
        state["class_weight_"] = np.asarray(theirs.class_weight_, np.float64)
    return state if fit.platt is None else state | {"platt_": fit.platt}


def _with_sigmoids(classifier: Any, platt: Any) -> Any:
    """Undo `to_sklearn`'s wrapper. A `OneVsRestClassifier` has a sigmoid in each machine."""
    machines = getattr(classifier, "estimators_", [classifier])
    for machine, own in zip(machines, np.split(platt.copy(), len(machines)), strict=True):
        machine.probability, machine.platt_ = True, own
    getattr(classifier, "estimator", classifier).probability = True
    return classifier
