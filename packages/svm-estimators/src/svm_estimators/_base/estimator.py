"""The base of every estimator."""

from collections.abc import Mapping
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from svm_estimators._base.parameters import Rule, check_parameters


class Estimator(BaseEstimator):
    """It is no dataclass, since Dask would copy and hash one without its fitted attributes."""

    _rules: ClassVar[Mapping[str, Rule]] = {}  # where it departs from the common rules

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store each argument of `__init__`, unchanged, under its own name."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def _check_parameters(self) -> None:
        check_parameters(self, self._rules)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = vars(self).get("kernel") == "precomputed"
        tags.input_tags.pairwise, tags.input_tags.sparse = is_precomputed, not is_precomputed
        return tags
