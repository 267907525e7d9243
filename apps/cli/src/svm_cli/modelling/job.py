"""What a search or a fit is given: rows, options, and the time that `--max-time` leaves."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray
from svm_kernels.arrays import Indices
from svm_selection import Splitter

from svm_cli.messages import log
from svm_cli.options import TrainingOptions
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.features import Features


@dataclass(frozen=True)
class Job:
    """Some rows, and how to train on them. `job[rows]` is the same job on fewer rows."""

    features: Features
    splitter: Splitter
    options: TrainingOptions

    @classmethod
    def of(cls, dataset: Dataset, options: TrainingOptions) -> "Job":
        sizes = tuple(len(each.categories) for each in dataset.schema.columns if each.categories)
        has_text = bool(dataset.features.word_counts)
        options = replace(options, has_text=has_text, category_sizes=sizes)
        return cls(dataset.features, dataset.splitter(options.seed), options)

    @property
    def y(self) -> NDArray[Any]:
        return self.splitter.y

    def __getitem__(self, rows: Indices) -> "Job":
        return Job(self.features[rows], self.splitter[rows], self.options)

    def sample(self, size: int) -> "Job":
        return self if len(self.y) <= size else self[self.splitter.sample(size)]


@dataclass(frozen=True)
class Budget:
    """`deadline` is a value of `time.monotonic()`."""

    deadline: float = math.inf

    @property
    def seconds(self) -> float:
        """The time that is left; 0 when it has run out."""
        return max(0.0, self.deadline - time.monotonic())

    @property
    def max_time(self) -> float | None:
        """The time that is left, as the library's `max_time` takes it."""
        return None if self.deadline == math.inf else max(self.seconds, 1e-3)

    def share(self, share: float) -> "Budget":
        """Return the budget for a step that may use this share of what is left."""
        return Budget(time.monotonic() + share * self.seconds)


def mention_skipped(what: str) -> None:
    """Tell the user what there was no time for."""
    log.warning(f"To keep to --max-time, {what}.")
