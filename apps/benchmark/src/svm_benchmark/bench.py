"""A case, and the bench on which cases run, which keeps data and models for those that follow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from svm_benchmark import data
from svm_benchmark.contenders import OURS, PEERS, new_model
from svm_benchmark.data import Data
from svm_benchmark.results import Measurement
from svm_benchmark.timing import QUICK_SECONDS, Timed, timed, timed_once

# Wide Margin needs more than one working set to load the code of a large fit.
_OUR_WARM_UP_ROWS, _PEER_WARM_UP_ROWS = 2500, 400
_OUR_SLOW_SECONDS = 20.0


@dataclass(frozen=True)
class Case:
    """An estimator with its settings, a data set's name, and what to measure against whom."""

    name: str
    measure: Callable[["Bench", "Case"], dict[str, Measurement]]
    data: str
    estimator: str
    settings: dict[str, Any]
    peers: tuple[str, ...] = PEERS

    @property
    def description(self) -> str:
        settings = (
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.settings.items()
        )
        return f"{self.estimator}({', '.join(settings)}) on {self.data}"

    def having(self, **settings: Any) -> "Case":
        return replace(self, settings=self.settings | settings)

    def model(self, contender: str) -> Any:
        return new_model(contender, self.estimator, self.settings)


class Bench:
    """The conditions of a run, and its fitted models, each of which is made and timed once."""

    def __init__(
        self, folder: Path | None, peers: list[str], max_rows: int | None, gflops: float
    ) -> None:
        self.gflops = gflops
        self._folder, self._peers, self._max_rows = folder, peers, max_rows
        self._data: dict[str, Data] = {}
        self._fits: dict[tuple[str, str], Timed] = {}
        self._predictions: dict[tuple[str, str], Timed] = {}

    def contenders(self, case: Case) -> list[str]:
        return [OURS, *(peer for peer in case.peers if peer in self._peers)]

    def data(self, case: Case) -> Data:
        if case.data not in self._data:
            loaded = data.load(case.data, self._folder).sample(self._max_rows)
            self._data[case.data] = replace(loaded, X_test=loaded.X_test[: self._max_rows])
        return self._data[case.data]

    def warm_up_rows(self, case: Case, contender: str) -> tuple[Any, Any]:
        few = self.data(case).sample(_OUR_WARM_UP_ROWS if contender == OURS else _PEER_WARM_UP_ROWS)
        return few.X, few.y

    def time_fit(self, case: Case, contender: str, model: Any) -> Timed:
        """Warm the process up on a few rows, and then time the model's public `fit`."""
        (few_X, few_y), rows = self.warm_up_rows(case, contender), self.data(case)
        timed_once(lambda: model.fit(few_X, few_y))
        once_from = _OUR_SLOW_SECONDS if contender == OURS else QUICK_SECONDS
        return timed(lambda: model.fit(rows.X, rows.y), once_from=once_from)

    def fit(self, case: Case, contender: str) -> Timed:
        key = case.description, contender
        if key not in self._fits:
            self._fits[key] = self.time_fit(case, contender, case.model(contender))
        return self._fits[key]

    def prediction(self, case: Case, contender: str) -> Timed:
        """Predict the test rows, once."""
        key = case.description, contender
        if key not in self._predictions:
            model, rows = self.fit(case, contender).value, self.data(case).X_test
            model.predict(rows[:20])
            self._predictions[key] = timed_once(lambda: model.predict(rows))
        return self._predictions[key]

    def time_prediction(self, case: Case, contender: str) -> Timed:
        """A slow peer keeps the time of the prediction that its fit was compared by."""
        once = self.prediction(case, contender)
        if contender != OURS and once.seconds >= QUICK_SECONDS:
            return once
        model, rows = self.fit(case, contender).value, self.data(case).X_test
        return timed(lambda: model.predict(rows))
