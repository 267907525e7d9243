"""Compare the contenders' answers, and put the figures beside their times."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import SCIKIT_LEARN, WRAPPERS
from svm_benchmark.results import Figures, Measurement, Measurements
from svm_benchmark.timing import Timed

ByContender = dict[str, Figures]

_REFERENCES = (SCIKIT_LEARN, WRAPPERS)


def values_of(runs: Mapping[str, Timed]) -> dict[str, Any]:
    return {who: run.value for who, run in runs.items()}


def gathered(runs: Mapping[str, Timed], *parts: ByContender) -> Measurements:
    """A contender with a `share` among its figures did that share of the work, and is scaled."""
    measurements = {}
    for who, run in runs.items():
        figures = {name: float(each) for part in parts for name, each in part.get(who, {}).items()}
        seconds = run.seconds / figures.get("share", 1)
        measurements[who] = Measurement(seconds, figures, list(run.warnings))
    return measurements


def compared(answers: Mapping[str, Any], *, are_labels: bool = False) -> ByContender:
    """Compare with scikit-learn's: the share of equal labels, or else the largest difference."""
    reference = next((answers[who] for who in _REFERENCES if who in answers), None)
    if reference is None:
        return {}
    others = {who: answer for who, answer in answers.items() if who not in _REFERENCES}
    if are_labels:
        return {who: {"agreement": np.mean(each == reference)} for who, each in others.items()}
    return {who: {"difference": np.abs(each - reference).max()} for who, each in others.items()}


def compared_predictions(bench: Bench, case: Case) -> ByContender:
    if not set(_REFERENCES) & set(bench.contenders(case)):
        return {}
    predictions = {who: bench.prediction(case, who).value for who in bench.contenders(case)}
    return compared(predictions, are_labels=not case.estimator.endswith("SVR"))
