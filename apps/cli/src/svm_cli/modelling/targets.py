"""The scale on which a regression is learnt, and the bounds on its predictions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats

from svm_cli.options import TrainingOptions

_SKEWED = 1.0
_MOST_GROWTH = 10.0  # An exponential would turn one odd row into any price at all.


@dataclass(frozen=True)
class TargetScale:
    """The machine learns the target, or its logarithm. Predictions lie from `low` to `high`."""

    is_log: bool = False
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, y: Floats, is_log: bool, options: TrainingOptions) -> "TargetScale":
        """A target that is never negative stays so, unless a named kernel is left as it is."""
        if is_log:
            return cls(is_log=True, high=_MOST_GROWTH * float(y.max()))
        if not options.is_regression or options.names_kernel or y.min() < 0:
            return cls()
        return cls(low=0.0 if options.log_target is False else float(y.min()))

    def learnt(self, y: NDArray[Any]) -> NDArray[Any]:
        """Return targets as the machine learns them."""
        return np.log(y) if self.is_log else y

    def restored(self, values: Floats) -> Floats:
        """Return the machine's values as predictions."""
        with np.errstate(over="ignore"):
            low = -np.inf if self.low is None else self.low  # NumPy 2.0 needs one bound.
            return np.clip(np.exp(values) if self.is_log else values, low, self.high)


def with_log_target_settled(options: TrainingOptions, y: Floats) -> TrainingOptions:
    """Leave the logarithm to the search only if the target is positive and skewed."""
    if options.log_target and y.min() <= 0:
        raise ValueError(f"--log-target needs positive labels, and the least is {y.min():g}.")
    if options.log_target is not None:
        return options
    is_open = options.is_regression and not options.names_kernel and y.min() > 0
    is_open = is_open and np.mean(((y - y.mean()) / y.std()) ** 3) > _SKEWED
    return options if is_open else replace(options, log_target=False)
