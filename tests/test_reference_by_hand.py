"""The published values that can be checked on paper, from the library and as printed."""

from fractions import Fraction

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from svm_datasets import worked_example
from svm_estimators import SVC
from svm_kernels import (
    Kernel,
    kernel_matrix,
    mercer_check,
    polynomial_dimension,
    polynomial_features,
)
from svm_solvers import kkt_audit, losses
from svm_solvers.objectives import dual_objective, primal_objective, slacks
from svm_solvers.textbook import (
    Hyperplane,
    all_guesses,
    projected_gradient,
    textbook_smo,
    try_guess,
)
from svm_worked_example.command import main

X, Y = worked_example()
X9, Y9 = worked_example(ninth_point=True)
ALPHA = [0, 1.5, 1, 0, 2.5, 0, 0, 0]


def fitted(X, y, C=np.inf):
    model = SVC(kernel="linear", C=C, tol=1e-10).fit(X, y)
    return Hyperplane(model.coef_[0], model.intercept_[0]), np.abs(model.dual_coef_[0])


def numbers(plane):
    return [*plane.w, plane.b]


def test_the_wrong_guess():
    guess = try_guess(X, Y, [3, 4])
    assert numbers(guess.plane) == approx([1, 1, -3])
    assert guess.margins == approx([1, 1, -1, 1, 1, 3, 1, 3])
    assert (guess.too_close.tolist(), guess.passed) == ([2], False)


def test_the_only_right_guess():
    (guess,) = (guess for guess in all_guesses(X, Y) if guess.passed)
    assert guess.active == (1, 2, 4)
    assert guess.alpha == approx(ALPHA)
    assert numbers(guess.plane) == approx([1, 2, -5])


def test_values_width_and_identities():
    plane, alpha = fitted(X, Y)
    values = np.array([-3, -1, -1, -2, 1, 4, 2, 2])
    assert plane.decision_function(X) == approx(values)
    assert plane.geometric_margins(X, Y) == approx(Y * values / np.sqrt(5))
    widths = plane.width, plane.projection(X[4], X[2]), plane.projection(X[2], X[4])
    assert widths == approx([0.8944, 0.8944, -0.8944], abs=5e-5)
    assert (plane.norm**2, alpha.sum()) == approx([5, 5])
    objectives = primal_objective(X, Y, plane.w, plane.b, 100), dual_objective(X, Y, ALPHA)
    assert objectives == approx([2.5, 2.5])
    assert (Y - X @ plane.w)[[1, 2, 4]] == approx([-5] * 3)


def test_leave_one_out():
    changed = {1: [0.5, 1.5, -3], 4: [2 / 3, 4 / 3, -11 / 3], 2: [1, 1, -3]}
    margins = np.empty(8)
    for row in range(8):
        plane, _ = fitted(np.delete(X, row, axis=0), np.delete(Y, row))
        assert numbers(plane) == approx(changed.get(row, [1, 2, -5]))
        margins[row] = plane.functional_margins(X, Y)[row]
    assert np.flatnonzero(margins < -1e-8).tolist() == [2]
    # The error of 1/8 gives point 1 the benefit of the doubt: it lands on the boundary.
    assert margins[1] == approx(0, abs=1e-8)
    assert len(fitted(X, Y)[1]) == 3


def test_the_first_steps_of_smo():
    run = textbook_smo(X @ X.T, Y)
    table = [[*step.pair, step.gap, step.curvature, step.length] for step in run.steps[:3]]
    expected = [[4, 0, 2, 4, 0.5], [7, 1, 3, 26, 0.1154], [4, 2, 1.3846, 8, 0.1731]]
    assert np.array(table) == approx(np.array(expected), abs=5e-5)
    assert [step.clipped for step in run.steps[:7]] == [False] * 6 + [True]
    assert run.alpha_after(6)[0] > run.alpha_after(7)[0] == 0


def test_the_step_counts_of_smo():
    runs = [textbook_smo(X @ X.T, Y, tol=tol) for tol in (1e-1, 1e-3, 1e-6, 1e-12)]
    assert [run.n_steps for run in runs] == [41, 81, 143, 267]
    assert [runs[0].b, runs[1].b] == approx([-4.8125, -4.9978], abs=5e-5)
    assert runs[1].alpha[[1, 2, 4]] == approx([1.4993, 0.9995, 2.4988], abs=5e-5)


