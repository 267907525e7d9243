"""The base of every estimator, and the rule that a fit takes effect whole or not at all."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from svm_models.files import Rule
from svm_solvers import StopReason

from svm_estimators._base.migration import upgraded
from svm_estimators._base.parameters import check_parameters
from svm_estimators._base.reporting import EXPLANATIONS, warn

Fit = TypeVar("Fit", bound=Callable[..., Any])


class Estimator(BaseEstimator):
    """It is no dataclass, since Dask would copy and hash one without its fitted attributes."""

    _rules: ClassVar[Mapping[str, Rule]] = {}  # where it departs from the common rules

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store each argument of `__init__`, unchanged, under its own name."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    def _check_parameters(self) -> None:
        check_parameters(self, self._rules)

    def _record_stop(self, reason: StopReason, detail: str) -> None:
        """Set `stop_reason_`, and warn unless it is convergence."""
        self.stop_reason_ = reason.value
        if reason != StopReason.CONVERGED:
            warn(f"{EXPLANATIONS[reason]} {detail}", ConvergenceWarning)

    def __dir__(self) -> list[str]:
        """Leave out the importances, or a notebook would compute them to show the estimator."""
        names = object.__dir__(self)
        return [name for name in names if name != "feature_importances_" and hasattr(self, name)]

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._load(upgraded(type(self), state))

    def _load(self, state: dict[str, Any]) -> None:
        """Take these parameters and attributes, as a pickle or a model file holds them."""
        self.__dict__ = state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = vars(self).get("kernel") == "precomputed"
        tags.input_tags.pairwise, tags.input_tags.sparse = is_precomputed, not is_precomputed
        return tags


class ManyTargetsMixin:
    """Says that y may have a column for each of many targets. It precedes scikit-learn's mixins."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.multi_output = True
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = True
        return tags


def all_or_nothing(fit: Fit) -> Fit:
    """Run a fitting method on a shallow copy, whose attributes are adopted in one step.

    So the method must replace fitted arrays, and never write into them. After an error or Ctrl-C
    the estimator is as it was.
    """

    @wraps(fit)
    def fit_a_copy(self: Estimator, /, *args: Any, **kwargs: Any) -> Estimator:
        draft = copy(self)
        fit(draft, *args, **kwargs)
        self.__dict__ = draft.__dict__
        return self

    return cast(Fit, fit_a_copy)
