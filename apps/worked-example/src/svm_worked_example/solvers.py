"""The same answer without guessing: SMO step by step, and the other solvers."""

import math
from collections.abc import Iterator

from svm_solvers.textbook import Hyperplane, projected_gradient, subgradient_descent, textbook_smo

from svm_worked_example.notation import hyperplane, number, paragraph, rows, table, vector
from svm_worked_example.problem import ToyProblem

_TOLERANCES = (1e-1, 1e-3, 1e-6, 1e-12)
_STEPS_SHOWN, _MOST_STEPS = 8, 20_000
_TIE = "on the boundary"


def smo(problem: ToyProblem, C: float) -> Iterator[str]:
    yield paragraph(
        f"Start from α = 0, with C = {number(C)}. Each point's score y - w·x is the b that would "
        "put it on the margin. Take the highest score whose yα can rise and the lowest whose yα "
        "can fall (the first index on ties), and move both by gap / curvature, or until one meets "
        "the box 0 ≤ α ≤ C. The curvature is the squared distance between the two points."
    )
    K = problem.X @ problem.X.T
    runs = {tol: textbook_smo(K, problem.y, C, tol, _MOST_STEPS) for tol in _TOLERANCES}
    longest = runs[min(_TOLERANCES)]
    body = []
    for count, step in enumerate(longest.steps[:_STEPS_SHOWN], 1):
        figures = map(number, (step.gap, step.curvature, step.length))
        moved = (f"α{i} = {number(a)}" for i, a in zip(step.pair, step.multipliers, strict=True))
        body.append((count, step.pair, *figures, *moved, number(step.objective)))
    yield table(["step", "pair", "gap", "curvature", "length", "first", "second", "dual"], body)
    clipped = [count for count, step in enumerate(longest.steps, 1) if step.clipped]
    if clipped:
        yield (
            f"Step {clipped[0]} is the first that the box cuts short, and leaves\n"
            f"  α = ({', '.join(map(number, longest.alpha_after(clipped[0])))})"
        )
    counts = [
        (f"{tol:g}", f"{'over ' * (not run.converged)}{run.n_steps}", run.b, vector(run.alpha))
        for tol, run in runs.items()
    ]
    yield table(["gap under", "steps", "b", "α"], counts)
    yield paragraph(
        "A full step leaves its two points with equal scores. Rounding can break such a tie, so "
        "after a while exact fractions may take another path to the same optimum."
    )


def other_solvers(problem: ToyProblem, C: float) -> Iterator[str]:
    X, y = problem.X, problem.y
    ascent = projected_gradient(X @ X.T, y, C, 1e-6, _MOST_STEPS)
    name = f"projected gradient, {ascent.n_steps:,} steps{' (unfinished)' * (not ascent.converged)}"
    planes = [
        ("the production solver", C, problem.optimum(C)[0]),
        (name, C, Hyperplane.from_multipliers(X, y, ascent.alpha, ascent.b)),
    ]
    # Subgradient descent needs a finite C. Any above the largest α gives the hard margin.
    finite = C if math.isfinite(C) else max(1.0, float(math.ceil(2 * ascent.alpha.max())))
    descent = subgradient_descent(X, y, finite, _MOST_STEPS, rate=min(0.5, finite))
    planes.append((f"subgradient descent, {_MOST_STEPS:,} steps", finite, descent))
    yield table(["solver", "C", "w", "b"], [(n, c, vector(p.w), p.b) for n, c, p in planes])
    yield "Subgradient descent has no test for stopping, and only ever gets near."


def leave_one_out(problem: ToyProblem, C: float) -> Iterator[str]:
    X, y = problem.X, problem.y
    if min((y < 0).sum(), (y > 0).sum()) < 2:
        yield "This needs two points of each class: leaving out an only one leaves one class."
        return
    support = problem.optimum(C)[1].nonzero()[0].tolist()
    body, outcomes = [], []
    for row in support:
        plane = problem.without(row).optimum(C)[0]
        value = plane.decision_function(X)[row]
        outcomes.append(_TIE if abs(value) < 1e-8 else "right" if y[row] * value > 0 else "missed")
        body.append((row, hyperplane(plane), value, outcomes[-1]))
    yield table(["without", f"solution at C = {number(C)}", "its f", "it is"], body)
    missed, ties, n = outcomes.count("missed"), outcomes.count(_TIE), len(y)
    caveat = f" ({missed + ties}/{n} if the boundary counts as a miss)" if ties else ""
    yield paragraph(
        f"The error is {missed}/{n}{caveat}. Leaving out any point but {rows(support)} changes "
        f"nothing, so the share of support vectors is a bound on it: {len(support)}/{n}."
    )
