"""Find the machines inside pipelines, searches and other meta-estimators, and replace them."""

from collections.abc import Callable
from copy import copy, deepcopy
from numbers import Number
from typing import Any, Literal

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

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


def step_at(model: Any, end: Literal[0, -1]) -> Any:
    """Return the first or the last estimator, through pipelines and searches."""
    if hasattr(model, "best_estimator_"):
        return step_at(model.best_estimator_, end)
    return step_at(model.steps[end][1], end) if hasattr(model, "steps") else model


def is_fitted(machine: Any) -> bool:
    """Tell a fitted machine from the template that a meta-estimator keeps beside it."""
    return "intercept_" in vars(machine)


def copy_features(source: Any, target: Any) -> None:
    """Give the target the number and the names of the source's features, where it has them."""
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(source, name):
            vars(target)[name] = copy(getattr(source, name))