def test_exact_fractions_take_the_same_first_sixteen_steps():
    """Step 17 meets a tie, which rounding breaks, so the step counts are those of float64."""
    K, y = (X @ X.T).astype(int).astype(object), Y.astype(object)
    beta, pairs = np.array([Fraction(0)] * 8), []
    for _ in range(17):
        scores = y - K @ beta
        i = max((k for k in range(8) if y[k] > 0 or beta[k]), key=scores.__getitem__)
        j = min((k for k in range(8) if y[k] < 0 or beta[k]), key=scores.__getitem__)
        best = (scores[i] - scores[j]) / (K[i, i] + K[j, j] - 2 * K[i, j])
        length = min([best] + [-beta[i]] * (y[i] < 0) + [beta[j]] * (y[j] > 0))
        beta[[i, j]] += [length, -length]
        pairs.append((i, j))
    assert [step.pair for step in textbook_smo(X @ X.T, Y).steps[:16]] == pairs[:16]
    assert scores[1] == scores[7] == scores[j]


def test_projected_gradient_reaches_the_same_multipliers():
    assert projected_gradient(X @ X.T, Y, tol=1e-9).alpha == approx(ALPHA, abs=1e-8)


@pytest.mark.parametrize("C", [np.inf, 100])
def test_the_ninth_point_with_a_hard_margin(C):
    plane, _ = fitted(X9, Y9, C)
    assert numbers(plane) == approx([1, 3, -7])
    assert plane.width == approx(0.6325, abs=5e-5)
    assert np.flatnonzero(np.isclose(plane.functional_margins(X9, Y9), 1)).tolist() == [1, 4, 7, 8]


def test_the_ninth_point_at_c_1():
    plane, _ = fitted(X9, Y9, 1)
    assert numbers(plane) == approx([2 / 3, 4 / 3, -11 / 3])
    assert slacks(X9, Y9, plane.w, plane.b) == approx([0, 0, 0, 0, 2 / 3, 0, 0, 0, 2 / 3], abs=1e-8)
    rivals = plane, fitted(X, Y)[0], fitted(X9, Y9)[0]
    assert [primal_objective(X9, Y9, p.w, p.b, 1) for p in rivals] == approx([22 / 9, 3.5, 5])


def test_the_ninth_point_at_c_a_tenth():
    plane, alpha = fitted(X9, Y9, 0.1)
    assert numbers(plane) == approx([0.3, 0.5, -1.7])
    assert plane.width == approx(3.43, abs=5e-5)
    assert alpha == approx([0.1] * 8)
    assert slacks(X9, Y9, plane.w, plane.b)[4] == approx(1.1)


@pytest.mark.parametrize("free", [(1 / 2, 5 / 18, 5 / 18, 1 / 2), (2 / 9, 5 / 9, 0, 7 / 9)])
def test_two_sets_of_multipliers_pass_the_audit(free):
    alpha = np.zeros(9)
    alpha[[4, 8]], alpha[[1, 2, 6, 7]] = 1, free
    values = Hyperplane.from_multipliers(X9, Y9, alpha, -11 / 3).decision_function(X9)
    assert kkt_audit(Y9, values, alpha, C=1, tol=1e-12).passed


def test_small_cases():
    points, labels = [[3, 3], [1, 1], [9, 9]], [1, -1, 1]
    for count in 2, 3:
        plane, _ = fitted(points[:count], labels[:count])
        assert numbers(plane) == approx([0.5, 0.5, -2])
        assert plane.width == approx(2.8284, abs=5e-5)
        assert plane.decision_function([[9, 9]]) == approx([7])
    plane = Hyperplane([2, -1], 3)
    assert plane.functional_margins([[1, 4]], [1]) == approx([1])
    assert plane.geometric_margins([[1, 4]], [1]) == approx([0.447], abs=5e-4)


