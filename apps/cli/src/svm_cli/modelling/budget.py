"""The time that `--max-time` leaves."""

import math
import time
from dataclasses import dataclass

from svm_cli.messages import log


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
