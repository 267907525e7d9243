"""Many classifiers on one X, against each of them solved alone."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_solvers import Stopping
from svm_solvers.linear import Classifiers, Design, solve_classifiers, solve_linear
from svm_solvers.linear.shared_passes import SharedPasses, suits_shared_passes

AIM = Stopping(1e-8, 1000)


def embeddings(n_rows=12_000, n_features=40, n_classes=10, distance=0.5, seed=0):
    """Rows of length 1 in Gaussian classes, and each class's signs against the rest."""
    random = np.random.default_rng(seed)
    y, centres = (
        random.integers(n_classes, size=n_rows),
        random.normal(size=(n_classes, n_features)),
    )
    X = random.normal(size=(n_rows, n_features)) + distance * centres[y]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X.astype(np.float32), np.where(y == np.arange(n_classes)[:, None], 1, -1)


def classifiers_of(design, y, C, **options):
    costs = np.atleast_2d(C * np.ones(design.n_rows))
    return Classifiers(design, np.array(y, np.int8, order="C"), costs, **options)


def assert_each_is_proven(classifiers, solutions, tol=AIM.tol):
    for machine, found in enumerate(solutions):
        best = solve_linear(classifiers.problem(machine), Stopping(1e-12, 1000))
        assert found.stop_reason == "converged"
        assert found.relative_gap <= tol
        assert found.objective == pytest.approx(best.objective, rel=tol)
        assert_allclose(found.weights, best.weights, atol=1e-2)


@pytest.mark.parametrize("bias", [0.0, 3.0])
@pytest.mark.parametrize("tol", [1e-8, 1e-13])
def test_the_gap_of_shared_passes_is_that_of_plain_float64_sums(tol, bias):
    X, signs = embeddings(6000, 20, 24)
    C = np.random.default_rng(1).choice([0, 0.5, 2], signs.shape)
    passes = SharedPasses(classifiers_of(Design(X, bias), signs, C))
    solutions = passes.solve(np.arange(24), np.zeros((24, 21)), Stopping(tol))
    rows = np.column_stack([X, np.full(len(X), bias)])
    for y, costs, found in zip(signs, C, solutions, strict=True):
        w = found.weights
        slacks = np.maximum(1 - y * (rows @ w), 0)
        alpha = 2 * costs * slacks
        primal = w @ w / 2 + costs @ slacks**2
        dual = alpha.sum() - np.square((alpha * y) @ rows).sum() / 2 - costs @ slacks**2
        assert found.stop_reason == "converged"
        assert found.objective == pytest.approx(primal, rel=1e-13)
        assert found.duality_gap == pytest.approx(primal - dual, abs=1e-14 * primal)
        assert found.duality_gap <= tol * primal


CHANGES = {
    "plain": lambda X: X,
    "an unscaled column": lambda X: np.column_stack([X, 6e4 + 2e4 * X[::-1, 0]]),
    "far from the origin": lambda X: X + np.float32(30),
    "too small for float32": lambda X: 1e-60 * X.astype(np.float64),
    "counts": lambda X: (20 * X + 20).astype(np.uint8),
}


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_shared_passes_reach_each_machines_optimum_on_sorted_rows(change, free_intercept):
    X, signs = embeddings(n_features=24)
    order = signs.argmax(axis=0).argsort()
    design = Design(CHANGES[change](X)[order])
    classifiers = classifiers_of(design, signs[:, order], 1.0, free_intercept=free_intercept)
    assert suits_shared_passes(classifiers)
    assert_each_is_proven(classifiers, solve_classifiers(classifiers, AIM))


def test_rows_that_overflow_float32_are_left_to_float64():
    X, signs = embeddings(n_features=24)
    plain, huge = (
        solve_classifiers(
            classifiers_of(Design(scale * X.astype(float), scale), signs, scale**-2), AIM
        )
        for scale in (1.0, 1e40)
    )
    assert_allclose(
        [1e40 * each.weights for each in huge], [each.weights for each in plain], atol=1e-2
    )


def test_nearly_separable_machines_soon_leave_the_shared_passes():
    X, signs = embeddings(distance=3.0)
    classifiers = classifiers_of(Design(X), signs, 1000.0)
    left = SharedPasses(classifiers).solve(np.arange(10), np.zeros((10, 41)), AIM)
    assert {each.stop_reason for each in left} == {"stalled"}
    assert max(each.n_iter for each in left) <= 4
    assert_each_is_proven(classifiers, solve_classifiers(classifiers, AIM))


def test_shared_passes_have_the_same_bits_for_any_threads_type_and_order():
    X, signs = embeddings(n_features=100)
    designs = Design(X), Design(X, 1.0, 2), Design(X.astype(float), 1.0, 3), Design(X.T.copy().T)
    first, *others = (
        [each.weights for each in solve_classifiers(classifiers_of(design, signs, 1.0), AIM)]
        for design in designs
    )
    for other in others:
        assert_array_equal(other, first)


def test_many_machines_take_less_memory_than_a_number_for_each_row_and_machine():
    X, signs = embeddings(8000, 28, 300, distance=0.1)
    classifiers, progress = classifiers_of(Design(X), signs, 0.01), []
    tracemalloc.start()
    try:
        solutions = solve_classifiers(classifiers, Stopping(1e-4), advance=progress.append)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * signs.size / 2
    assert sum(progress) == pytest.approx(300)
    last = solve_linear(classifiers.problem(299), AIM)
    assert solutions[299].objective == pytest.approx(last.objective, rel=1e-4)


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("n_rows", [200, 12_000])
def test_limits_and_starts_hold_for_machines_taken_together(n_rows, free_intercept):
    X, signs = embeddings(n_rows)
    classifiers = classifiers_of(Design(X), signs, 1.0, free_intercept=free_intercept)
    best = solve_classifiers(classifiers, AIM)
    for reason, stopping in ("max_iter", Stopping(1e-8, 1)), ("max_time", Stopping(deadline=0.0)):
        for found, optimum in zip(solve_classifiers(classifiers, stopping), best, strict=True):
            assert (found.stop_reason, found.n_iter) == (reason, stopping.max_iter or 0)
            assert found.objective - found.duality_gap <= optimum.objective < found.objective
    again = solve_classifiers(classifiers, Stopping(1e-7), starts=best)
    assert {each.n_iter for each in again} == {0}


def test_beta_is_kept_only_on_request(data):
    X, y = data(60, 3000, 0.02)
    classifiers = classifiers_of(Design(sparse.csr_array(X)), [y, -y], 1.0, squared=False)
    without = solve_classifiers(classifiers, AIM)
    kept = solve_classifiers(classifiers, AIM, starts=without, keep_beta=True)
    assert (without[0].beta.size, kept[0].beta.size) == (0, 60)
    assert_array_equal(kept[0].weights, without[0].weights)


@pytest.mark.parametrize(
    ("y", "C", "cause"),
    [
        ([-1, 1], 1, "a row of 2 signs"),
        ([[-1, 1]], np.ones((3, 2)), "as many costs"),
        ([[-1, 1]], [1, np.nan], "finite C"),
        ([[0, 1]], 1, "must be −1 and"),
        ([[-1, 1]], -1, "not negative"),
    ],
)
def test_bad_input_names_its_cause(y, C, cause):
    with pytest.raises(ValueError, match=cause):
        classifiers_of(Design([[0.0], [1.0]]), y, C)
