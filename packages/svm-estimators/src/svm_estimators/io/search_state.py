"""What a model file keeps of a search or a cross-validated detector, apart from its best model."""

import inspect
import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from svm_models.files import ANY_NUMBER, COUNT, NONE, POSITIVE, TEXT, Record, Rule, integer, one_of
from svm_selection.search import results_table, settings_of

from svm_estimators._base.attributes import State
from svm_estimators.search import SVRCV, OneClassSVMCV

_SUMMARIES = "mean_fit_time", "std_fit_time", "mean_test_score", "std_test_score"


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
    if "stop_reason_" in state or isinstance(search, OneClassSVMCV):  # The first release lacks it.
        state.value("stop_reason_", TEXT)
    if not isinstance(search, OneClassSVMCV):
        classes = {"classes_": best.classes_} if hasattr(best, "classes_") else {}
        return made | classes | _read_results(search, state)
    values = state.array("held_out_values_", (None,), "f")
    weights = state.floats("held_out_weights_", values.shape)
    state.require((weights >= 0).all(), "held_out_weights_", "has a negative value")
    state.value("case_weight_", POSITIVE)
    state.value("n_splits_", COUNT)
    return made


def _read_results(search: Any, state: Record) -> State:
    from sklearn.metrics import get_scorer_names

    known = Rule("a scorer's name", one_of(*get_scorer_names()).allows) | NONE
    Record(vars(search), "model.parameters").value("scoring", known)
    names = ("C", "epsilon", "gamma") if isinstance(search, SVRCV) else ("C", "gamma")
    axes = {name: state.floats(f"{name}s_", (None,)) for name in names}
    listed = _listed_settings(state.record("settings"), names) if "settings" in state else None
    n_settings = math.prod(map(len, axes.values())) if listed is None else len(listed)
    summaries = {name: state.array(name, (n_settings,), "f") for name in _SUMMARIES}
    summaries["rank_test_score"] = state.integers("rank_test_score", (n_settings,), n_settings + 1)
    scores = state.array("split_test_scores", (None, n_settings), "f")
    best = state.value("best_index_", integer(0, n_settings - 1))
    state.value("best_score_", ANY_NUMBER)
    state.value("n_plateau_", COUNT)
    if "held_out_values_" in state:  # The first two releases' files lack it.
        is_table = np.ndim(state.fields["held_out_values_"]) == 2
        state.array("held_out_values_", (None, None) if is_table else (None,), "f")
    settings = listed or settings_of(axes)
    return {
        "cv_results_": results_table(settings, scores.T, summaries),
        "n_splits_": len(scores),
        "best_params_": settings[best],
        "scorer_": search._scorer(),
    }


def _listed_settings(columns: Record, names: Iterable[str]) -> list[dict[str, Any]]:
    kernels = columns.array("kernel", (None,), "U")
    found = {name: columns.floats(name, kernels.shape) for name in names} | {"kernel": kernels}
    rows = zip(*(values.tolist() for values in found.values()), strict=True)
    return [dict(zip(found, row, strict=True)) for row in rows]
