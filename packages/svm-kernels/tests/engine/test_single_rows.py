"""A few rows against packed fixed points get the bits that the panel loop gives them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_kernels import Kernel, kernel_matrix
from svm_kernels.engine import KernelExpansion, stored_products
from svm_kernels.kernel import KERNELS

BOUNDS = [0, 0, 1, 50, 131]


def problem(n_features, density, seed=0):
    random = np.random.default_rng(seed)
    points = random.random((171, n_features)) * (random.random((171, n_features)) < density)
    points[:, n_features // 2] = 1 + random.random(171)  # Sparse rows then have a centre too.
    points[3] = 0.0
    return points[:40], points[40:], random.normal(size=(3, 131))


def assert_same_alone(expansion, X):
    together = expansion.products_in_panels(X, 2)
    for first, last in (0, 1), (3, 4), (39, 40), (2, 4):
        assert_array_equal(expansion.products(X[first:last], 2), together[..., first:last])
    return together


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("n_features", "density"), [(1, 1), (7, 1), (37, 1), (90, 0.1)])
def test_every_kernel_has_the_same_bits_alone(name, n_features, density):
    (X, Z, weights), kernel = problem(n_features, density), Kernel(name, 0.3, coef0=0.2)
    expected = weights[:, 50:] @ kernel_matrix(kernel, Z[50:], X)
    for rows, fixed in (X, Z), (sparse.csr_array(X), sparse.csr_array(Z)):
        together = assert_same_alone(KernelExpansion(kernel, fixed, weights, BOUNDS), rows)
        assert_allclose(together[-1], expected, atol=1e-9)


def test_so_do_far_rows_and_rows_that_are_shared_between_threads():
    X, Z, weights = problem(5000, 1)
    assert_same_alone(KernelExpansion(Kernel("rbf", 1e-3), Z, weights, BOUNDS), X)
    far = assert_same_alone(KernelExpansion(Kernel("rbf", 1e3), Z, weights, BOUNDS), Z[:40] + 1e-4)
    assert far.any()


@pytest.mark.parametrize("name", ["rbf", "tanimoto"])
def test_a_row_of_zeros_and_ones_does_not_feel_a_neighbour_that_is_not(name):
    X, Z, weights = problem(900, 0.05)
    expansion, X = KernelExpansion(Kernel(name, 0.01), Z > 0, weights, BOUNDS), (X > 0) * 1.0
    binary = assert_same_alone(expansion, X)
    X[-1] *= 0.5
    assert_array_equal(assert_same_alone(expansion, X)[..., :-1], binary[..., :-1])


def test_a_sparse_row_may_repeat_and_shuffle_its_features():
    _, Z, weights = problem(90, 0.1)
    expansion = KernelExpansion(Kernel(), sparse.csr_array(Z), weights, BOUNDS)
    row = sparse.csr_array(([0.5, 1.0, 0.25], [80, 3, 80], [0, 3]), (1, 90))
    assert_array_equal(expansion.products(row), expansion.products(row.toarray()))
    assert row.indices.tolist() == [80, 3, 80]


def test_stored_values_are_summed_by_group():
    X, _, weights = problem(200, 1)
    columns = np.random.default_rng(1).permutation(200)[:131]
    sums = stored_products(X, columns, weights, BOUNDS, 2)
    assert_allclose(sums[2], weights[:, 1:50] @ X[:, columns[1:50]].T)
    assert stored_products(X[:0], columns, weights, BOUNDS, 2).shape == (4, 3, 0)
