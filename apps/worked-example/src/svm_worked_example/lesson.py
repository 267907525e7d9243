"""The order of the sections, for the eight points and for a student's own."""

import math
from collections.abc import Iterable, Iterator, Sequence

from svm_datasets import worked_example
from svm_solvers.textbook import try_guess

from svm_worked_example import hard_margin, identities, soft_margin, solvers
from svm_worked_example.notation import rows, vector
from svm_worked_example.problem import ToyProblem

Section = tuple[str, Iterable[str]]

_SOFT = 1.0


def lesson(problem: ToyProblem | None, guess: Sequence[int] | None) -> str:
    """Return the numbered sections, for these points or else for the eight."""
    sections = _eight_points(guess) if problem is None else _own_points(problem, guess)
    blocks = []
    for count, (title, body) in enumerate(sections, 1):
        heading = f"{count}. {title}"
        blocks += [f"{heading}\n{'=' * len(heading)}", *body]
    return "\n\n".join(blocks)


def _eight_points(guess: Sequence[int] | None) -> Iterator[Section]:
    eight, nine = (ToyProblem(*worked_example(ninth_point)) for ninth_point in (False, True))
    yield from _solving(eight, guess or (3, 4))
    title = f"A ninth point, {vector(nine.X[-1])} in class {nine.y[-1]}: the soft margin"
    yield title, soft_margin.costs(nine, {"the old hyperplane": eight.optimum(math.inf)[0]})
    yield "Are the multipliers unique?", soft_margin.uniqueness(nine, _SOFT)
    yield "Small cases", identities.small_cases()
    yield "Kernels", identities.kernels([[1, 2], [3, -1]], [[1, 0], [2, 0]])
    yield "Losses", identities.loss_table()


def _own_points(problem: ToyProblem, guess: Sequence[int] | None) -> Iterator[Section]:
    pair = problem.closest_pair()
    yield from _solving(problem, guess or pair)
    yield "The soft margin", soft_margin.costs(problem, {})
    yield "Are the multipliers unique?", soft_margin.uniqueness(problem, _SOFT)
    yield "Kernels", identities.kernels(problem.X[list(pair)], problem.X)
    yield "Losses", identities.loss_table()


def _solving(problem: ToyProblem, active: Sequence[int]) -> Iterator[Section]:
    first = try_guess(problem.X, problem.y, active)
    right = next((guess for guess in (first, *problem.guesses) if guess.passed), None)
    yield "The points", hard_margin.points(problem)
    yield f"A first guess: {rows(first.active)}", hard_margin.one_guess(first)
    if right is not None:
        if right is not first:
            yield f"A better guess: {rows(right.active)}", hard_margin.one_guess(right)
        yield "Checks", hard_margin.checks(problem, right)
    C = _SOFT if right is None else math.inf
    yield "Every guess", hard_margin.enumeration(problem.guesses)
    yield "SMO, step by step", solvers.smo(problem, C)
    yield "Other solvers", solvers.other_solvers(problem, C)
    yield "Leave one out", solvers.leave_one_out(problem, C)
