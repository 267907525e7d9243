import numpy as np
import pytest
from scipy import sparse
from svm_kernels import Kernel, polynomial_dimension, polynomial_features


@pytest.mark.parametrize("coef0", [0.0, 2.5])
@pytest.mark.parametrize("degree", range(5))
@pytest.mark.parametrize("n_features", [1, 4])
def test_dot_products_of_the_map_are_the_kernel(n_features, degree, coef0):
    X = np.random.default_rng(degree).standard_normal((6, n_features))
    kernel = Kernel("poly", 0.7, degree, coef0)
    mapped = polynomial_features(kernel, X)
    assert mapped.shape == (6, polynomial_dimension(kernel, n_features))
    np.testing.assert_allclose(mapped @ mapped.T, (0.7 * X @ X.T + coef0) ** degree, atol=1e-10)


def test_sparse_rows_give_the_same_map():
    X, kernel = np.array([[0.0, 2.0], [3.0, 0.0]]), Kernel("poly", coef0=1)
    expected = polynomial_features(kernel, X)
    np.testing.assert_array_equal(polynomial_features(kernel, sparse.csr_array(X)), expected)


@pytest.mark.parametrize(
    ("kernel", "n_features", "cause"),
    [
        (Kernel("rbf"), 2, "poly"),
        (Kernel("poly", coef0=-1), 2, "negative coef0"),
        (Kernel("poly"), 0, "at least one feature"),
        (Kernel("poly", degree=5), 1000, "limit is 1,000,000"),
        (Kernel("poly", degree=10**9), 1, "limit is 100"),
    ],
)
def test_maps_that_cannot_be_built_are_refused(kernel, n_features, cause):
    with pytest.raises(ValueError, match=cause):
        polynomial_features(kernel, np.ones((1, n_features)))
