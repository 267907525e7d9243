"""Find the machines inside pipelines, searches and other meta-estimators, and replace them."""

from collections.abc import Callable
from copy import copy, deepcopy
from numbers import Number
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from svm_estimators._base.machine import Machine

# Given an object, and whether its answers go straight to the user, return its replacement or None.
Replace = Callable[[Any, bool], Any]


def replaced(model: Any, replace: Replace, is_outermost: bool = True) -> Any:
    """Return a copy of a model with its machines replaced. A search gives way to its best model."""
    if isinstance(model, str | Number):  # A vocabulary holds a great many.
        return model
    from sklearn.pipeline import Pipeline

    if "best_estimator_" in getattr(model, "__dict__", {}):
        best = replaced(model.best_estimator_, replace, is_outermost)
        if "feature_names_in_" in vars(model):  # Our searches check the names themselves.
            copy_features(model, best[0] if isinstance(best, Pipeline) else best)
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
    if isinstance(model, Pipeline):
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
    from sklearn.pipeline import Pipeline

    parts = []

    def note(value: Any, _: bool) -> Any:
        if isinstance(value, Pipeline | Machine):
            parts.append(value)
        return value if isinstance(value, Machine | np.ndarray) else None  # Those are not copied.

    replaced(model, note)
    return parts


def steps_of(model: Any) -> list[Any]:
    """Return the estimators that a row goes through, with pipelines and searches opened."""
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if not hasattr(model, "steps"):
        return [] if model is None or isinstance(model, str) else [model]  # "passthrough"
    return [step for _, part in model.steps for step in steps_of(part)]


def step_at(model: Any, end: Literal[0, -1]) -> Any:
    """Return the first or the last estimator, through pipelines and searches."""
    return steps_of(model)[end]


def is_fitted(machine: Any) -> bool:
    """Tell a fitted machine from the template that a meta-estimator keeps beside it."""
    return "intercept_" in vars(machine)


def copy_features(source: Any, target: Any) -> None:
    """Give the target the number and the names of the source's features, where it has them."""
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(source, name):
            vars(target)[name] = copy(getattr(source, name))


def copy_reports(source: Any, target: Any) -> None:
    """Give a converted machine what the original says of its features and of its fit."""
    copy_features(source, target)
    for name in ("class_weight_", "n_iter_", "fit_status_"):
        if hasattr(source, name):
            setattr(target, name, copy(getattr(source, name)))
