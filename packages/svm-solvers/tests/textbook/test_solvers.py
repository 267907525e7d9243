"""The textbook solvers against the optimality conditions, each other and the fast solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_solvers import Stopping, classification, kkt_audit, solve
from svm_solvers.objectives import primal_objective
from svm_solvers.textbook import projected_gradient, subgradient_descent, textbook_smo
from svm_solvers.textbook.projected_gradient import project

KERNELS = Kernel("linear"), Kernel("rbf", 0.5), Kernel("poly", 0.3, 2, 1.0)


def overlapping(seed, n=40):
    random = np.random.default_rng(seed)
    y = random.permutation(np.resize([-1.0, 1.0, 1.0], n))
    X = random.standard_normal((n, 3)) + 0.6 * y[:, None]
    X[-1] = X[0]  # A repeated point has no curvature.
    return X, y, random


@pytest.mark.parametrize("is_decomposed", [False, True])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("seed", range(4))
def test_the_fast_solver_agrees_with_its_textbook_twin(seed, kernel, is_decomposed, decomposed):
    X, y, random = overlapping(seed)
    C = random.choice([0.0, 0.5, 3.0], len(y)) if seed % 2 else 1.0
    K = kernel_matrix(kernel, X)
    slow = textbook_smo(K, y, C, tol=1e-9)
    program = classification(y, C)
    job = gram_of(kernel, X), program, Stopping(1e-9)
    fast = decomposed(*job, size=8).solve()[0] if is_decomposed else solve(*job)
    values = K @ (y * slow.alpha) + slow.b
    assert slow.converged
    assert kkt_audit(y, values, slow.alpha, C, tol=1e-8).passed
    assert 3 < np.count_nonzero(slow.alpha) < len(y)
    assert -fast.objective == pytest.approx(slow.objective, rel=1e-10)
    assert_allclose(K @ fast.beta + fast.levels[0], values, atol=1e-6)


def test_the_recorded_steps_replay_the_run():
    X, y, _ = overlapping(0)
    K = X @ X.T
    run = textbook_smo(K, y, C=1.0)
    assert {step.clipped for step in run.steps} == {False, True}
    for count, step in enumerate(run.steps):
        before, after = y * run.alpha_after(count), y * run.alpha_after(count + 1)
        i, j = step.pair
        assert step.gap == pytest.approx(np.subtract(*(y - K @ before)[[i, j]]))
        assert step.curvature == pytest.approx(np.square(X[i] - X[j]).sum(), abs=1e-12)
        assert_allclose((after - before)[[i, j]], [step.length, -step.length], atol=1e-14)
        assert step.objective == pytest.approx(y @ after - after @ K @ after / 2)
    assert (np.diff([step.objective for step in run.steps]) > -1e-12).all()
    assert_allclose(run.alpha_after(run.n_steps), run.alpha)


@pytest.mark.parametrize("seed", range(40))
def test_the_projection_is_the_nearest_allowed_point(seed):
    random = np.random.default_rng(seed)
    y = np.append([-1.0, 1.0], random.choice([-1.0, 1.0], 5))
    C = random.choice([0.5, 2.0, np.inf], 7)
    point = np.round(3 * random.standard_normal(7) + random.choice([-6, 0, 6]), seed % 3)
    alpha = project(point, y, C)
    assert abs(alpha @ y) < 1e-12
    assert ((alpha >= 0) & (alpha <= C)).all()
    # No move of one yα up and another down gets nearer.
    pull = y * (point - alpha)
    can_rise, can_fall = np.where(y > 0, [alpha < C, alpha > 0], [alpha > 0, alpha < C])
    assert pull[can_rise].max() <= pull[can_fall].min() + 1e-12


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_projected_gradient_reaches_the_optimum(kernel):
    X, y, _ = overlapping(1, n=20)
    K = kernel_matrix(kernel, X)
    ascent, smo = projected_gradient(K, y, 1.0, tol=1e-7), textbook_smo(K, y, 1.0, tol=1e-9)
    assert ascent.converged
    assert ascent.objective == pytest.approx(smo.objective, rel=1e-9)
    assert kkt_audit(y, K @ (y * ascent.alpha) + ascent.b, ascent.alpha, 1.0, tol=1e-6).passed


@pytest.mark.parametrize("solver", [textbook_smo, projected_gradient])
def test_without_a_free_multiplier_b_is_in_the_middle(solver):
    run = solver([[1, 3], [3, 9]], [-1, 1], C=0.1)
    assert_allclose([*run.alpha, run.b], [0.1, 0.1, -0.4])


@pytest.mark.parametrize("solver", [textbook_smo, projected_gradient])
def test_a_run_that_cannot_converge_says_so(solver):
    X, y, _ = overlapping(0)
    run = solver(X @ X.T, y, max_steps=50)
    assert (run.n_steps, run.converged) == (50, False)


def test_subgradient_descent_nears_the_optimum_from_above():
    X, y, _ = overlapping(2)
    best = textbook_smo(X @ X.T, y, 1.0, tol=1e-9).objective
    planes = [subgradient_descent(X, y, n_steps=n_steps) for n_steps in (30, 10_000)]
    early, late = (primal_objective(X, y, plane.w, plane.b, 1.0) for plane in planes)
    assert best < late < min(early, 1.01 * best)


@pytest.mark.parametrize("solver", [textbook_smo, projected_gradient, subgradient_descent])
@pytest.mark.parametrize(
    ("matrix", "y", "C", "cause"),
    [
        (np.eye(2), [0, 1], 1, "−1 and \\+1"),
        (np.eye(3), [-1, 1], 1, "shape"),
        (np.full((2, 2), np.nan), [-1, 1], 1, "NaN"),
        (np.eye(2), [-1, 1], -1, "C "),
    ],
)
def test_bad_input_is_refused(solver, matrix, y, C, cause):
    with pytest.raises(ValueError, match=cause):
        solver(matrix, y, C)


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="symmetric"):
        textbook_smo([[1, 2], [3, 4]], [-1, 1])
    with pytest.raises(ValueError, match="Both classes"):
        textbook_smo(np.eye(2), [1, 1])
    with pytest.raises(ValueError, match="rate below"):
        subgradient_descent(np.eye(2), [-1, 1], C=1e-6)