def test_kernels():
    mapped = polynomial_features(Kernel("poly", degree=2, coef0=1), [[1, 2]])[0]
    assert mapped == approx([1, 1.4142, 2.8284, 1, 4, 2.8284], abs=5e-5)
    square, pair = Kernel("poly", degree=2), [[1, 2], [3, -1]]
    by_map = np.dot(*polynomial_features(square, pair))
    assert (kernel_matrix(square, pair)[0, 1], by_map) == approx([1, 1])
    assert polynomial_dimension(Kernel("poly", degree=3, coef0=1), 30) == 5456
    assert polynomial_dimension(square, 1000) == 500_500
    check = mercer_check(kernel_matrix(Kernel("sigmoid"), [[1, 0], [2, 0]]))
    assert check.eigenvalues == approx([-0.0909, 1.8518], abs=5e-5)
    assert not check.passed


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (losses.zero_one, [1, 1, 1, 1, 0, 0, 0]),
        (losses.hinge, [3, 2, 1.5, 1, 0.5, 0, 0]),
        (losses.squared_hinge, [9, 4, 2.25, 1, 0.25, 0, 0]),
        (losses.logistic, [2.127, 1.313, 0.974, 0.693, 0.474, 0.313, 0.127]),
    ],
)
def test_losses(loss, expected):
    assert loss([-2, -1, -0.5, 0, 0.5, 1, 2]) == approx(expected, abs=5e-4)


PRINTED = """
w = (1, 1), b = -3 | y·f = (1, 1, -1, 1, 1, 3, 1, 3) | refuted by point 2.
w = (1, 2), b = -5 α = (0, 1.5, 1, 0, 2.5, 0, 0, 0) | 0 0 -3 3 1.3416 | 5 0 4 4 1.7889
2 / √5 = 0.8944 | (x4 - x2)·w / ‖w‖ = 0.8944 | (x2 - x4)·w / ‖w‖ = -0.8944
‖w‖² = 5 and Σα = 5 | ½‖w‖² = 2.5 | ½‖Σαyx‖² = 2.5 | from point 4: b = y - w·x = -5
Only {1, 2, 4} passes
1 (4, 0) 2 4 0.5 | 2 (7, 1) 3 26 0.1154 | 3 (4, 2) 1.3846 8 0.1731 | Step 7 is the first
0.1 41 -4.8125 | 0.001 81 -4.9978 (0, 1.4993, 0.9995, 0, 2.4988, | 1e-06 143 | 1e-12 267
1 w = (0.5, 1.5), b = -3 0 on the boundary | 2 w = (1, 1), b = -3 1 missed
4 w = (2/3, 4/3), b = -11/3 1/3 right | The error is 1/8 | bound on it: 3/8
C = ∞: w = (1, 3), b = -7, width 0.6325 on the margin: {1, 4, 7, 8} | C = 100: w = (1, 3), b = -7
C = 1: w = (2/3, 4/3), b = -11/3 | ξ4 = 2/3, ξ8 = 2/3
22/9, against 3.5 for the old hyperplane and 5 for the hard margin
C = 0.1: w = (0.3, 0.5), b = -1.7, width 3.43 | bound C: 8 | ξ4 = 1.1
(0, 2/9, 5/9, 0, 1, 0, 0, 7/9, 1) (2/3, 4/3) passes
(0, 0.5, 5/18, 0, 1, 0, 5/18, 0.5, 1) (2/3, 4/3) passes
w = (0.5, 0.5), b = -2, width 2.8284 | f = 7 there | margin 1 and geometric margin 0.447
(1, 1.4142, 2.8284, 1, 4, 2.8284) | (x·z)² = 1 by the kernel, and 1 by its map
5,456 | 500,500 | sigmoid -0.0909 1.8518 fails
0-1 1 1 1 1 0 0 0 | hinge 3 2 1.5 1 0.5 0 0 | logistic 2.127 1.313 0.974 0.693 0.474 0.313 0.127
"""


def test_the_worked_example_prints_them_in_order(capsys):
    assert main([]) == 0
    rest = " ".join(capsys.readouterr().out.split())
    for phrase in PRINTED.strip().replace("\n", " | ").split(" | "):
        _, found, rest = rest.partition(phrase)
        assert found, phrase
