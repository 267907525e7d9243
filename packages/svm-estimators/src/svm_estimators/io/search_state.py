"""What a model file keeps of an `SVCCV`, apart from its best model."""

import inspect
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from svm_estimators._base import NONE, Rule, one_of
from svm_estimators.io.fitted_state import ANY_NUMBER, COUNT, State, attributes
from svm_estimators.io.record import Record, integer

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
    """Return the grid and the scores. The settings follow from the grid."""
    results = search.cv_results_
    scores = [results[f"split{k}_test_score"] for k in range(search.n_splits_)]
    return (
        attributes(search, "Cs_", "gammas_", "best_index_", "best_score_", "n_plateau_")
        | {name: results[name] for name in (*_SUMMARIES, "rank_test_score")}
        | {"split_test_scores": np.array(scores)}
    )


def read_search_state(search: Any, state: Record) -> State:
    """Check `search_state`'s result, and lay it out again as `cv_results_`."""
    from sklearn.metrics import check_scoring, get_scorer_names

    Cs, gammas = state.floats("Cs_", (None,)), state.floats("gammas_", (None,))
    n_settings = len(Cs) * len(gammas)
    summaries = {name: state.array(name, (n_settings,), "f") for name in _SUMMARIES}
    best = state.value("best_index_", integer(0, n_settings - 1))
    scores = state.array("split_test_scores", (None, n_settings), "f")
    ranks = state.integers("rank_test_score", (n_settings,), below=n_settings + 1)
    settings = [{"C": C, "gamma": gamma} for C in Cs.tolist() for gamma in gammas.tolist()]
    results = {
        **{name: summaries[name] for name in _SUMMARIES[:2]},
        "param_C": np.ma.array(np.repeat(Cs, len(gammas))),
        "param_gamma": np.ma.array(np.tile(gammas, len(Cs))),
        "params": settings,
        **{f"split{k}_test_score": row for k, row in enumerate(scores)},
        **{name: summaries[name] for name in _SUMMARIES[2:]},
        "rank_test_score": ranks.astype(np.int32),
    }
    known = Rule("a scorer's name", one_of(*get_scorer_names()).allows) | NONE
    scoring = Record(vars(search), "model.parameters").value("scoring", known)
    return {
        "Cs_": Cs,
        "gammas_": gammas,
        "cv_results_": results,
        "n_splits_": len(scores),
        "best_index_": best,
        "best_params_": settings[best],
        "best_score_": float(state.value("best_score_", ANY_NUMBER)),
        "n_plateau_": state.value("n_plateau_", COUNT),
        "scorer_": check_scoring(search._svc(), scoring),
    }
