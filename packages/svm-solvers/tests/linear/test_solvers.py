"""The L2 solvers against each other, and against plainly written objectives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from svm_solvers import Stopping
from svm_solvers.linear import (
    Design,
    linear_classification,
    linear_regression,
    pegasos,
    solve_linear,
)
from svm_solvers.linear.automatic import plan_for
from svm_solvers.losses import hinge, squared_hinge
from svm_solvers.objectives import duality_gap, primal_objective

TIGHT = Stopping(1e-10, 200_000)


def feasible(alpha, y, free_intercept):
    """A free intercept needs the same sum of multipliers in both classes."""
    sums = np.where(y > 0, alpha[y > 0].sum(), alpha[y < 0].sum())
    return alpha * sums.min() / sums if free_intercept else alpha


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("shape", [(150, 6), (150, 40, 0.1), (30, 900, 0.1)], ids=str)
def test_all_solvers_reach_one_optimum_and_prove_it(data, shape, squared, free_intercept):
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
        gap = duality_gap(X, y, w, b, feasible(y * found.beta, y, free_intercept), C, **options)
        assert gap == pytest.approx(found.duality_gap, abs=1e-10)


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("squared", [False, True])
def test_all_solvers_agree_on_regression(data, squared, free_intercept):
    X, y = data()
    options = {"squared": squared, "free_intercept": free_intercept}
    problem = linear_regression(Design(X), X[:, 0] + y + 3, 0.2, 0.3, **options)
    first, *others = (solve_linear(problem, TIGHT, s) for s in ("auto", "dual_cd", "newton"))
    for other in others:
        assert_allclose(other.weights, first.weights, atol=1e-4)


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("shape", [(9000, 40), (9000, 150, 0.1)], ids=str)
def test_large_problems_have_the_same_bits_on_any_threads(data, shape, squared):
    X, y = data(*shape)
    designs = [Design(X, 1.0, n_threads) for n_threads in (1, 2)]
    assert not designs[0].is_small
    one, two = (
        solve_linear(linear_classification(design, y, 0.1, squared=squared), TIGHT)
        for design in designs
    )
    assert one.stop_reason == "converged"
    assert one.weights.tolist() == two.weights.tolist()


@pytest.mark.parametrize(
    ("shape", "C", "squared", "plan"),
    [
        ((200, 10), 1e-3, False, "interior_point newton"),
        ((20_000, 50), 1.0, True, "newton"),
        ((20_000, 50), 1.0, False, "interior_point newton"),
        ((20_000, 5), 1.0, False, "aggregation interior_point newton"),
        ((20_000, 50), 1e-3, False, "dual_cd interior_point newton"),
        ((300, 1000), 100.0, False, "dual_cd interior_point newton"),
        ((300, 6000, 0.01), 100.0, False, "dual_cd newton"),
        ((300, 6000, 0.01), 100.0, True, "dual_cd newton"),
    ],
)
def test_the_plan_follows_the_shape_and_c(data, shape, C, squared, plan):
    X, y = data(*shape)
    problem = linear_classification(Design(X), y, C, squared=squared)
    assert [attempt.solver for attempt in plan_for(problem)] == plan.split()


def test_few_rows_of_many_features_start_with_coordinate_descent(data):
    X, y = data(36, 210)
    problem = linear_classification(Design(X), y, 100.0, squared=True)
    assert [attempt.solver for attempt in plan_for(problem)] == ["dual_cd", "newton"]


@pytest.mark.parametrize("squared", [False, True])
def test_auto_moves_on_when_coordinate_descent_stalls(data, squared):
    X, y = data(700, 600)
    problem = linear_classification(Design(X[:, :3] @ X[:3] + 0.01 * X), y, 100.0, squared=squared)
    found, first = solve_linear(problem, Stopping(1e-6, 1000)), plan_for(problem)[0]
    assert (first.solver, found.stop_reason) == ("dual_cd", "converged")
    assert found.n_iter > first.max_iter


@pytest.mark.parametrize("free_intercept", [False, True])
def test_momentum_saves_most_passes_when_nearly_all_rows_are_free(data, free_intercept):
    """Without it, coordinate descent takes over a thousand."""
    X, y = data(1500, 1000, 0.02)
    problem = linear_regression(Design(X), y + X.sum(axis=1), 1.0, free_intercept=free_intercept)
    assert solve_linear(problem, Stopping(1e-6, 400), "dual_cd").stop_reason == "converged"


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("offset", [1e2, 1e4, 1e6])
@pytest.mark.parametrize("shape", [(300, 10), (300, 200)], ids=str)
def test_data_far_from_the_origin_reaches_the_centred_datas_optimum(data, shape, offset, squared):
    X, y = data(*shape)
    options = {"squared": squared, "free_intercept": True}
    centred = solve_linear(linear_classification(Design(X), y, 1.0, **options), TIGHT)
    problem = linear_classification(Design(X + offset), y, 1.0, **options)
    assert solve_linear(problem, Stopping(1e-6, 1000)).objective < 1.01 * centred.objective


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("scale", [2e4, 1e7, 1e10])
def test_an_unscaled_column_and_sorted_rows_give_no_false_gap(data, scale, squared, free_intercept):
    X, y = data(6000, 4)
    X[:, 3] = scale * (3 + X[:, 3])
    options = {"squared": squared, "free_intercept": free_intercept}
    shuffled, ordered = (
        solve_linear(
            linear_classification(Design(X[rows]), y[rows], 1.0, **options), Stopping(1e-6, 100)
        )
        for rows in (slice(None), np.argsort(y, kind="stable"))
    )
    assert ordered.objective == pytest.approx(shuffled.objective, rel=1e-6)
    for one, other in (shuffled, ordered), (ordered, shuffled):
        assert one.objective - one.duality_gap <= other.objective * (1 + 1e-12)
        assert one.stop_reason == "converged" or scale > 1e7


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
