"""Weighted sums of rows against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from svm_kernels.arrays import weighted_row_sums


@pytest.mark.parametrize("form_of_weights", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_array])
def test_sums_that_cancel_keep_their_digits(form, form_of_weights):
    random = np.random.default_rng(0)
    half, costs = random.normal(size=(200, 3)) * [1, 0, 1e4] + [0, 0, 1e9], random.random((2, 200))
    X, weights = np.vstack([half, half + np.array([1e-3, 0, 1e-6])]), np.hstack([costs, -costs])
    exactly = np.vectorize(Fraction, otypes=[object])
    expected = (exactly(weights) @ exactly(X)).astype(float)
    found = weighted_row_sums(form_of_weights(weights), form(X))
    assert sparse.issparse(found) == sparse.issparse(form(X))
    assert_allclose(sparse.csr_array(found).toarray(), expected, rtol=1e-14)
    assert_allclose(weighted_row_sums(weights[1], X), expected[1], rtol=1e-14)


def test_empty_columns_and_no_rows_at_all():
    X = sparse.csr_array(([2.0, 3.0], [5, 2**30], [0, 1, 2]), shape=(2, 2**31 - 1))
    found = weighted_row_sums([1, -2], X)
    assert (found.indices.tolist(), found.data.tolist()) == ([5, 2**30], [2, -6])
    assert weighted_row_sums(np.empty((1, 0)), X[:0]).nnz == 0
    assert weighted_row_sums(np.empty((2, 0)), np.empty((0, 1))).tolist() == [[0], [0]]
    with pytest.raises(ValueError, match="3 weights for 2 rows"):
        weighted_row_sums([1, 2, 3], X)
