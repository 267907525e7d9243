"""The linear solvers against each other, and against plainly written objectives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from svm_solvers import Stopping
from svm_solvers.linear import (
    Design,
    crammer_singer,
    l1_coordinate_descent,
    linear_classification,
    linear_regression,
    pegasos,
    solve_linear,
)
from svm_solvers.linear.terms import balanced
from svm_solvers.losses import hinge, logistic, squared_hinge, zero_one
from svm_solvers.objectives import duality_gap, primal_objective, regularised_risk, slacks

TIGHT = Stopping(1e-10, 200_000)


def data(n_rows=150, n_features=6, density=1.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_features)) * (random.random((n_rows, n_features)) < density)
    y = np.sign(X @ random.normal(size=n_features) + random.normal(size=n_rows) + 0.5)
    return (sparse.csr_array(X) if density < 1 else X), y


def test_the_losses_by_hand():
    margins = [-1, 0, 0.5, 2]
    assert zero_one(margins).tolist() == [1, 1, 0, 0]
    assert squared_hinge(margins).tolist() == [4, 1, 0.25, 0]
    assert_allclose(logistic([0, 2, -1000]), [0.693147, 0.126928, 1000], atol=1e-6)
    assert slacks([[1.0], [3.0]], [-1, 1], [0.5], -1).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("shape", [(150, 6), (150, 40, 0.1), (30, 900, 0.1)], ids=str)
def test_all_solvers_reach_one_optimum_and_prove_it(shape, squared, free_intercept):
    X, y = data(*shape)
    C = np.random.default_rng(1).choice([0, 0.3, 1], len(y))
    problem = linear_classification(Design(X), y, C, squared=squared, free_intercept=free_intercept)
    options = {
        "loss": squared_hinge if squared else hinge,
        "penalize_intercept": not free_intercept,
    }
    reference = solve_linear(problem, TIGHT)
    assert np.abs(reference.weights).max() > 0.01
    for solver in "dual_cd", "newton", "auto" if squared else "interior_point":
        found = solve_linear(problem, TIGHT, solver)
        w, b = found.weights[:-1], found.weights[-1]
        assert found.stop_reason == "converged"
        assert_allclose(w, reference.weights[:-1], atol=1e-4)
        assert primal_objective(X, y, w, b, C, **options) == pytest.approx(found.objective)
        gap = duality_gap(X, y, w, b, y * balanced(problem.terms, found.beta), C, **options)
        assert gap == pytest.approx(found.duality_gap, abs=1e-10)


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("squared", [False, True])
def test_all_solvers_agree_on_regression(squared, free_intercept):
    X, y = data()
    options = {"squared": squared, "free_intercept": free_intercept}
    problem = linear_regression(Design(X), X[:, 0] + y + 3, 0.2, 0.3, **options)
    first, *others = (solve_linear(problem, TIGHT, s) for s in ("auto", "dual_cd", "newton"))
    for other in others:
        assert_allclose(other.weights, first.weights, atol=1e-4)


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("shape", [(9000, 40), (9000, 150, 0.1)], ids=str)
def test_large_problems_have_the_same_bits_on_any_threads(shape, squared):
    X, y = data(*shape)
    designs = [Design(X, 1.0, n_threads) for n_threads in (1, 2)]
    assert not designs[0].is_small
    one, two = (
        solve_linear(linear_classification(design, y, 0.1, squared=squared), TIGHT)
        for design in designs
    )
    assert one.stop_reason == "converged"
    assert one.weights.tolist() == two.weights.tolist()


@pytest.mark.parametrize("density", [1.0, 0.1])
def test_a_designs_products_equal_plain_matrix_products(density):
    X, _ = data(9000, 50, density)
    design, random = Design(X, 2.0, 2), np.random.default_rng(0)
    plain = np.column_stack([X if density == 1 else X.toarray(), np.full(9000, 2.0)])
    weights, factors = random.normal(size=51), random.normal(size=9000).round()
    assert_allclose(design.times(weights), plain @ weights)
    assert_allclose(design.combination(factors), factors @ plain)
    assert_allclose(design.squared_norms, np.square(plain).sum(axis=1))
    assert_allclose(design.outer_products(factors), np.tril(plain.T * factors @ plain), atol=1e-9)


@pytest.mark.parametrize("squared", [False, True])
def test_auto_moves_on_when_coordinate_descent_stalls(squared):
    X, y = data(1000, 700)
    X = X[:, :3] @ X[:3] + 0.01 * X
    problem, stopping = (
        linear_classification(Design(X), y, 100.0, squared=squared),
        Stopping(1e-6, 400),
    )
    assert solve_linear(problem, stopping, "dual_cd").stop_reason == "max_iter"
    found = solve_linear(problem, stopping)
    assert (found.stop_reason, found.n_iter > 150) == ("converged", True)


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("shape", [(150, 20), (60, 3000, 0.05)], ids=str)
def test_l1_weights_meet_the_subgradient_conditions(shape, free_intercept):
    X, y = data(*shape)
    problem = linear_classification(Design(X), y, 0.15, squared=True, free_intercept=free_intercept)
    found = l1_coordinate_descent(problem, TIGHT)
    w, b = found.weights[:-1], found.weights[-1]
    pulls = (0.3 * y * slacks(X, y, w, b)) @ X
    assert 0 < np.count_nonzero(w) < len(w)
    assert_allclose(pulls[w != 0], np.sign(w[w != 0]), atol=1e-6)
    assert np.abs(pulls).max() <= 1 + 1e-6


def one_hot_data(n_rows):
    """Each variable's columns sum to the bias, so the loss's Hessian is singular."""
    random = np.random.default_rng(0)
    columns = [np.eye(size)[random.integers(size, size=n_rows)] for size in (2, 3, 10, 400, 1500)]
    X = sparse.csr_array(np.hstack(columns))
    return X, np.sign(X @ random.normal(size=X.shape[1]) + random.normal(size=n_rows))


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize(
    ("make", "least_used"),
    [
        (lambda: data(3000, 2000, 0.01), 1200),
        (lambda: one_hot_data(5000), 1200),
        (lambda: data(900, 1000), 500),
    ],
    ids=["sparse", "one-hot", "dense"],
)
def test_l1_converges_with_many_features_in_use(make, least_used, free_intercept):
    X, y = make()
    problem = linear_classification(Design(X), y, 3.0, squared=True, free_intercept=free_intercept)
    found = l1_coordinate_descent(problem, Stopping(1e-8, 80))
    w, b = found.weights[:-1], found.weights[-1]
    pulls = (6 * y * slacks(X, y, w, b)) @ X
    assert found.stop_reason == "converged"
    assert np.count_nonzero(w) > least_used
    assert_allclose(pulls[w != 0], np.sign(w[w != 0]), atol=1e-4)
    assert np.abs(pulls).max() <= 1 + 1e-4


@pytest.mark.parametrize("density", [1, 0.2])
def test_crammer_singer_on_two_classes_is_the_hinge_at_twice_the_cost(density):
    X, y = data(n_features=20, density=density)
    joint = crammer_singer(Design(X), y > 0, 0.1, TIGHT).weights
    binary = solve_linear(linear_classification(Design(X), y, 0.2), TIGHT).weights
    assert_allclose(joint[1] - joint[0], binary, atol=1e-4)


@pytest.mark.parametrize("density", [1, 0.05])
@pytest.mark.parametrize("n_classes", [3, 8, 9, 17])
def test_crammer_singer_proves_its_optimum_for_any_number_of_classes(n_classes, density):
    X, _ = data(90, 201, density)
    codes, design = np.arange(90) % n_classes, Design(X, 2.0)
    found = crammer_singer(design, codes, 0.02, TIGHT)
    rows = np.column_stack([sparse.csr_array(X).toarray(), np.full(90, 2.0)])
    is_own, scores = np.eye(n_classes, dtype=bool)[codes], rows @ found.weights.T
    half_norm = 0.5 * np.square(found.weights).sum()
    primal = half_norm + 0.02 * ((scores + ~is_own).max(axis=1) - scores[is_own]).sum()
    assert_allclose(found.weights, found.beta.T @ rows, atol=1e-5)
    assert_allclose(found.beta.sum(axis=1), 0, atol=1e-12)
    assert (found.beta <= 0.02 * is_own).all()
    assert found.beta[is_own].sum() - half_norm == pytest.approx(primal, rel=1e-5)
    assert found.objective == pytest.approx(primal)
    assert crammer_singer(design, codes, 0.02, Stopping(1e-6), found).n_iter == 0


@pytest.mark.parametrize("projection", [False, True])
@pytest.mark.parametrize("density", [1, 0.2])
def test_pegasos_equals_its_obvious_twin(density, projection):
    X, y = data(20, 12, density)
    rows, regularisation = np.column_stack([sparse.csr_array(X).toarray(), np.ones(20)]), 1e-4
    w, iterates = np.zeros(13), []
    for t in range(1, 301):  # With all rows in each batch, the order does not matter.
        w = (1 - 1 / t) * w + (y * (y * (rows @ w) < 1)) @ rows / (20 * regularisation * t)
        w /= max(1, projection * np.sqrt(regularisation * (w @ w)))
        iterates.append(w)
    found = pegasos(
        Design(X), y, regularisation, 300, batch_size=20, projection=projection, n_records=5
    )
    assert_allclose(found.last, w, atol=1e-7)
    assert_allclose(found.weights, np.mean(iterates[150:], axis=0), atol=1e-7)
    risk = regularised_risk(
        X, y, found.weights[:-1], found.weights[-1], regularisation, penalize_intercept=True
    )
    assert (found.recorded_steps[-1], found.objectives[-1]) == (300, pytest.approx(risk))


def test_very_wide_sparse_data_stays_sparse():
    X = sparse.csr_array((np.ones(200), np.arange(200) * 10_000, np.arange(201)), (200, 2_000_000))
    y = np.tile([-1, 1], 100)
    found = solve_linear(linear_classification(Design(X), y, 10.0), Stopping(1e-8))
    assert_allclose(X @ found.weights[:-1] + found.weights[-1], y, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda d: linear_classification(d, [0, 1], 1.0), "label's sign"),
        (lambda d: pegasos(d, [0, 1], 1.0, 10), "label's sign"),
        (lambda d: pegasos(d, [-1, 1], 0.0, 10), "positive"),
        (lambda d: linear_classification(d, [-1, 1, 1], 1.0), "2 rows"),
        (lambda d: linear_classification(d, [-1, 1], np.inf), "finite C"),
        (lambda d: solve_linear(linear_classification(d, [-1, 1], 1), TIGHT, "smo"), "one of"),
        (lambda d: Design([[np.nan]]), "NaN"),
        (lambda d: d.times(np.ones(1)), "Expected 2 numbers"),
        (lambda d: d.combination(np.ones(3)), "Expected 2 numbers"),
        (lambda d: d.outer_products(np.ones((2, 1))), "Expected 2 numbers"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(Design([[0.0], [1.0]]))


@pytest.mark.parametrize("shape", [(1, 1), (64, 5), (65, 31), (200, 32), (130, 70), (3000, 100)])
def test_outer_products_match_a_plain_matrix_product_at_every_block_edge(shape):
    X, _ = data(*shape)
    factors = np.random.default_rng(2).choice([-1.5, 0, 2], len(X))
    rows = np.column_stack([X, np.full(len(X), 3.0)])
    found = Design(X, 3.0, n_threads=2).outer_products(factors)
    assert_allclose(np.tril(found), np.tril(rows.T * factors @ rows), atol=1e-9)
