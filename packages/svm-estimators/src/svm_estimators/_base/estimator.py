"""The base of every estimator, and the rule that a fit takes effect whole or not at all."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from svm_solvers import StopReason

from svm_estimators._base.parameters import Rule, check_parameters
from svm_estimators._base.reporting import EXPLANATIONS, warn

Fit = TypeVar("Fit", bound=Callable[..., Any])


class Estimator(BaseEstimator):
    """It is no dataclass, since Dask would copy and hash one without its fitted attributes."""

    _rules: ClassVar[Mapping[str, Rule]] = {}  # where it departs from the common rules
    _read_by_predict: ClassVar[tuple[str, ...]] = ()  # parameters that the fitted state relies on

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store each argument of `__init__`, unchanged, under its own name."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def _check_parameters(self) -> None:
        check_parameters(self, self._rules)

    def _record_stop(self, reason: StopReason, detail: str) -> None:
        """Set `stop_reason_`, and warn unless it is convergence."""
        self.stop_reason_ = reason.value
        if reason != StopReason.CONVERGED:
            warn(f"{EXPLANATIONS[reason]} {detail}", ConvergenceWarning)

    def __setattr__(self, name: str, value: Any) -> None:
        is_relied_on = name in self._read_by_predict and "stop_reason_" in self.__dict__
        if is_relied_on and not np.array_equal(value, getattr(self, name)):
            self._is_outdated = True
        super().__setattr__(name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = vars(self).get("kernel") == "precomputed"
        tags.input_tags.pairwise, tags.input_tags.sparse = is_precomputed, not is_precomputed
        return tags


def all_or_nothing(fit: Fit) -> Fit:
    """Run a fitting method on a shallow copy, whose attributes are adopted in one step.

    So the method must replace fitted arrays, and never write into them. After an error or Ctrl-C
    the estimator is the old model; or unfitted, if a parameter such as `kernel` has changed since.
    """

    @wraps(fit)
    def fit_a_copy(self: Estimator, /, *args: Any, **kwargs: Any) -> Estimator:
        draft = object.__new__(type(self))
        draft.__dict__.update(self.__dict__)
        if draft.__dict__.pop("_is_outdated", False):
            self.__dict__ = {k: v for k, v in draft.__dict__.items() if not k.endswith("_")}
        fit(draft, *args, **kwargs)
        self.__dict__ = draft.__dict__
        return self

    return cast(Fit, fit_a_copy)
