"""The five kernel estimators against scikit-learn and the optimality conditions."""

import numpy as np
import pytest
import svm_estimators
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from svm_estimators import SVC, SVR, NuSVC, OneClassSVM
from svm_kernels import Kernel
from svm_kernels.engine import KernelExpansion, bounded_products_pay

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def problem(name, n_rows=120, n_classes=2, seed=0, n_features=6):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n_rows) % n_classes)
    X = random.normal(size=(n_rows, n_features)) + 1.5 * np.eye(n_features)[y]
    return X, np.sin(X[:, 0]) + 0.3 * random.normal(size=n_rows) if "SVR" in name else y


def values(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def kkt_gap(model, X, y, weights=None):
    """The KKT gap of a model with one machine, from its public attributes alone."""
    X = np.asarray(dense(X), float)
    beta = np.zeros(len(X))
    beta[model.support_] = dense(model.dual_coef_)[0]
    settings = {"gamma": model.gamma, "coef0": model.coef0}
    sums = pairwise_kernels(X, metric=model.kernel, filter_params=True, **settings) @ beta
    caps = getattr(model, "C", 1.0) * (np.ones(len(X)) if weights is None else weights)

    def gap(scores, beta, lower, upper):
        slack = 1e-12 * np.abs(beta).max()
        rising, falling = scores[beta < upper - slack], scores[beta > lower + slack]
        return rising.max(initial=-np.inf) - falling.min(initial=np.inf)

    if isinstance(model, OneClassSVM):
        return gap(-sums, beta, 0, caps)
    if isinstance(model, SVC | NuSVC):
        signs = np.where(y == model.classes_[1], 1.0, -1.0)
        caps *= np.abs(beta).sum() / (model.nu * caps.sum()) if isinstance(model, NuSVC) else 1
        return gap(signs - sums, beta, np.minimum(signs * caps, 0), np.maximum(signs * caps, 0))
    up = y - sums - getattr(model, "epsilon", 0), beta.clip(0), 0 * caps, caps
    down = y - sums + getattr(model, "epsilon", 0), beta.clip(max=0), -caps, 0 * caps
    return gap(*np.hstack([up, down])) if isinstance(model, SVR) else max(gap(*up), gap(*down))


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 30, "gamma": 0.001},
        {"kernel": "linear"},
        {"kernel": "poly", "gamma": 1 / 30, "coef0": 1},
    ],
    ids=str,
)
def test_tumours_match_scikit_learn(settings):
    X, y = load_breast_cancer(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    ours, theirs = (kind(tol=1e-6, **settings).fit(X, y) for kind in (SVC, svm.SVC))
    assert_array_equal(ours.support_, theirs.support_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(
    ("name", "n_classes"), [*((name, 2) for name in NAMES), ("SVC", 4), ("NuSVC", 3)]
)
def test_attributes_have_scikit_learns_values_shapes_and_types(name, n_classes, kernel, form):
    X, y = problem(name, n_classes=n_classes)
    X = form(X + 3 * (name == "OneClassSVM"))
    settings = {"kernel": kernel, "tol": 1e-9} | ({"nu": 0.7} if name == "NuSVC" else {})
    ours, theirs = (getattr(m, name)(**settings).fit(X, y) for m in (svm_estimators, svm))
    public = [key for key in vars(theirs) if key.endswith("_") and not key.startswith("_")]
    for key in [*public, "n_support_", *(["coef_"] if kernel == "linear" else [])]:
        mine, reference = getattr(ours, key), getattr(theirs, key)
        assert type(mine) is type(reference), key
        assert np.shape(mine) == np.shape(reference), key
        assert getattr(mine, "dtype", None) == getattr(reference, "dtype", None), key
        if key != "n_iter_":
            assert_allclose(dense(mine), dense(reference), rtol=1e-4, atol=2e-3, err_msg=key)
    assert hasattr(ours, "coef_") == (kernel == "linear")


@pytest.mark.parametrize("seed", range(60))
def test_random_settings_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    name = NAMES[seed % 5]
    n_rows = random.choice([40, 150, 700])
    X, y = problem(name, n_rows, random.integers(2, 4), seed)
    X[random.random(X.shape) < (zeros := random.choice([0, 0.85]))] = 0
    X = np.pad(X, [(0, 0), (0, 20 if zeros and seed % 2 else 0)])  # Narrow rows are never sparse.
    X = X.astype(random.choice(["float32", "float64"]), order=random.choice(["C", "F"]))
    new = random.normal(size=(30, X.shape[1]))
    if random.random() < 0.4:
        X = random.choice([sparse.csr_array, sparse.csc_matrix, sparse.coo_array])(X)
    weights = random.uniform(0.5, 2, n_rows) if random.random() < 0.5 else None
    # With a linear kernel on overlapping data, the ν forms can have w = 0 and no scale.
    kernels = ["rbf", "poly"] + ([] if name in ("NuSVC", "OneClassSVM") else ["linear"])
    settings = {"kernel": str(random.choice(kernels)), "gamma": 0.2, "coef0": 0.5, "tol": 1e-7}
    # If ν·n / 2 is whole, a class may have no free vector, and the intercept is not unique.
    settings |= {"nu": 0.777} if name == "NuSVC" else {}
    ours, theirs = (getattr(m, name)(**settings).fit(X, y, weights) for m in (svm_estimators, svm))
    if "SVC" in name:
        ours.decision_function_shape = theirs.decision_function_shape = "ovo"
    expected = values(theirs, new)
    assert expected.std() > 1e-3
    assert ours.kkt_gap_ <= 1e-7
    if len(ours.intercept_) == 1:
        assert kkt_gap(ours, X, y, weights) <= 1.5e-7
    # scikit-learn rounds the kernel to float32, so its own error grows with the multipliers.
    allowed = 2e-4 * np.abs(expected).max() + 1e-6 * np.abs(dense(theirs.dual_coef_)).sum()
    assert_allclose(values(ours, new), expected, atol=allowed)


@pytest.mark.parametrize("name", NAMES)
def test_row_order_and_label_names_change_nothing(name):
    X, y = problem(name, 200)
    order = np.random.default_rng(1).permutation(200)
    renamed = np.array(["yes", "no"])[y] if "SVC" in name else y
    kind = getattr(svm_estimators, name)
    first, second = kind(tol=1e-8).fit(X, y), kind(tol=1e-8).fit(X[order], renamed[order])
    assert_allclose(values(second, X), values(first, X) * (-1 if "SVC" in name else 1), atol=1e-6)


@pytest.mark.parametrize(("name", "n_classes"), [*((name, 2) for name in NAMES), ("SVC", 3)])
def test_precomputed_and_callable_kernels_equal_the_built_in_one(name, n_classes):
    X, y = problem(name, 700, n_classes)
    kind, new = getattr(svm_estimators, name), X[:20] + 0.1
    expected = values(kind(gamma=1 / 6, tol=1e-8).fit(X, y), new)
    stored = kind(kernel="precomputed", tol=1e-8).fit(rbf_kernel(X), y)
    assert_allclose(values(stored, rbf_kernel(new, X)), expected, atol=1e-6)
    assert_allclose(values(kind(kernel=rbf_kernel, tol=1e-8).fit(X, y), new), expected, atol=1e-6)


def test_a_callable_kernel_can_take_strings():
    def shared_letters(left, right):
        return np.array([[len(set(a) & set(b)) for b in right] for a in left], float)

    model = SVC(kernel=shared_letters, C=10).fit(["abc", "abd", "xyz", "wxy"], [0, 0, 1, 1])
    assert model.predict(["ab", "yz"]).tolist() == [0, 1]


@pytest.mark.parametrize("break_ties", [False, True])
def test_votes_and_scores_match_scikit_learn(break_ties):
    X, y = problem("SVC", 200, 5)
    new = np.random.default_rng(2).normal(size=(500, 6))
    ours, theirs = (k(break_ties=break_ties, tol=1e-9).fit(X, y) for k in (SVC, svm.SVC))
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-5)


def test_one_vs_rest_is_one_binary_machine_for_each_class():
    X, y = problem("SVC", 150, 3)
    model = SVC(multi_class="ovr", kernel="linear", tol=1e-8).fit(X, y)
    machines = [SVC(kernel="linear", tol=1e-8).fit(X, y == k) for k in range(3)]
    expected = np.column_stack([machine.decision_function(X) for machine in machines])
    assert_allclose(model.decision_function(X), expected, atol=1e-6)
    assert_allclose(X @ model.coef_.T + model.intercept_, expected, atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"C": 1e4, "gamma": 1e-3},
        {"C": 10, "gamma": 0.2, "tol": 1e-10},
        {"C": 10, "gamma": 0.2, "shrinking": False},
        {"C": 100, "kernel": "linear"},
    ],
    ids=str,
)
def test_the_true_gap_is_within_the_tolerance(settings):
    X, y = problem("SVC", 2500)
    model = SVC(**settings).fit(X, y)
    assert model.stop_reason_ == "converged"
    assert kkt_gap(model, X, y) <= 1.5 * model.tol
    assert 0 <= model.duality_gap_ <= model.tol * model.C * len(model.support_)


