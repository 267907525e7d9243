"""What C buys: the same points at several prices for falling short of the margin."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from svm_solvers import kkt_audit, objectives
from svm_solvers.textbook import Hyperplane, extreme_multipliers

from svm_worked_example.notation import exact, hyperplane, number, paragraph, rows, table, vector
from svm_worked_example.problem import ToyProblem

_ROUNDING = 1e-7


def costs(problem: ToyProblem, rivals: dict[str, Hyperplane]) -> Iterator[str]:
    """Solve at each C. Where some point has slack, also price the `rivals` and any hard margin."""
    yield paragraph(
        "Let a point fall short of the margin by its slack ξ = max(0, 1 - y·f), and minimise "
        "½‖w‖² + C Σξ. In the dual this only adds the bound α ≤ C."
    )
    X, y, Cs = problem.X, problem.y, [100.0, 1.0, 0.1]
    if any(guess.passed for guess in problem.guesses):
        Cs, rivals = [np.inf, *Cs], rivals | {"the hard margin": problem.optimum(np.inf)[0]}
    for C in Cs:
        plane, alpha = problem.optimum(C)
        shortfalls = objectives.slacks(X, y, plane.w, plane.b)
        short = np.flatnonzero(shortfalls > _ROUNDING)
        on_margin = np.flatnonzero(np.abs(plane.functional_margins(X, y) - 1) <= _ROUNDING)
        lines = [
            f"C = {number(C)}: {hyperplane(plane)}, width {number(plane.width)}",
            f"on the margin: {rows(on_margin) if len(on_margin) else 'none'}",
            f"multipliers at the bound C: {np.count_nonzero(alpha >= C * (1 - _ROUNDING))}",
            f"slack: {', '.join(f'ξ{i} = {exact(shortfalls[i])}' for i in short) or 'none'}",
        ]
        if len(short):
            price = partial(objectives.primal_objective, X, y, C=C)
            others = (f"{exact(price(p.w, p.b))} for {name}" for name, p in rivals.items())
            against = f", against {' and '.join(others)}" if rivals else ""
            lines.append(f"objective: {exact(price(plane.w, plane.b))}{against}")
        else:
            lines.append(f"objective: {exact(plane.norm**2 / 2)}")
        yield "\n  ".join(lines)


def uniqueness(problem: ToyProblem, C: float) -> Iterator[str]:
    X, y = problem.X, problem.y
    plane, alpha = problem.optimum(C)
    first, second = extreme_multipliers(X, y, alpha, plane.b, C)
    if np.abs(first - second).max() <= _ROUNDING * alpha.max():
        yield paragraph(f"At C = {number(C)} they are: α = {vector(alpha)}.")
        return
    yield paragraph(
        f"At C = {number(C)} they are not. Weight can move among the points on the margin without "
        "changing w, so two correct solvers may disagree on α. Compare decision values."
    )
    body = []
    for mixture in first, (first + second) / 2, second:
        rebuilt = Hyperplane.from_multipliers(X, y, mixture, plane.b)
        audit = kkt_audit(y, rebuilt.decision_function(X), mixture, C, tol=1e-6)
        body.append((vector(mixture), vector(rebuilt.w), "passes" if audit.passed else "fails"))
    yield table(["α", "w = Σαyx", "KKT audit"], body)
