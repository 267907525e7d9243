"""What a model file holds of that which surrounds a machine: a search, a detector or a scaler.

Each check raises `ValueError` unless the fields agree. `n_features_in_` is checked already.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from svm_kernels.arrays import Floats

from svm_models.files.record import COUNT, TEXT, Record, integer
from svm_models.files.rules import ANY_NUMBER, NONE, NOT_NEGATIVE, POSITIVE

_SUMMARIES = "mean_fit_time", "std_fit_time", "mean_test_score", "std_test_score"

Settings = list[dict[str, Any]]


def check_search(state: Record, names: Sequence[str]) -> tuple[Settings, Floats, dict[str, Any]]:
    """Check a search over these parameters.

    Return its settings, unless they follow from the grid; each split's scores; and their summaries.
    """
    axes = [state.floats(f"{name}s_", (None,)) for name in names]
    listed = _listed_settings(state.record("settings"), names) if "settings" in state else []
    n_settings = len(listed) or math.prod(map(len, axes))
    summaries = {name: state.array(name, (n_settings,), "f") for name in _SUMMARIES}
    summaries["rank_test_score"] = state.integers("rank_test_score", (n_settings,), n_settings + 1)
    scores = state.array("split_test_scores", (None, n_settings), "f")
    state.value("best_index_", integer(0, n_settings - 1))
    state.value("best_score_", ANY_NUMBER)
    state.value("n_plateau_", COUNT)
    if "stop_reason_" in state:  # The first release's files lack it.
        state.value("stop_reason_", TEXT)
    if "held_out_values_" in state:  # The first two releases' files lack it.
        is_table = np.ndim(state.fields["held_out_values_"]) == 2
        state.array("held_out_values_", (None, None) if is_table else (None,), "f")
    return listed, scores, summaries


def _listed_settings(columns: Record, names: Sequence[str]) -> Settings:
    kernels = columns.array("kernel", (None,), "U")
    found = {name: columns.floats(name, kernels.shape) for name in names} | {"kernel": kernels}
    rows = zip(*(values.tolist() for values in found.values()), strict=True)
    return [dict(zip(found, row, strict=True)) for row in rows]


def check_detector(state: Record) -> None:
    """Check a detector whose threshold was set on held-out rows."""
    values = state.array("held_out_values_", (None,), "f")
    weights = state.floats("held_out_weights_", values.shape)
    state.require((weights >= 0).all(), "held_out_weights_", "has a negative value")
    state.value("case_weight_", POSITIVE)
    state.value("n_splits_", COUNT)
    state.value("stop_reason_", TEXT)


def check_scaler(state: Record, centres: bool, scales: bool) -> None:
    """Check a scaler. What it does not use may be None."""
    shape = (state.checked["n_features_in_"],)
    for name, is_used in ("mean_", centres), ("var_", scales), ("scale_", scales):
        if is_used or state.has_array(name):
            state.floats(name, shape)
        else:
            state.value(name, NONE)
    factors = state.checked["scale_"]
    state.require(factors is None or (factors > 0).all(), "scale_", "should be above zero")
    if state.has_array("n_samples_seen_"):
        state.array("n_samples_seen_", shape, "if")
    else:
        state.value("n_samples_seen_", NOT_NEGATIVE)