@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 6), (2, 200), (3, 200)])
def test_any_number_of_threads_gives_the_same_bits(n_classes, n_features):
    X, y = problem("SVC", 2400, n_classes, n_features=n_features)
    one, two = (SVC(n_jobs=n, cache_size=6, probability=True).fit(X, y) for n in (1, 2))
    assert_array_equal(one.dual_coef_, two.dual_coef_)
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))


@pytest.mark.parametrize("name", NAMES)
def test_a_warm_start_needs_fewer_steps_for_the_same_answer(name):
    X, y = problem(name, 900)
    model = getattr(svm_estimators, name)(tol=1e-6, warm_start=True).fit(X, y)
    cold_steps, cold_values = np.sum(model.n_iter_), values(model, X)
    assert np.sum(model.fit(X, y).n_iter_) < cold_steps / 2
    assert_allclose(values(model, X), cold_values, atol=1e-4)
    other_X, other_y = problem(name, 500, seed=1)
    expected = getattr(svm_estimators, name)(tol=1e-6).fit(other_X, other_y)
    assert_allclose(values(model.fit(other_X, other_y), X), values(expected, X), atol=1e-4)


@pytest.mark.parametrize("n_rows", [100, 1500])
@pytest.mark.parametrize("limit", [{"max_iter": 5}, {"max_time": 1e-9}], ids=str)
def test_a_limit_stops_the_fit_with_a_warning(limit, n_rows):
    X, y = problem("SVC", n_rows)
    with pytest.warns(ConvergenceWarning, match="terminated early"):
        model = SVC(**limit).fit(X, y)
    assert (model.stop_reason_, model.fit_status_) == (next(iter(limit)), 1)
    assert model.n_iter_[0] == limit.get("max_iter", 0)
    assert np.isfinite(model.decision_function(X)).all()


