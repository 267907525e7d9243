from pathlib import Path

import numpy as np
import pytest
from svm_worked_example import solvers
from svm_worked_example.command import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command on points, and return its status and its words, joined by single spaces."""
    monkeypatch.setattr(solvers, "_MOST_STEPS", 300)

    def run(*arguments, points=None):
        if points is not None:
            np.savetxt(tmp_path / "points.txt", points)
            arguments = "--points", tmp_path / "points.txt", *arguments
        status = main(list(map(str, arguments)))
        return status, " ".join(" ".join(capsys.readouterr()).split())

    return run


def test_the_example_file(run):
    status, text = run("--points", Path(__file__).parents[1] / "examples" / "points.csv")
    assert status == 0
    assert "All the conditions hold" in text


def test_a_right_first_guess_needs_no_second(run):
    _, text = run(points=[[1, 1, -1], [3, 3, 1], [9, 9, 1]])
    assert "w = (0.5, 0.5), b = -2" in text
    assert "better guess" not in text
    assert "needs two points of each class" in text


def test_a_students_guess_is_judged(run):
    _, text = run("--guess", 0, 2, 4)
    assert "A first guess: {0, 2, 4}" in text
    assert "α ≥ 0 yes y·f ≥ 1 no, at {1, 3, 7}" in text


def test_inseparable_points_get_a_soft_margin(run):
    status, text = run(points=[[0, 0, -1], [1, 1, -1], [0, 1, 1], [1, 0, 1]])
    assert status == 0
    assert "there is no hard margin" in text
    assert "C = 1: w = (0, 0), b = 0, width ∞" in text
    assert "C = ∞" not in text


def test_several_passing_sets_are_listed(run):
    _, text = run(points=[[0, 0, -1], [0, 2, -1], [2, 0, 1], [2, 2, 1]])
    assert "6 sets pass" in text
    assert "At C = 1 they are not" in text


@pytest.mark.parametrize("seed", range(18))
def test_any_small_problem_gets_a_sound_lesson(run, seed):
    random = np.random.default_rng(seed)
    y = np.resize([-1, 1], random.integers(3, 9))
    X = random.integers(0, 4, (len(y), 1 + seed % 3)) + seed % 2 * y[:, None]
    scale, shift = [(1, 0), (0.01, 0), (100, 0), (1, 5000)][seed % 4]
    status, text = run(points=np.column_stack([scale * X + shift, y]))
    assert status == 0, text
    assert "nan" not in text
    assert "fails" not in text.partition("Kernels")[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--points", "missing.csv"), "missing.csv: No such file"),
        (("--guess", 0, 1), "each class"),
        (("--guess", 0, 8), "from 0 to 7"),
        (("--guess", 3, 4, 5), "do not fix their multipliers"),
    ],
)
def test_errors_are_one_line(run, arguments, cause):
    status, text = run(*arguments)
    assert status == 1
    assert text.startswith("svm-worked-example: ")
    assert cause in text


def test_too_many_guesses_are_refused(run):
    X = np.random.default_rng(0).standard_normal((40, 3))
    status, text = run(points=np.column_stack([X, np.resize([-1, 1], 40)]))
    assert status == 1
    assert "50,000" in text
