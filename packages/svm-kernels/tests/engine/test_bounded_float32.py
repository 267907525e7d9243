import numpy as np
import pytest
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.engine import KernelExpansion, bounded_products


def exact_rough_and_errors(kernel, X, Z, weights):
    bounds = [0, 0, 7, Z.shape[0]]
    exact = KernelExpansion(kernel, Z, weights, bounds).products(X)
    return exact, *bounded_products(KernelExpansion(kernel, Z, weights, bounds), X, 2)


@pytest.mark.parametrize("seed", range(60))
def test_the_error_stays_within_its_bound(seed):
    random = np.random.default_rng(seed)
    n_features = random.choice([1, 3, 40, 600])
    points = random.standard_t(random.choice([2, 50]), (170, n_features))
    points *= random.random(points.shape) < random.choice([0.1, 1])
    points[:20] = points[100:120]
    points = sparse.csr_array(points) if seed % 3 == 0 else points + random.choice([0, 1e6])
    weights = random.normal(size=(3, 70)) * random.choice([1e-50, 1, 1e4])
    weights[0] = np.abs(weights).max()  # No error cancels another.
    kernel = Kernel("rbf", 10 ** random.uniform(-6, 3) / n_features)
    exact, rough, errors = exact_rough_and_errors(kernel, points[:100], points[100:], weights)
    assert (np.abs(rough - exact) <= errors[:, None]).all()


@pytest.mark.parametrize("distance", [1e4, 1e30, 1e100])
def test_the_bound_is_small_except_where_float32_cannot_reach(distance):
    X, Z = np.random.default_rng(0).normal(size=(2, 50, 4))
    X[0] *= distance
    kernel, weights = Kernel("rbf", 0.25), np.ones((1, 50))
    _, rough, errors = exact_rough_and_errors(kernel, X, Z, weights)
    assert np.isinf(errors[:, 0]).all()
    assert errors[:, 1:].max() < 1e-3
    assert np.isfinite(rough).all()
    assert np.isinf(exact_rough_and_errors(kernel, Z, X, weights)[2]).all()
