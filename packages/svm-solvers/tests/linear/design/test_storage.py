"""Any type and order of X gives the products of its float64 copy, bit for bit."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_solvers.linear import Design, without_empty_columns

LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "backwards": lambda X: np.repeat(X[::-1, ::-1], 2, axis=1)[::-1, ::-2],
    "swapped-bytes": lambda X: X.astype(X.dtype.newbyteorder()),
    "csr": sparse.csr_array,
}


def products(design):
    weights, factors = np.cos(np.arange(design.size)), np.sin(np.arange(design.n_rows))
    by_feature = design.combination(factors), design.column_squares(factors)
    by_row = design.times(weights), design.squared_norms
    return np.concatenate([*by_feature, *by_row, design.outer_products(factors).ravel()])


@pytest.mark.parametrize("density", [1, 0.2])
@pytest.mark.parametrize("dtype", [np.dtype(code) for code in "?bBhHiIqQefd"], ids=str)
def test_every_type_and_layout_has_the_bits_of_its_float64_copy(dtype, density):
    random = np.random.default_rng(0)
    values = random.uniform(0 if dtype.kind == "u" else -100, 100, (4000, 45))
    X = (values * (random.random(values.shape) < density)).astype(dtype)
    expected = products(Design(X.astype(np.float64), 2.0))
    for name, layout in LAYOUTS.items():
        if (name, dtype) != ("csr", np.float16):  # which SciPy lacks
            assert_array_equal(products(Design(layout(X), 2.0)), expected, name)


def test_repeated_entries_add_up_without_overflow_and_x_is_left_alone():
    n_rows = 20_000
    parts = np.full(3 * n_rows, 200, np.uint8), np.tile([50, 7, 50], n_rows)
    X = sparse.csr_array((*parts, np.arange(n_rows + 1) * 3), (n_rows, 100))
    assert_allclose(Design(X, 0.0).squared_norms, 400**2 + 200**2)
    assert X.indices[:3].tolist() == [50, 7, 50]


def test_a_misleading_sample_does_not_make_full_data_sparse():
    X = np.ones((3100, 20), np.float32)
    X[::100] = 0
    assert np.shares_memory(Design(X).X, X)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))])
def test_a_copy_of_a_design_reads_its_own_data(duplicate):
    X = np.ones((4000, 20), np.float32)
    twin = duplicate(Design(X))
    X[:] = 0
    assert (twin.times(np.ones(21)) == 21).all()


def test_a_matrix_that_was_refilled_in_another_order_is_sorted_again(data):
    X, _ = data(200, 100, 0.05)
    expected = products(Design(X.copy()))
    assert X.has_canonical_format  # SciPy now remembers this.
    for first, last in pairwise(X.indptr):
        for entries in X.indices, X.data:
            entries[first:last] = entries[first:last][::-1].copy()
    assert_array_equal(products(Design(X)), expected)


@pytest.mark.parametrize("n_entries", [0, 500, 50_000])
def test_a_wide_matrix_loses_its_empty_columns_and_nothing_else(n_entries):
    random = np.random.default_rng(0)
    X = sparse.random_array((50, 40_000), density=n_entries / 2e6, format="csr", rng=random)
    narrow, columns = without_empty_columns(X)
    assert len(columns) == max(len(set(X.indices)), 1)
    assert narrow.nnz == X.nnz
    assert (narrow != X[:, columns]).nnz == 0
