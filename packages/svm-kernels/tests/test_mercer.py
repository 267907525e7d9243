import numpy as np
import pytest
from scipy import sparse
from svm_kernels import Kernel, kernel_matrix, mercer_check


@pytest.mark.parametrize("scale", [1e-3, 1.0, 1e3])
@pytest.mark.parametrize("kernel", [Kernel("linear"), Kernel("poly", coef0=1), Kernel("rbf")])
def test_true_kernels_pass_even_when_singular(kernel, scale):
    X = scale * np.random.default_rng(0).standard_normal((40, 3))
    assert mercer_check(kernel_matrix(kernel, np.vstack([X, X[:5]]))).passed


@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_a_negative_eigenvalue_fails_at_any_scale(scale):
    check = mercer_check(scale * np.array([[1, 2], [2, 1]]))
    np.testing.assert_allclose(check.eigenvalues, [-scale, 3 * scale])
    assert check.symmetric
    assert not check.passed


def test_asymmetry_fails_though_the_eigenvalues_are_positive():
    check = mercer_check([[2, 1], [0, 2]])
    assert check.eigenvalues.min() > 0
    assert not check.symmetric
    assert not check.passed


def test_sparse_and_zero_matrices_pass():
    assert mercer_check(sparse.eye_array(3)).passed
    assert mercer_check(np.zeros((2, 2))).passed


@pytest.mark.parametrize(
    ("K", "cause"), [(np.ones((2, 3)), "square"), (np.ones((0, 0)), "square"), ([[np.nan]], "NaN")]
)
def test_bad_matrices_are_refused(K, cause):
    with pytest.raises(ValueError, match=cause):
        mercer_check(K)


@pytest.mark.parametrize("n_rows", [5, 50, 500])
def test_a_singular_matrix_in_float32_passes(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3)).astype(np.float32)
    assert mercer_check(X @ X.T).passed
    assert not mercer_check(X @ X.T - np.float32(0.01) * np.eye(n_rows, dtype=np.float32)).passed
