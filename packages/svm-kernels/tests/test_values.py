"""Kernel values against their formulas, written out slowly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_kernels import Kernel, gram_of, kernel_matrix, kernel_product, scale_gamma
from svm_kernels.arrays import sample_rows
from svm_kernels.engine import KernelExpansion
from svm_kernels.engine.layouts import BitPoints, IndicatorPoints
from svm_kernels.gram import computed
from svm_kernels.gram.cached import CachedGram, HeldGram
from svm_kernels.kernel import Formula, table
from svm_runtime import compiled
from svm_runtime.simd import exp2, load, store, width

KERNELS = [
    Kernel("linear"),
    Kernel("rbf", 0.3),
    Kernel("rbf", 0.0),
    Kernel("poly", 0.3, 3, 0.5),
    Kernel("poly", 0.3, 0),
    Kernel("sigmoid", 0.3, coef0=-0.5),
    Kernel("tanimoto"),
    Kernel("laplacian", 0.3),
    Kernel("chi2", 0.3),
    Kernel("intersection"),
]


def by_formula(kernel, X, Z):
    return np.array([row_by_formula(kernel, x, Z) for x in X])


def row_by_formula(kernel, x, Z):
    dots, gamma = Z @ x, kernel.gamma
    with np.errstate(invalid="ignore"):
        return {
            "linear": lambda: dots,
            "poly": lambda: (gamma * dots + kernel.coef0) ** kernel.degree,
            "rbf": lambda: np.exp(-gamma * ((Z - x) ** 2).sum(axis=1)),
            "sigmoid": lambda: np.tanh(gamma * dots + kernel.coef0),
            "tanimoto": lambda: np.nan_to_num(dots / (x @ x + (Z * Z).sum(axis=1) - dots), nan=1),
            "laplacian": lambda: np.exp(-gamma * abs(Z - x).sum(axis=1)),
            "chi2": lambda: np.exp(-gamma * np.nansum((Z - x) ** 2 / (Z + x), axis=1)),
            "intersection": lambda: np.minimum(Z, x).sum(axis=1),
        }[kernel.name]()


def allowed(kernel, X):
    return abs(X) if kernel.definition.forbids_negatives else X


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
    X, Z = allowed(kernel, X), allowed(kernel, Z)
    expected, weights = by_formula(kernel, X, Z), random.normal(size=(n_columns, 3))
    forms = np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix
    X, Z = forms[seed % 4](X), forms[seed // 3](Z)
    assert_allclose(kernel_matrix(kernel, X, Z), expected, atol=1e-12)
    assert_allclose(kernel_product(kernel, X, Z, weights), expected @ weights, atol=1e-10)
    groups = KernelExpansion(kernel, Z, weights.T, [0, 0, 1, n_columns]).products_in_panels(X, 1)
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
    X = allowed(kernel, points(900, n_features, density)) / np.sqrt(n_features * density)
    assert_accurate(gram_of(kernel, X), by_formula(kernel, X, X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("kernel", "n_features", "density", "layout"),
    [
        (Kernel("rbf", 0.01), 131, 0.5, BitPoints),
        (Kernel("tanimoto"), 700, 0.4, BitPoints),
        (Kernel("rbf", 0.1), 500, 0.02, IndicatorPoints),
        (Kernel("tanimoto"), 500, 0.004, IndicatorPoints),
    ],
)
def test_zeros_and_ones_are_counted(kernel, n_features, density, layout, form):
    X = points(900, n_features, density) != 0
    gram = gram_of(kernel, form(X))
    assert isinstance(gram.engine.row_points, layout)
    assert_accurate(gram, by_formula(kernel, 1.0 * X, 1.0 * X))
    assert_allclose(gram.tile(np.arange(64)).diagonal(), 1, atol=2e-6)


@pytest.mark.parametrize("density", [0.02, 0.5])
def test_counted_dot_products_are_exact(density):
    X = 1.0 * (points(900, 300, density) != 0)
    tile = gram_of(Kernel("poly", degree=1), X).tile(np.arange(900))
    assert_array_equal(tile[:, :900], X @ X.T)


@pytest.mark.parametrize("fault", ["a two", "a long row"])
def test_a_late_row_that_cannot_be_counted_is_noticed(fault):
    X, kernel = 1.0 * (points(900, 300, 0.02) != 0), Kernel("rbf", 0.01)
    X[-1] = {"a two": 2 * X[0], "a long row": 1}[fault]
    assert_accurate(gram_of(kernel, X), by_formula(kernel, X, X))


@pytest.mark.parametrize("kernel", [Kernel("linear"), Kernel("rbf", 0.01)], ids=str)
@pytest.mark.parametrize("density", [0.1, 1])
def test_large_data_in_float64_is_packed_a_part_at_a_time(kernel, density, monkeypatch):
    monkeypatch.setattr(computed, "_MOST_IN_FLOAT64", 5000)
    monkeypatch.setattr(computed, "_CHEAP_IN_FLOAT64", 30_000)
    X = points(900, 160, density)
    gram, expected = gram_of(kernel, X), by_formula(kernel, X, X)
    assert_accurate(gram, expected)
    cached, rows = gram.in_float64().with_cache(10**7), np.arange(900)
    cached.apply(rows, rows[:400], np.ones((1, 400)), keep=True)
    assert_allclose(cached.tile(rows[:500])[:, :500], expected[:500, :500], atol=1e-12)


@pytest.mark.parametrize("kernel", [Kernel("linear"), Kernel("rbf", 0.01)], ids=str)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8, bool])
@pytest.mark.parametrize("density", [0.1, 1])
def test_any_type_of_number_gives_the_bits_of_its_float64_copy(kernel, form, dtype, density):
    X = form(abs(3 * points(700, 50, density)).astype(dtype))
    own, copy = gram_of(kernel, X), gram_of(kernel, X.astype(float))
    rows, weights = np.arange(700), points(2, 700)
    assert scale_gamma(X) == scale_gamma(X.astype(float))
    assert_array_equal(own.tile(rows), copy.tile(rows))
    assert_array_equal(own.apply(rows, rows, weights), copy.apply(rows, rows, weights))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("summaries", [slice(None, None, 100), "sampled"])
def test_no_order_of_sparse_rows_fills_them_in(summaries, form):
    X = points(3100, 400, 0.01)
    if summaries == "sampled":  # The worst luck, which only sparse input is checked against.
        summaries, form = sample_rows(np.arange(3100)[:, None])[0].astype(int), sparse.csr_array
    X[summaries, :50] = 1.0
    assert len(gram_of(Kernel(), form(X)).engine.row_points.values) == np.count_nonzero(X)


def test_tanimoto_keeps_the_digits_of_tiny_rows():
    X = abs(points(700, 5)) * np.where(np.arange(700) % 2, 1e-30, 1)[:, None]
    tile = gram_of(Kernel("tanimoto"), X).tile(np.arange(64))
    assert_allclose(tile, by_formula(Kernel("tanimoto"), X[:64], X[:64]), atol=1e-12)


@pytest.mark.parametrize("name", ["chi2", "intersection"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_forbidden_negative_value_is_named_by_its_column(name, form):
    X = np.eye(30)
    X[6, 4] = -2
    for call in gram_of, kernel_matrix, lambda kernel, X: kernel_matrix(kernel, np.eye(30), X):
        with pytest.raises(ValueError, match="column 4 holds -2"):
            call(Kernel(name), form(X))


def assert_accurate(gram, expected):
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


@pytest.mark.parametrize("name", ["laplacian", "chi2"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scale_gamma_is_one_over_the_mean_distance_from_the_mean(name, form):
    X, counts = abs(points(50, 4, 0.5)) * [1, 0, 2, 3], np.arange(50) % 4
    copies = X.repeat(counts, 0)
    distances = -np.log(row_by_formula(Kernel(name), copies.mean(axis=0), copies))
    assert scale_gamma(form(X), 1.0 * counts, kernel=name) == pytest.approx(1 / distances.mean())
    assert scale_gamma(form(np.full((7, 3), 0.1)), kernel=name) == 1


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


@pytest.mark.parametrize("name", table.KERNELS)
def test_the_table_says_which_formulas_sum_something_other_than_products(name):
    row = table.KERNELS[name]
    has_own_term = type(row.formula(Kernel(name))).term is not Formula.term
    assert has_own_term == (row.basis is table.Basis.FEATURE_SUM)
