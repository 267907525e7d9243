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
from svm_estimators.io.fitted_state import attributes
from svm_estimators.search import SVRCV

_SPLITTER_NAMES = """
GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut LeaveOneOut LeavePGroupsOut LeavePOut
PredefinedSplit RepeatedKFold RepeatedStratifiedKFold ShuffleSplit StratifiedGroupKFold
StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit
"""
_SPLITTERS = one_of(*_SPLITTER_NAMES.split())
_SUMMARIES = "mean_fit_time", "std_fit_time", "mean_test_score", "std_test_score"


def stored_cv(cv: Any) -> Any:
    """Return `cv` as data: a number, a splitter's name and arguments, or rows of the splits."""
    from sklearn import model_selection

    if cv is None or isinstance(cv, Integral):
        return cv
    name = type(cv).__name__
    if _SPLITTERS.allows(name) and type(cv) is getattr(model_selection, name):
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
    from sklearn import model_selection

    if not isinstance(parameters.fields["cv"], dict):
        return parameters.value("cv", integer(2, 2**31) | NONE)
    cv = parameters.record("cv")
    if "splits" in cv:
        return [
            (split.array("train", (None,), "biu"), split.array("test", (None,), "biu"))
            for split in cv.records("splits")
        ]
    splitter = getattr(model_selection, cv.value("type", _SPLITTERS))
    try:
        return splitter(**cv.record("parameters").fields)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{cv.place} has wrong parameters ({error!s:.200})") from None


def search_state(search: Any) -> State:
    """Return the grid and the scores. With one kernel, the settings follow from the grid."""
    results = search.cv_results_
    scores = [results[f"split{k}_test_score"] for k in range(search.n_splits_)]
    state = (
        attributes(search, "Cs_", "gammas_", "best_index_", "best_score_", "n_plateau_")
        | attributes(search, "epsilons_", "stop_reason_", "held_out_values_")
        | {name: results[name] for name in (*_SUMMARIES, "rank_test_score")}
        | {"split_test_scores": np.array(scores)}
    )
    if "param_kernel" in results:
        columns = {name: results[f"param_{name}"].tolist() for name in results["params"][0]}
        state["settings"] = {name: np.array(values) for name, values in columns.items()}
    return state


def _listed_settings(columns: Record, names: Iterable[str]) -> list[dict[str, Any]]:
    kernels = columns.array("kernel", (None,), "U")
    found = {name: columns.floats(name, kernels.shape) for name in names} | {"kernel": kernels}
    rows = zip(*(values.tolist() for values in found.values()), strict=True)
    return [dict(zip(found, row, strict=True)) for row in rows]


def read_search_state(search: Any, state: Record) -> State:
    """Check `search_state`'s result, and lay it out again as `cv_results_`."""
    from sklearn.metrics import get_scorer_names

    names = {"C": "Cs_", "epsilon": "epsilons_", "gamma": "gammas_"}
    if not isinstance(search, SVRCV):
        del names["epsilon"]
    axes = {parameter: state.floats(name, (None,)) for parameter, name in names.items()}
    listed = _listed_settings(state.record("settings"), names) if "settings" in state else None
    n_settings = math.prod(map(len, axes.values())) if listed is None else len(listed)
    summaries = {name: state.array(name, (n_settings,), "f") for name in _SUMMARIES}
    best = state.value("best_index_", integer(0, n_settings - 1))
    scores = state.array("split_test_scores", (None, n_settings), "f")
    ranks = state.integers("rank_test_score", (n_settings,), below=n_settings + 1)
    settings = listed or settings_of(axes)
    known = Rule("a scorer's name", one_of(*get_scorer_names()).allows) | NONE
    Record(vars(search), "model.parameters").value("scoring", known)
    found: State = {names[parameter]: values for parameter, values in axes.items()}
    if "stop_reason_" in state:  # The first release's files lack it.
        found["stop_reason_"] = state.value("stop_reason_", TEXT)
    if "held_out_values_" in state:  # The first two releases' files lack it.
        is_table = np.ndim(state.fields["held_out_values_"]) == 2
        shape = (None, None) if is_table else (None,)
        found["held_out_values_"] = state.array("held_out_values_", shape, "f")
    return found | {
        "cv_results_": results_table(settings, scores.T, summaries | {"rank_test_score": ranks}),
        "n_splits_": len(scores),
        "best_index_": best,
        "best_params_": settings[best],
        "best_score_": float(state.value("best_score_", ANY_NUMBER)),
        "n_plateau_": state.value("n_plateau_", COUNT),
        "scorer_": search._scorer(),
    }


def detector_state(detector: Any) -> State:
    """Return what `p_values` needs."""
    names = "held_out_values_", "held_out_weights_", "case_weight_", "n_splits_", "stop_reason_"
    return attributes(detector, *names)


def read_detector_state(state: Record) -> State:
    """Check `detector_state`'s result."""
    values = state.array("held_out_values_", (None,), "f")
    weights = state.floats("held_out_weights_", values.shape)
    state.require((weights >= 0).all(), "held_out_weights_", "has a negative value")
    return {
        "held_out_values_": values,
        "held_out_weights_": weights,
        "case_weight_": float(state.value("case_weight_", POSITIVE)),
        "n_splits_": state.value("n_splits_", COUNT),
        "stop_reason_": state.value("stop_reason_", TEXT),
    }
