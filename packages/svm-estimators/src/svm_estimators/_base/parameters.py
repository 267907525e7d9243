"""What each parameter may be. Parameters of the same name mean the same on every estimator."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np
from svm_kernels.kernel import KERNELS, KernelName
from svm_models.files import (
    BOOLEAN,
    FINITE,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    Rule,
    instance_of,
    number,
    one_of,
)

KernelOption = KernelName | Literal["precomputed"] | Callable[[Any, Any], Any]
GammaOption = float | Literal["scale", "auto"]
ClassWeight = dict[Any, float] | Literal["balanced"] | None
SchemeName = Literal["ovo", "ovr"]


def is_given(kernel: object) -> bool:
    """Whether the user supplies the kernel's values, by a function or as a matrix."""
    return bool(callable(kernel) or kernel == "precomputed")


class InvalidParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. Like scikit-learn's, it is both kinds of error."""


def integer_from(lowest: int) -> Rule:
    """Allow integers from `lowest` up."""
    description = f"an int in the range [{lowest}, inf)"
    return number(description, lambda value: value >= lowest and isinstance(value, Integral))


CALLABLE = Rule("a callable", callable)
_RULES = {
    "C": number("a float in the range (0.0, inf]", lambda value: value > 0),
    "break_ties": BOOLEAN,
    "cache_size": POSITIVE,
    "class_weight": one_of("balanced") | instance_of("a dict", dict) | NONE,
    "coef0": FINITE,
    "decision_function_shape": one_of(*get_args(SchemeName)),
    "degree": integer_from(0),
    "dual": BOOLEAN | one_of("auto"),
    "epsilon": NOT_NEGATIVE,
    "fit_intercept": BOOLEAN,
    "gamma": one_of("auto", "scale") | NOT_NEGATIVE,
    "intercept_scaling": POSITIVE,
    "kernel": one_of(*sorted([*KERNELS, "precomputed"])) | CALLABLE,
    "max_iter": integer_from(-1),
    "max_time": number("a positive number of seconds", lambda value: value > 0) | NONE,
    "multi_class": one_of(*get_args(SchemeName)),
    "n_jobs": number("a non-zero int", lambda n: isinstance(n, Integral) and n != 0) | NONE,
    "nu": number("a float in the range (0.0, 1.0]", lambda value: 0 < value <= 1),
    "penalize_intercept": BOOLEAN,
    # scikit-learn's default is "deprecated", which reaches us in copied parameters and means False.
    "probability": Rule("a bool", (BOOLEAN | one_of("deprecated")).allows),
    "random_state": integer_from(0) | instance_of("a RandomState", np.random.RandomState) | NONE,
    "shrinking": BOOLEAN,
    "tol": POSITIVE,
    "verbose": integer_from(0) | BOOLEAN,
    "warm_start": BOOLEAN,
}


def check_value(owner: str, name: str, value: Any, rule: Rule) -> None:
    """Raise `InvalidParameterError` unless the rule allows the value."""
    if not rule.allows(value):
        raise InvalidParameterError(
            f"The {name!r} parameter of {owner} must be {rule.description}. Got {value!r} instead."
        )


def check_parameters(estimator: Any, own_rules: Mapping[str, Rule]) -> None:
    """Check an estimator's parameters. Those that a user's subclass adds are left alone."""
    kind: type = type(estimator)
    defaults = keyword_defaults(kind)
    for name, value in vars(estimator).items():
        is_default = name in defaults and value is defaults[name]
        if not is_default and (rule := own_rules.get(name) or _RULES.get(name)):
            check_value(kind.__name__, name, value, rule)


@lru_cache(maxsize=64)
def keyword_defaults(kind: type) -> dict[str, Any]:
    """Return the defaults of the keyword-only parameters that this package gives a class."""
    defaults: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("svm_estimators."):
            defaults |= getattr(vars(base).get("__init__"), "__kwdefaults__", None) or {}
    return defaults


def seed_from(random_state: int | np.random.RandomState | None) -> int:
    """Return a fit's seed. None means 0: a fit never touches NumPy's global random state."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(random_state or 0)