def test_verbose_shows_a_bar_on_standard_error(capsys):
    SVC(verbose=True).fit(*problem("SVC", 1500))
    output = capsys.readouterr()
    assert "100%" in output.err
    assert not output.out


def test_inputs_are_not_modified():
    X, y = problem("SVC")
    unsorted = sparse.csr_array(X)[:, ::-1]
    weights, before = np.ones(len(y)), (unsorted.indices.copy(), unsorted.data.copy())
    for array in X, y, weights:
        array.flags.writeable = False
    for data in X, unsorted:
        assert SVC(class_weight={0: 2}).fit(data, y, weights).score(data, y) > 0.8
    assert_array_equal((unsorted.indices, unsorted.data), before)


X4, Y4 = np.array([[0.0], [1], [2], [3]]), np.array([0, 0, 1, 1])


@pytest.mark.parametrize(
    ("model", "arguments", "cause"),
    [
        (SVC(), (X4 * np.nan, Y4), "NaN"),
        (SVC(gamma=0.0), (X4 + np.inf, Y4), "X contains infinity"),
        (SVC(kernel="linear"), (sparse.csr_array(X4 * np.nan), Y4), "X contains NaN"),
        (SVC(kernel="precomputed"), (np.diag([1, 1, 1, np.nan]), Y4), "X contains NaN"),
        (SVR(kernel="sigmoid"), (np.diag([1, 1, 1, -np.inf]), Y4), "X contains infinity"),
        (SVR(kernel="poly", degree=0, gamma=1), (np.diag([1, 1, 1, np.nan]), Y4), "X contains NaN"),
        (SVC(), (X4 + np.inf, Y4), "infinity"),
        (SVC(), (X4[:0], Y4[:0]), "0 sample"),
        (SVC(), (X4, Y4 * 0), "got 1 class"),
        (SVC(), (X4, Y4[:3]), "inconsistent numbers"),
        (SVC(), (X4, Y4 + 0.5), "Unknown label type"),
        (SVC(), (X4, Y4, [1, -1, 1, 1]), "negative"),
        (SVC(), (X4, Y4, [1, 1]), "incompatible shapes"),
        (SVC(), (X4, Y4, [1, 1, 0, 0]), "1 class with a weight"),
        (SVC(class_weight={0: -1}), (X4, Y4), "class_weight"),
        (SVC(C=0), (X4, Y4), "'C' parameter of SVC"),
        (SVC(gamma=np.nan), (X4, Y4), "'gamma' parameter"),
        (SVC(kernel="cubic"), (X4, Y4), "'kernel' parameter"),
        (SVC(n_jobs=0), (X4, Y4), "'n_jobs' parameter"),
        (SVC(kernel="precomputed"), (X4, Y4), "square matrix"),
        (SVC(kernel=lambda a, b: np.eye(3)), (X4, Y4), "3 rows for 4"),
        (NuSVC(nu=0.9), (X4, [0, 1, 1, 1]), "infeasible"),
        (SVR(epsilon=-1), (X4, Y4), "'epsilon' parameter"),
        (SVR(), (X4, Y4 * np.nan), "NaN"),
        (OneClassSVM(nu=0), (X4,), "'nu' parameter"),
    ],
)
def test_bad_input_names_its_cause(model, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(*arguments)


def test_a_sparse_matrix_with_a_wild_index_is_refused():
    X = sparse.csr_array(np.eye(4))
    X.indices[0] = 10**6
    with pytest.raises(ValueError, match="indices outside"):
        SVC().fit(X, Y4)


def test_what_cannot_fit_in_memory_is_refused_before_it_starts():
    with pytest.raises(MemoryError, match=r"50,000 classes needs [\d,.]+ GB.*LinearSVC"):
        SVC().fit(np.arange(100_000.0)[:, None], np.arange(100_000) // 2)
    X = np.arange(1e6)[:, None]
    with pytest.raises(MemoryError, match=r"8,000.0 GB.*depends on the other points"):
        SVC(kernel=lambda A, B: A @ B.T / B.max()).fit(X, np.arange(10**6) % 2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "ovo"), (4, "ovo"), (4, "ovr")])
def test_many_rows_get_the_labels_of_float64_even_on_the_boundary(n_classes, multi_class, form):
    X, y = problem("SVC", 1500, n_classes)
    model = SVC(multi_class=multi_class, break_ties=True).fit(form(X), y)
    near, far = X[model.predict(X) == 0][:100], X[model.predict(X) == 1][:100]
    for _ in range(30):  # Bisect until float32 cannot tell the two sides apart.
        middle = (near + far) / 2
        stays = model.decision_function(middle)
        stays = (stays < 0 if n_classes == 2 else stays.argmax(axis=1) == 0)[:, None]
        near, far = np.where(stays, middle, near), np.where(stays, far, middle)
    rows = form(np.vstack([near, far, 1e60 * X[:3], problem("SVC", 20_000, n_classes, seed=1)[0]]))
    expansion = KernelExpansion(Kernel("rbf"), model.support_vectors_, dense(model.dual_coef_), [0])
    assert bounded_products_pay(expansion, rows.shape[0])
    exact = model.decision_function(rows)
    assert_array_equal(model.predict(rows), exact > 0 if n_classes == 2 else exact.argmax(axis=1))
