"""Kernel values against their formulas, written out slowly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_kernels import Kernel, gram_of, kernel_matrix, kernel_product, scale_gamma
from svm_kernels.engine import grouped_products
from svm_kernels.gram.cached import CachedGram, HeldGram
from svm_kernels.runtime import compiled
from svm_kernels.simd import exp2, load, store, width

KERNELS = [
    Kernel("linear"),
    Kernel("rbf", 0.3),
    Kernel("rbf", 0.0),
    Kernel("poly", 0.3, 3, 0.5),
    Kernel("poly", 0.3, 0),
    Kernel("sigmoid", 0.3, coef0=-0.5),
]


def by_formula(kernel, X, Z):
    dots = X @ Z.T
    if kernel.name == "rbf":
        return np.array([np.exp(-kernel.gamma * ((Z - x) ** 2).sum(axis=1)) for x in X])
    inner = kernel.gamma * dots + kernel.coef0
    return {"linear": dots, "poly": inner**kernel.degree, "sigmoid": np.tanh(inner)}[kernel.name]


def points(n_rows, n_features, density=1.0, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(n_rows, n_features)) * (
        random.random((n_rows, n_features)) < density
    )


@compiled
def exp2_in_place(values):
    for at in range(0, len(values), width(values)):
        store(values, at, exp2(load(values, at)))


@pytest.mark.parametrize(("dtype", "lowest"), [(np.float32, -63), (np.float64, -899)])
def test_the_exponential_is_within_three_ulps(dtype, lowest):
    exponents = np.random.default_rng(0).uniform(lowest, 1, 2**17).astype(dtype)
    exponents[:4] = 0, -1, -np.inf, -1e30
    found, exact = exponents.copy(), np.exp2(exponents[4:].astype(np.longdouble))
    exp2_in_place(found)
    assert found[:4].tolist() == [1, 0.5, 0, 0]
    assert (np.abs(found[4:] - exact) / np.spacing(exact.astype(dtype))).max() <= 3


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("seed", range(12))
def test_any_shape_and_storage_gives_the_formulas_values(kernel, seed):
    random = np.random.default_rng(seed)
    n_rows, n_columns, n_features = random.integers(1, [200, 80, 40])
    density = random.choice([0.05, 0.2, 1])
    X, Z = points(n_rows, n_features, density, seed), points(n_columns, n_features, density, 99)
    expected, weights = by_formula(kernel, X, Z), random.normal(size=(n_columns, 3))
    forms = np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix
    X, Z = forms[seed % 4](X), forms[seed // 3](Z)
    assert_allclose(kernel_matrix(kernel, X, Z), expected, atol=1e-12)
    assert_allclose(kernel_product(kernel, X, Z, weights), expected @ weights, atol=1e-10)
    groups = grouped_products(kernel, X, Z, weights.T, [0, 0, 1, n_columns])
    assert_allclose(groups[1], np.outer(weights[0], expected[:, 0]), atol=1e-10)
    assert_allclose(groups.sum(axis=0).T, expected @ weights, atol=1e-10)


def test_many_rows_go_through_in_batches():
    X, Z = points(3000, 1500, seed=1), points(5, 1500)
    kernel = Kernel(gamma=1e-3)
    assert_allclose(kernel_matrix(kernel, Z, X), by_formula(kernel, Z, X), atol=1e-12)


def test_repeated_sparse_entries_add_up():
    X = sparse.csr_array(([1.0, 2.0], [3, 3], [0, 2]), shape=(1, 50))
    assert kernel_matrix(Kernel("linear"), X) == [[9.0]]
    assert X.nnz == 2


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize(("n_features", "density"), [(5, 1), (70, 1), (300, 0.1)])
def test_a_gram_is_as_accurate_as_it_says_on_any_threads(kernel, n_features, density):
    X = points(900, n_features, density) / np.sqrt(n_features * density)
    expected, gram = by_formula(kernel, X, X), gram_of(kernel, X)
    rows, weights = np.random.default_rng(0).permutation(900)[:333], points(2, 333)
    for each in gram, gram.in_float64(), gram_of("precomputed", expected):
        tile = each.tile(rows)
        error = np.abs(tile[:, :333] - expected[np.ix_(rows, rows)])
        assert (error <= 30 * np.outer(each.rounding[rows], each.reach[rows])).all()
        assert np.isfinite(tile).all()
        product = each.apply(np.arange(900), rows, weights)
        assert_allclose(product, weights @ expected[rows], atol=1e-3)
        assert_array_equal(each.with_threads(2).apply(np.arange(900), rows, weights), product)
        exact = each.apply_exactly(np.arange(900), rows, weights)
        assert_allclose(exact, weights @ expected[rows], atol=1e-11)


@pytest.mark.parametrize(
    ("n_bytes", "n_rows", "kind"),
    [(1, 700, CachedGram), (4e5, 700, CachedGram), (4e6, 700, CachedGram), (1e9, None, HeldGram)],
)
def test_a_cache_changes_nothing_as_the_rows_shrink_and_grow(n_bytes, n_rows, kind):
    plain = gram_of(Kernel(gamma=0.003), points(700, 150))
    cached = plain.with_cache(int(n_bytes)) if n_rows else plain.holding(np.arange(700))
    random = np.random.default_rng(0)
    assert isinstance(cached, kind)
    rows = np.arange(700)
    for step in range(60):
        if step % 3 == 0:
            newcomers = random.choice(700, 400 if step % 21 == 18 else 15)
            rows = np.union1d(rows[random.random(len(rows)) < 0.8], newcomers)
        columns, weights = random.choice(rows, 50, replace=False), random.normal(size=(2, 50))
        assert_array_equal(cached.tile(columns)[:, :50], plain.tile(columns)[:, :50])
        found = cached.apply(rows, columns, weights, keep=True)
        assert_allclose(found, plain.apply(rows, columns, weights), atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scale_gamma_counts_weights_as_copies(form):
    X, counts = points(50, 4, 0.5) + np.array([0, 0, 0, 1e3]), np.arange(50) % 4
    assert scale_gamma(form(X)) == pytest.approx(1 / (4 * X.var()))
    assert scale_gamma(form(X), 1.0 * counts) == pytest.approx(1 / (4 * X.repeat(counts, 0).var()))
    assert scale_gamma(form(np.full((7, 3), 0.1))) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Kernel("cubic"), "must be one of"),
        (lambda: Kernel(gamma=-1), "gamma"),
        (lambda: Kernel(degree=1.5), "degree"),
        (lambda: kernel_matrix(Kernel(), [[1]], [[1, 2]]), "1 features|2 and 1"),
        (lambda: kernel_matrix(Kernel(), [1, 2]), "two dimensions"),
        (lambda: kernel_matrix(Kernel(), [[np.nan]], [[1]]), "NaN"),
        (lambda: kernel_matrix(Kernel("poly", degree=400), [[9]]), "overflow"),
        (lambda: kernel_product(Kernel(), [[1]], [[1]], [1, 2]), "2 weights for 1"),
        (lambda: gram_of(Kernel(), [[np.nan], [1]]), "NaN"),
        (lambda: gram_of(Kernel(), np.empty((0, 3))), "empty"),
        (lambda: gram_of("precomputed", [[np.inf]]), "infinity"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_matrix_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match="kernel_product"):
        kernel_matrix(Kernel(), np.zeros((2_000_000, 1)))
