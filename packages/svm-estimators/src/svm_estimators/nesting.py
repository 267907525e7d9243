"""Find the machines inside pipelines, searches and other meta-estimators, or replace them."""

from collections.abc import Callable
from copy import copy, deepcopy
from numbers import Number
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from svm_estimators._base.machine import Machine

# Given an object, and whether its answers go straight to the user, return its replacement or None.
Replace = Callable[[Any, bool], Any]
_FOR_THEIRS = "from_sklearn converts those of sklearn.svm."


def replaced(model: Any, replace: Replace, is_outermost: bool = True) -> Any:
    """Return a copy of a model with its machines replaced. A search gives way to its best model."""
    if isinstance(model, str | Number):  # A vocabulary holds a great many.
        return model
    if "best_estimator_" in getattr(model, "__dict__", {}):
        best = replaced(model.best_estimator_, replace, is_outermost)
        if "feature_names_in_" in vars(model):  # Our searches check the names themselves.
            copy_features(model, best[0] if is_pipeline(best) else best)
        return best
    if (replacement := replace(model, is_outermost)) is not None:
        return replacement

    def inner(value: Any) -> Any:
        return replaced(value, replace, is_outermost=False)

    if type(model) in (list, tuple):
        return type(model)(map(inner, model))
    if isinstance(model, dict):
        mapping = copy(model)
        mapping.update({key: inner(value) for key, value in model.items()})
        return mapping
    is_sklearns = type(model).__module__.startswith("sklearn.") and hasattr(model, "__dict__")
    if not (is_sklearns or isinstance(model, BaseEstimator)):
        return deepcopy(model)
    holder, fields = copy(model), dict(vars(model))
    if is_pipeline(model):
        *first, (name, last) = fields.pop("steps")
        holder.steps = [*inner(first), (name, replaced(last, replace, is_outermost))]
    vars(holder).update(inner(fields))
    return holder


def converted(model: Any, replace: Replace) -> Any:
    """Return `replaced` of a fitted model, which must hold a machine."""
    check_is_fitted(model)
    found = []

    def replace_and_count(value: Any, is_outermost: bool) -> Any:
        if (replacement := replace(value, is_outermost)) is not None:
            found.append(replacement)
        return replacement

    result = replaced(model, replace_and_count)
    if not found:
        raise TypeError(
            f"This {type(model).__name__} is no support vector machine, and holds none."
        )
    return result


def parts_of(model: Any) -> list[Any]:
    """Return the fitted pipelines and machines in a model, each before those inside it."""
    parts = []

    def note(value: Any, _: bool) -> Any:
        if isinstance(value, Machine) or is_pipeline(value):
            parts.append(value)
        return value if isinstance(value, Machine | np.ndarray) else None  # Those are not copied.

    replaced(model, note)
    return parts


def steps_of(model: Any) -> list[Any]:
    """Return the estimators that a row goes through, with pipelines and searches opened."""
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if not is_pipeline(model):
        return [] if model is None or isinstance(model, str) else [model]  # "passthrough"
    return [step for _, part in model.steps for step in steps_of(part)]


def opened(model: Any, advice: str = _FOR_THEIRS) -> tuple[list[Any], Machine]:
    """Return the transformers that a row goes through, and the machine that it reaches."""
    *transformers, machine = steps_of(model) or [model]
    if not isinstance(machine, Machine):
        check_is_fitted(machine)
        name = f"{type(machine).__module__}.{type(machine).__name__}"
        raise TypeError(f"The model must end in a machine of Wide Margin, not in {name}. {advice}")
    return transformers, machine


def is_pipeline(model: Any) -> bool:
    """Recognise one without importing its module."""
    return hasattr(type(model), "named_steps")


def is_fitted(machine: Any) -> bool:
    """Tell a fitted machine from the template that a meta-estimator keeps beside it."""
    return "intercept_" in vars(machine)


def copy_features(source: Any, target: Any) -> None:
    """Give the target the number and the names of the source's features, where it has them."""
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(source, name):
            vars(target)[name] = copy(getattr(source, name))
