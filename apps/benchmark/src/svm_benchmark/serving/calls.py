"""Time calls with one row each, and calls for the values of a batch."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from svm_estimators import to_sklearn

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import OURS, SCIKIT_LEARN
from svm_benchmark.results import Measurement
from svm_benchmark.timing import timed

_BATCH_ROWS = 4000
# The contenders take turns, each with this many calls in a row, as a busy server would make them.
_TURNS, _CALLS_PER_TURN = 10, 30


def one_row(bench: Bench, case: Case) -> dict[str, Measurement]:
    """The time is the median of `predict`. scikit-learn is given our model, converted."""
    models, X = {OURS: bench.fit(case, OURS).value}, bench.data(case).X_test
    if SCIKIT_LEARN in bench.contenders(case):
        models[SCIKIT_LEARN] = to_sklearn(models[OURS])
    rows = [X[[row % X.shape[0]]] for row in range(_TURNS * _CALLS_PER_TURN)]
    labels = _call_times({who: model.predict for who, model in models.items()}, rows)
    values = _call_times({who: _values_of(model) for who, model in models.items()}, rows)
    figures = {
        who: {
            "p99_us": 1e6 * float(np.quantile(labels[who], 0.99)),
            "values_us": 1e6 * float(np.median(values[who])),
            "values_p99_us": 1e6 * float(np.quantile(values[who], 0.99)),
        }
        for who in models
    }
    if SCIKIT_LEARN in models:
        ours, theirs = ([_values_of(m)(row) for row in rows[:20]] for m in models.values())
        figures[OURS]["difference"] = float(np.abs(np.subtract(ours, theirs)).max())
    return {who: Measurement(float(np.median(labels[who])), figures[who]) for who in models}


def batch_values(bench: Bench, case: Case) -> dict[str, Measurement]:
    """Time the decision values or the regression of 4,000 rows, each contender with its own fit."""
    data, runs = bench.data(case), {}
    X = (data.X_test if data.X_test.shape[0] >= _BATCH_ROWS else data.X)[:_BATCH_ROWS]
    for who in bench.contenders(case):
        values = _values_of(bench.fit(case, who).value)
        values(X[:20])
        runs[who] = timed(lambda values=values: values(X))  # type: ignore[misc]
    # Among many classes, the values count votes, and one close vote changes them by 1.
    is_compared = SCIKIT_LEARN in runs and runs[OURS].value.ndim == 1
    return {
        who: Measurement(
            run.seconds,
            {"difference": float(np.abs(run.value - runs[SCIKIT_LEARN].value).max())}
            if is_compared and who != SCIKIT_LEARN
            else {},
        )
        for who, run in runs.items()
    }


def _values_of(model: Any) -> Any:
    return getattr(model, "decision_function", model.predict)


def _call_times(calls: dict[str, Callable[[Any], Any]], rows: list[Any]) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {who: [] for who in calls}
    for first in range(0, len(rows), _CALLS_PER_TURN):
        for who, call in calls.items():
            call(rows[first])  # The very first call prepares the model.
            for row in rows[first : first + _CALLS_PER_TURN]:
                start = perf_counter()
                call(row)
                times[who].append(perf_counter() - start)
    return times
