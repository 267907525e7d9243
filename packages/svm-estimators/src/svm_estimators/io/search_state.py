"""What a model file keeps of a search or a cross-validated detector, apart from its best model."""

import inspect
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from svm_models.files import NONE, Record, Rule, check_detector, check_search, integer, one_of
from svm_selection.search import results_table, settings_of

from svm_estimators._base.attributes import State
from svm_estimators.search import SVRCV, OneClassSVMCV


def _splitters() -> dict[str, Any]:
    from sklearn import model_selection

    return {n: kind for n, kind in vars(model_selection).items() if hasattr(kind, "get_n_splits")}


def stored_cv(cv: Any) -> Any:
    """Return `cv` as data: a number, a splitter's name and arguments, or rows of the splits."""
    if cv is None or isinstance(cv, Integral):
        return cv
    name = type(cv).__name__
    if type(cv) is _splitters().get(name):
        known = vars(cv) | getattr(cv, "cvargs", {})  # Repeated splitters keep n_splits there.
        arguments = {key: known[key] for key in inspect.signature(type(cv)).parameters}
        return {"type": name, "parameters": arguments}
    if isinstance(cv, Iterable):  # A generator is used up by now, and gives no splits.
        sides = [(np.asarray(train), np.asarray(test)) for train, test in cv]
        return {"splits": [{"train": train, "test": test} for train, test in sides]}
    raise TypeError(
        f"A model file holds no code, so the splitter {name} cannot be saved. Save "
        "best_estimator_, or call set_params(cv=5) first."
    )


def read_cv(parameters: Record) -> Any:
    """Undo `stored_cv`."""
    if not isinstance(parameters.fields["cv"], dict):
        return parameters.value("cv", integer(2, 2**31) | NONE)
    cv = parameters.record("cv")
    if "splits" in cv:
        return [
            (split.array("train", (None,), "biu"), split.array("test", (None,), "biu"))
            for split in cv.records("splits")
        ]
    splitter = _splitters()[cv.value("type", one_of(*_splitters()))]
    try:
        return splitter(**cv.record("parameters").fields)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{cv.place} has wrong parameters ({error!s:.200})") from None


def search_state(search: Any) -> State:
    """Return the fields for `cv_results_`. With one kernel, the settings follow from the grid."""
    if isinstance(search, OneClassSVMCV):
        return {}
    results = search.cv_results_
    scores = [results[f"split{k}_test_score"] for k in range(search.n_splits_)]
    state: State = results | {"split_test_scores": np.array(scores)}
    if "param_kernel" in results:
        columns = {name: results[f"param_{name}"].tolist() for name in results["params"][0]}
        state["settings"] = {name: np.array(values) for name, values in columns.items()}
    return state


def read_search_state(search: Any, state: Record, best: Any) -> State:
    """Check the fields, and return the attributes that follow from them and the best model."""
    made = {"best_estimator_": best}
    if isinstance(search, OneClassSVMCV):
        check_detector(state)
        return made
    from sklearn.metrics import get_scorer_names

    known = Rule("a scorer's name", one_of(*get_scorer_names()).allows) | NONE
    Record(vars(search), "model.parameters").value("scoring", known)
    names = ("C", "epsilon", "gamma") if isinstance(search, SVRCV) else ("C", "gamma")
    listed, scores, summaries = check_search(state, names)
    settings = listed or settings_of({name: state.checked[f"{name}s_"] for name in names})
    if hasattr(best, "classes_"):
        made["classes_"] = best.classes_
    return made | {
        "cv_results_": results_table(settings, scores.T, summaries),
        "n_splits_": len(scores),
        "best_params_": settings[state.checked["best_index_"]],
        "scorer_": search._scorer(),
    }
