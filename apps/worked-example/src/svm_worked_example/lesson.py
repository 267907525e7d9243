"""The order of the sections, for the eight points and for a student's own."""

import math
from collections.abc import Iterable, Iterator, Sequence

from svm_datasets import worked_example
from svm_solvers.textbook import all_guesses, try_guess

from svm_worked_example import hard_margin, identities, soft_margin, solvers
from svm_worked_example.notation import rows, vector
from svm_worked_example.problem import ToyProblem

Section = tuple[str, Iterable[str]]

_FINITE_COSTS = (100.0, 1.0, 0.1)
_SOFT = 1.0


def eight_points(guess: Sequence[int] | None) -> list[Section]:
    eight, nine = (ToyProblem(*worked_example(ninth_point)) for ninth_point in (False, True))
    rivals = {
        "the old hyperplane": eight.optimum(math.inf)[0],
        "the hard margin": nine.optimum(math.inf)[0],
    }
    return [
        *_solving(eight, guess or (3, 4))[0],
        (
            f"A ninth point, {vector(nine.X[-1])} in class {nine.y[-1]}: the soft margin",
            soft_margin.costs(nine, (math.inf, *_FINITE_COSTS), rivals),
        ),
        ("Are the multipliers unique?", soft_margin.uniqueness(nine, _SOFT)),
        ("Small cases", identities.small_cases()),
        ("Kernels", identities.kernels([[1, 2], [3, -1]], [[1, 0], [2, 0]])),
        ("Losses", identities.loss_table()),
    ]


def own_points(problem: ToyProblem, guess: Sequence[int] | None) -> list[Section]:
    pair = problem.closest_pair()
    sections, is_separable = _solving(problem, guess or pair)
    rivals = {"the hard margin": problem.optimum(math.inf)[0]} if is_separable else {}
    Cs = (math.inf, *_FINITE_COSTS) if is_separable else _FINITE_COSTS
    return [
        *sections,
        ("The soft margin", soft_margin.costs(problem, Cs, rivals)),
        ("Are the multipliers unique?", soft_margin.uniqueness(problem, _SOFT)),
        ("Kernels", identities.kernels(problem.X[list(pair)], problem.X)),
        ("Losses", identities.loss_table()),
    ]


def _solving(problem: ToyProblem, active: Sequence[int]) -> tuple[list[Section], bool]:
    """Return the sections up to leave-one-out, and whether a hard margin exists."""
    first, guesses = try_guess(problem.X, problem.y, active), all_guesses(problem.X, problem.y)
    right = next((guess for guess in (first, *guesses) if guess.passed), None)
    sections: list[Section] = [
        ("The points", hard_margin.points(problem)),
        (f"A first guess: {rows(first.active)}", hard_margin.one_guess(first)),
    ]
    if right is not None:
        if right is not first:
            sections.append((f"A better guess: {rows(right.active)}", hard_margin.one_guess(right)))
        sections.append(("Checks", hard_margin.checks(problem, right)))
    C = _SOFT if right is None else math.inf
    sections += [
        ("Every guess", hard_margin.enumeration(guesses)),
        ("SMO, step by step", solvers.smo(problem, C)),
        ("Other solvers", solvers.other_solvers(problem, C)),
        ("Leave one out", solvers.leave_one_out(problem, C)),
    ]
    return sections, right is not None


def blocks(sections: Iterable[Section]) -> Iterator[str]:
    """Yield the numbered headings, and the paragraphs and tables under each."""
    for count, (title, body) in enumerate(sections, 1):
        heading = f"{count}. {title}"
        yield f"{heading}\n{'=' * len(heading)}"
        yield from body
