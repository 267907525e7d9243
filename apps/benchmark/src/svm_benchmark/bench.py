"""A case, and the bench on which cases run, which keeps data and models for those that follow."""

import sys
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from svm_benchmark.contenders import OURS, PEERS, RELEASE, fitted, new_model
from svm_benchmark.data import Data, load
from svm_benchmark.processes import Process
from svm_benchmark.results import Measurements
from svm_benchmark.timing import Call, Timed, in_turns, timed_once

# Wide Margin needs more than one working set to load the code of a large fit.
_OUR_WARM_UP_ROWS, _PEER_WARM_UP_ROWS = 2500, 400

Measure = Callable[["Bench", "Case"], Measurements]


@dataclass(frozen=True)
class Case:
    """An estimator with its settings, a data set's name, and what to measure against whom."""

    name: str
    measure: Measure
    data: str
    estimator: str
    settings: dict[str, Any]
    rivals: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        settings = (
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.settings.items()
        )
        return f"{self.estimator}({', '.join(settings)}) on {self.data}"

    @property
    def has_labels(self) -> bool:
        return not self.estimator.endswith("SVR")

    def having(self, **settings: Any) -> "Case":
        return replace(self, settings=self.settings | settings)

    def model(self, contender: str) -> Any:
        return new_model(contender, self.estimator, self.settings)

    def fit_call(self, contender: str, rows: Data) -> Call:
        """Return a call that fits a new model, and that another process can make too."""
        return partial(fitted, contender, self.estimator, self.settings, rows.X, rows.y)


@dataclass
class Bench:
    """The conditions of a run, and the data and the fitted models of its cases so far."""

    folder: Path | None
    absent: Collection[str]
    max_rows: int | None
    gflops: float
    release: Process | None
    _data: dict[str, Data] = field(default_factory=dict)
    _models: dict[tuple[str, str], Any] = field(default_factory=dict)

    def contenders(self, case: Case) -> list[str]:
        return [OURS, *(rival for rival in case.rivals if rival not in self.absent)]

    def data(self, case: Case) -> Data:
        if case.data not in self._data:
            self._data[case.data] = load(case.data, self.folder, self.max_rows)
        return self._data[case.data]

    def warm_up_call(self, case: Case, contender: str) -> Call:
        n_rows = _PEER_WARM_UP_ROWS if contender in PEERS else _OUR_WARM_UP_ROWS
        return partial(timed_once, case.fit_call(contender, self.data(case).sample(n_rows)))

    def time_fits(self, case: Case) -> dict[str, Timed]:
        """Warm each contender up on a few rows, and then time their public `fit`."""
        calls = {who: case.fit_call(who, self.data(case)) for who in self.contenders(case)}
        for who in calls:
            self.run(who, self.warm_up_call(case, who))
        fits = in_turns(calls, run=self.run)
        self._models |= {(case.description, who): fit.value for who, fit in fits.items()}
        return fits

    def model(self, case: Case, contender: str) -> Any:
        """Return a fitted model, from an earlier case if one had the same settings."""
        key = case.description, contender
        if key not in self._models:
            self._models[key] = timed_once(case.fit_call(contender, self.data(case))).value
        return self._models[key]

    def run(self, contender: str, call: Call) -> Any:
        """Make a call in the contender's process."""
        return self.release.run(call) if self.release and contender == RELEASE else call()

    def new_process(self, contender: str, **environment: str) -> closing[Process]:
        python = self.release.python if self.release and contender == RELEASE else sys.executable
        return closing(Process(python, **environment))
