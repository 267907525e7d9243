"""Hyperplanes, guessed active sets and the set of optimal multipliers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from svm_solvers.textbook import (
    Hyperplane,
    all_guesses,
    extreme_multipliers,
    textbook_smo,
    try_guess,
)

SQUARE, SIDES = np.array([[0.0, 0], [0, 2], [2, 0], [2, 2]]), np.array([-1, -1, 1, 1])


def test_scaling_changes_functional_margins_but_not_geometric_ones():
    X, y = [[3, 4], [0, 0], [1, 0.5]], [1, 1, -1]
    for scale in 1, 10:
        plane = Hyperplane([3 * scale, 4 * scale], -5 * scale)
        assert_allclose(plane.functional_margins(X, y), scale * np.array([20, -5, 0]))
        assert_allclose(plane.geometric_margins(X, y), [4, -1, 0], atol=1e-15)
        assert_allclose(plane.distances(X), [4, 1, 0], atol=1e-15)
        assert plane.width == pytest.approx(0.4 / scale)


def test_a_zero_w_has_infinite_width_and_no_distances():
    plane = Hyperplane([0, 0], 1)
    assert plane.width == np.inf
    with pytest.raises(ValueError, match="no boundary"):
        plane.distances([[1, 2]])


def test_a_guess_with_a_needless_point_has_a_negative_multiplier():
    guess = try_guess([[0, 0], [2, 0], [4, 1]], [-1, 1, 1], [0, 1, 2])
    assert guess.negative.tolist() == [2]
    assert not guess.too_close.size
    assert not guess.passed


@pytest.mark.parametrize("seed", range(30))
def test_a_guess_passes_exactly_when_the_classes_are_separable(seed):
    random = np.random.default_rng(seed)
    y = np.resize([-1, 1], 7)
    # A coarse lattice gives repeated and collinear points.
    X = random.integers(0, 4, (7, 1 + seed % 3)) + y[:, None] * (seed % 2)
    rows = -y[:, None] * np.column_stack([X, np.ones(7)])
    separable = linprog(np.zeros(rows.shape[1]), rows, -np.ones(7), bounds=(None, None)).success
    passing = [guess for guess in all_guesses(X, y) if guess.passed]
    assert bool(passing) == separable
    if separable:
        run = textbook_smo(X @ X.T, y, tol=1e-9)
        for guess in passing:
            assert_allclose(guess.plane.w, (run.alpha * y) @ X, atol=1e-6)
            assert guess.plane.b == pytest.approx(run.b, abs=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e7)])
def test_guesses_do_not_depend_on_units_or_origin(scale, shift):
    def passing(X):
        return [guess.active for guess in all_guesses(X, SIDES) if guess.passed]

    assert passing(scale * SQUARE + shift) == passing(SQUARE) != []


def test_a_very_thin_margin_is_found():
    X, y = [[0, 0], [2e4, 0], [1e4, 1e-4]], [-1, -1, 1]
    (guess,) = (guess for guess in all_guesses(X, y) if guess.passed)
    assert guess.plane.width == pytest.approx(1e-4)


@pytest.mark.parametrize(
    ("active", "cause"),
    [([0, 4], "from 0 to 3"), ([-1, 0], "from 0 to 3"), ([0, 1], "each class"), (range(4), "fix")],
)
def test_bad_guesses_are_refused(active, cause):
    with pytest.raises(ValueError, match=cause):
        try_guess(SQUARE, SIDES, active)


@pytest.mark.parametrize(("n_points", "n_features"), [(67, 2), (34, 3), (1000, 1000)])
def test_enumeration_has_a_limit(n_points, n_features):
    with pytest.raises(ValueError, match="50,000"):
        all_guesses(np.zeros((n_points, n_features)), np.resize([-1, 1], n_points))


@pytest.mark.parametrize(("n_points", "n_features"), [(66, 2), (33, 3)])
def test_the_stated_limit_is_allowed(n_points, n_features):
    assert all_guesses(np.zeros((n_points, n_features)), np.ones(n_points)) == []


def test_the_corners_of_a_square_can_share_their_weight_in_any_way():
    corners = extreme_multipliers(SQUARE, SIDES, np.full(4, 0.25), b=-1, C=np.inf)
    assert_allclose(sorted(map(list, corners)), [[0, 0.5, 0, 0.5], [0.5, 0, 0.5, 0]], atol=1e-12)


def test_unique_multipliers_come_back_twice():
    for corner in extreme_multipliers(SQUARE[:3], SIDES[:3], [0.5, 0, 0.5], b=-1, C=10):
        assert_allclose(corner, [0.5, 0, 0.5], atol=1e-12)
