"""Time fitted models in use: on a batch, on one row at a time, and to explain a row."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from svm_estimators import shapley_values, to_sklearn

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import OURS, SCIKIT_LEARN, SHAP, library
from svm_benchmark.results import Measurements, compared, gathered
from svm_benchmark.timing import Timed, in_turns, values_of

Methods = Mapping[str, Callable[[Any], Any]]

_BATCH_ROWS, _SINGLE_ROWS, _BACKGROUND_ROWS = 4000, 300, 100


def labels(bench: Bench, case: Case) -> Measurements:
    methods = {who: bench.model(case, who).predict for who in bench.contenders(case)}
    runs = _on_batch(methods, bench.data(case).X_test)
    return gathered(runs, compared(values_of(runs), are_labels=case.has_labels))


def batch_values(bench: Bench, case: Case) -> Measurements:
    """Time the decision values or the regression of 4,000 rows, each contender with its own fit."""
    data = bench.data(case)
    X = (data.X_test if data.X_test.shape[0] >= _BATCH_ROWS else data.X)[:_BATCH_ROWS]
    runs = _on_batch({who: _values(bench.model(case, who)) for who in bench.contenders(case)}, X)
    # Among many classes, the values count votes, and one close vote changes them by 1.
    return gathered(runs, compared(values_of(runs)) if runs[OURS].value.ndim == 1 else {})


def one_row(bench: Bench, case: Case) -> Measurements:
    """The time is the median of `predict`."""
    models, X = _same_model(bench, case), bench.data(case).X_test
    runs = _row_by_row({who: model.predict for who, model in models.items()}, X)
    values = _row_by_row({who: _values(model) for who, model in models.items()}, X)
    figures = {
        who: {
            "p99_us": 1e6 * float(np.quantile(runs[who].times, 0.99)),
            "values_us": 1e6 * values[who].seconds,
            "values_p99_us": 1e6 * float(np.quantile(values[who].times, 0.99)),
        }
        for who in models
    }
    return gathered(runs, figures, compared({who: _values(models[who])(X[:20]) for who in models}))


def probabilities(bench: Bench, case: Case, *, is_batch: bool) -> Measurements:
    methods = {who: model.predict_proba for who, model in _same_model(bench, case).items()}
    runs = (_on_batch if is_batch else _row_by_row)(methods, bench.data(case).X_test)
    return gathered(runs, compared(values_of(runs)))


def explanation(bench: Bench, case: Case) -> Measurements:
    """Explain one row. SHAP samples, at its defaults, on scikit-learn's own fit."""
    data, model = bench.data(case), bench.model(case, OURS)
    row, background = data.X_test[:1], data.X[:_BACKGROUND_ROWS]
    calls = {OURS: partial(shapley_values, model, row, background)}
    if SHAP in bench.contenders(case):
        decide = bench.model(case, SCIKIT_LEARN).decision_function
        explainer = library(SHAP).KernelExplainer(decide, background)
        calls[SHAP] = partial(explainer.shap_values, row, silent=True)
    runs = in_turns(calls)
    exact = runs[OURS].value
    total = model.decision_function(row)[0] - model.decision_function(background).mean()
    figures = {OURS: {"sum_error": abs(exact.sum() - total)}}
    if SHAP in runs:
        figures[SHAP] = {"off_by": np.linalg.norm(runs[SHAP].value - exact) / np.linalg.norm(exact)}
    return gathered(runs, figures)


def _same_model(bench: Bench, case: Case) -> dict[str, Any]:
    """scikit-learn is given our model, converted."""
    model = bench.model(case, OURS)
    return {who: model if who == OURS else to_sklearn(model) for who in bench.contenders(case)}


def _values(model: Any) -> Any:
    return getattr(model, "decision_function", model.predict)


def _on_batch(methods: Methods, X: Any) -> dict[str, Timed]:
    for method in methods.values():
        method(X[:20])  # The very first call prepares the model.
    return in_turns({who: partial(method, X) for who, method in methods.items()})


def _row_by_row(methods: Methods, X: Any) -> dict[str, Timed]:
    """Give each call the next row. The value that is kept is the first row's."""
    rows = [X[[row]] for row in range(min(X.shape[0], _SINGLE_ROWS))]

    def calls(method: Callable[[Any], Any]) -> Callable[[], Any]:
        method(rows[0])  # The very first call prepares the model.
        coming = cycle(rows)
        return lambda: method(next(coming))

    return in_turns({who: calls(method) for who, method in methods.items()})
