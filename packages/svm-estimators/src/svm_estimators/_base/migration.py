"""The one place where an estimator that an earlier release pickled becomes today's."""

from typing import Any

from svm_solvers.linear import LinearSolution

from svm_estimators._base.parameters import keyword_defaults


def upgraded(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """Return a pickle's state as today's estimator of this class would have it."""
    # A parameter that was added since has its default. All of those are keyword-only.
    state = keyword_defaults(kind) | state

    state.pop("_is_outdated", None)
    state.pop("offset_", None)  # It follows from `intercept_`.
    if kind.__module__ == "svm_estimators.imported" and state.get("stop_reason_") == "imported":
        state.setdefault("zero_based_", False)
    if "_warm_solutions" in state:  # They were objects of the solver's class.
        shape, solutions = state["_warm_solutions"]
        plain = [each if isinstance(each, dict) else plain_solution(each) for each in solutions]
        state["_warm_solutions"] = shape, plain
    return state


def plain_solution(solution: LinearSolution) -> dict[str, Any]:
    """Return a linear solver's solution as plain data, so that a pickle names no solver."""
    return vars(solution) | {"stop_reason": solution.stop_reason.value}
