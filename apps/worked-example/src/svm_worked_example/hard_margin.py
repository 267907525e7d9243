"""The widest margin by hand: guess the support vectors, then check the answer every way."""

from collections.abc import Iterator, Sequence

import numpy as np
from svm_solvers import objectives
from svm_solvers.textbook import Guess

from svm_worked_example.notation import exact, hyperplane, number, paragraph, rows, table, vector
from svm_worked_example.problem import ToyProblem

_MOST_LISTED = 12


def points(problem: ToyProblem) -> Iterator[str]:
    body = [(i, vector(x), f"{problem.y[i]:+d}") for i, x in enumerate(problem.X)]
    yield table(["point", "x", "y"], body)
    if problem.remarks:
        yield paragraph(" ".join(problem.remarks))
    yield paragraph(
        "We want the f(x) = w·x + b with the smallest ‖w‖ that gives every point a functional "
        "margin y·f of at least 1. The points with y·f = 1 that hold it up are the support vectors."
    )


def one_guess(guess: Guess) -> Iterator[str]:
    yield paragraph(
        f"Put the points {rows(guess.active)} on the margin, and give the others α = 0. With "
        "w = Σαyx, the equations y·f = 1 and Σαy = 0 give:"
    )
    yield (
        f"  {hyperplane(guess.plane)}\n  α = {vector(guess.alpha)}\n  y·f = {vector(guess.margins)}"
    )
    broken = {"α ≥ 0": guess.negative, "y·f ≥ 1": guess.too_close}
    body = [(name, "by construction") for name in ("w = Σαyx", "Σαy = 0", "α(y·f - 1) = 0")]
    body += [(name, f"no, at {rows(at)}" if len(at) else "yes") for name, at in broken.items()]
    yield table(["KKT condition", "holds"], body)
    if guess.passed:
        yield "All the conditions hold, so no margin is wider."
    else:
        refuting = np.union1d(guess.negative, guess.too_close)
        yield f"The guess is refuted by point{'s' * (len(refuting) > 1)} {rows(refuting)[1:-1]}."


def checks(problem: ToyProblem, guess: Guess) -> Iterator[str]:
    X, y, plane, alpha = problem.X, problem.y, guess.plane, guess.alpha
    values, geometric = plane.decision_function(X), plane.geometric_margins(X, y)
    body = zip(range(len(y)), alpha, values, guess.margins, geometric, strict=True)
    yield table(["point", "α", "f", "y·f", "y·f / ‖w‖"], body)

    tail, head = (max(i for i in guess.active if y[i] == side) for side in (-1, 1))
    squared = exact(plane.norm**2)
    lines = [
        f"width = 2 / ‖w‖ = 2 / √{f'({squared})' if '/' in squared else squared}"
        f" = {number(plane.width)}",
        f"(x{head} - x{tail})·w / ‖w‖ = {number(plane.projection(X[head], X[tail]))},"
        " the same: positive point minus negative point",
        f"(x{tail} - x{head})·w / ‖w‖ = {number(plane.projection(X[tail], X[head]))},"
        " the wrong way round",
        f"‖w‖² = {squared} and Σα = {exact(alpha.sum())}",
        f"primal ½‖w‖² = {exact(plane.norm**2 / 2)}"
        f" and dual Σα - ½‖Σαyx‖² = {exact(objectives.dual_objective(X, y, alpha))}",
        *(f"from point {i}: b = y - w·x = {exact(y[i] - plane.w @ X[i])}" for i in guess.active),
    ]
    yield "\n".join(f"  {line}" for line in lines)


def enumeration(guesses: Sequence[Guess]) -> Iterator[str]:
    yield paragraph(
        "In d dimensions, d + 1 support vectors are always enough. Try every set up to that size "
        "that has both classes and fixes its multipliers (three points on a line do not)."
    )
    body = []
    for size in sorted({len(guess.active) for guess in guesses}):
        tried = [guess for guess in guesses if len(guess.active) == size]
        faults = [(g.negative.size > 0, g.too_close.size > 0, g.passed) for g in tried]
        body.append((size, len(tried), *np.sum(faults, axis=0)))
    yield table(["size", "sets", "some α < 0", "some y·f < 1", "pass"], body)
    passing = [rows(guess.active) for guess in guesses if guess.passed]
    if not passing:
        yield "No set passes, so no hyperplane separates the classes: there is no hard margin."
    elif len(passing) == 1:
        yield f"Only {passing[0]} passes."
    else:
        listed = ", ".join(passing[:_MOST_LISTED]) + ", …" * (len(passing) > _MOST_LISTED)
        yield paragraph(f"{len(passing)} sets pass, all with the same hyperplane: {listed}.")
