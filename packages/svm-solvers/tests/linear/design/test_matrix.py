"""A design's products against plain matrix products."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from svm_solvers.linear import (
    Design,
)


@pytest.mark.parametrize("density", [1.0, 0.1])
def test_a_designs_products_equal_plain_matrix_products(data, density):
    X, _ = data(9000, 50, density)
    design, random = Design(X, 2.0, 2), np.random.default_rng(0)
    plain = np.column_stack([X if density == 1 else X.toarray(), np.full(9000, 2.0)])
    weights, factors = random.normal(size=51), random.normal(size=9000).round()
    assert_allclose(design.times(weights), plain @ weights)
    assert_allclose(design.combination(factors), factors @ plain)
    assert_allclose(design.squared_norms, np.square(plain).sum(axis=1))
    assert_allclose(design.outer_products(factors), np.tril(plain.T * factors @ plain), atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 1), (64, 5), (65, 31), (200, 32), (130, 70), (3000, 100)])
def test_outer_products_match_a_plain_matrix_product_at_every_block_edge(data, shape):
    X, _ = data(*shape)
    factors = np.random.default_rng(2).choice([-1.5, 0, 2], len(X))
    rows = np.column_stack([X, np.full(len(X), 3.0)])
    found = Design(X, 3.0, n_threads=2).outer_products(factors)
    assert_allclose(np.tril(found), np.tril(rows.T * factors @ rows), atol=1e-9)
