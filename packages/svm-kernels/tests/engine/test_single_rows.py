"""A few rows against packed fixed points get the bits that the panel loop gives them."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_kernels import Kernel, gram_of, kernel_matrix, kernel_product, scale_gamma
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


def test_a_row_that_was_refilled_in_place_is_not_taken_for_sorted():
    X, Z, weights = problem(90, 0.1)
    expansion, row = KernelExpansion(Kernel(), Z, weights, BOUNDS), sparse.csr_array(X[:1])
    assert row.has_canonical_format
    row.indices[:], row.data[:] = row.indices[::-1].copy(), row.data[::-1].copy()
    assert_array_equal(expansion.products(row), expansion.products(X[:1]))


@pytest.mark.parametrize("name", ["rbf", "laplacian", "chi2"])
@pytest.mark.parametrize("offset", [1e4, 1.7e9, 1.7e15])
@pytest.mark.parametrize("density", [0.05, 1])
def test_far_columns_that_are_often_zero_cost_no_digit(name, offset, density):
    X, Z, weights = problem(60, density)
    for rows in X, Z:
        rows[::3, 7] += offset
        rows[::2, 20] += 3 * offset
    differences = X[:, None] - Z
    terms = {
        "rbf": differences**2,
        "laplacian": abs(differences),
        "chi2": differences**2 / (X[:, None] + Z + 1e-30),
    }
    kernel, expected = Kernel(name, 0.1), np.exp(-0.1 * terms[name].sum(axis=2))
    found = assert_same_alone(KernelExpansion(kernel, Z, weights, BOUNDS), sparse.csr_array(X))
    assert_allclose(found.sum(axis=0), weights @ expected.T, atol=1e-10)
    tile = gram_of(kernel, np.vstack([X, Z])).tile(np.arange(171))
    assert_allclose(tile[:40, 40:171], expected, atol=1e-11)


@pytest.mark.parametrize("name", KERNELS)
def test_empty_columns_change_no_value_and_take_no_memory(name):
    (X, Z, weights), kernel = problem(90, 0.1), Kernel(name, 0.3, coef0=0.2)
    Z[:, [0, 10, 11, 89]] = 0.0  # New rows have features that the fixed ones lack.
    expected, rows = kernel_product(kernel, X, Z, weights.T), np.arange(131)
    own_sums = weights @ kernel_matrix(kernel, Z)
    X, Z = (
        sparse.csr_array((each.data, each.indices * 2**24, each.indptr), (each.shape[0], 2**31 - 1))
        for each in map(sparse.csr_array, (X, Z))
    )

    def check():
        found = assert_same_alone(KernelExpansion(kernel, Z, weights, BOUNDS), X)
        assert_allclose(found.sum(axis=0).T, expected, atol=1e-10)
        assert_allclose(kernel_product(kernel, X, Z, weights.T), expected, atol=1e-10)
        assert_allclose(gram_of(kernel, Z).apply(rows, rows, weights), own_sums, atol=1e-10)
        assert scale_gamma(Z, kernel=name) > 0

    check()  # This compiles, which is slow to trace.
    tracemalloc.start()
    check()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**23


def test_stored_values_are_summed_by_group():
    X, _, weights = problem(200, 1)
    columns = np.random.default_rng(1).permutation(200)[:131]
    sums = stored_products(X, columns, weights, BOUNDS, 2)
    assert_allclose(sums[2], weights[:, 1:50] @ X[:, columns[1:50]].T)
    assert stored_products(X[:0], columns, weights, BOUNDS, 2).shape == (4, 3, 0)
