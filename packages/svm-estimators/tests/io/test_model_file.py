"""A saved model comes back whole."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection
from sklearn import svm as reference
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from svm_estimators import (
    SVC,
    SVCCV,
    SVR,
    SVRCV,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    PegasosSVC,
    load_model,
    save_model,
)
from svm_estimators.io import read_model_file, write_model_file

pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")

FIXTURES = Path(__file__).parent / "fixtures"
y = np.arange(60) % 3
X = np.random.default_rng(0).normal(size=(60, 3)) + 2 * np.eye(3)[y]
GRID = {"Cs": [1, 10], "gammas": (0.01, 0.1, 1.0)}
MODELS = [
    SVC(probability=True, class_weight={0: 2.0, np.int64(2): 0.5}, random_state=3),
    SVC(C=np.inf, gamma=np.float32(2), multi_class="ovr", max_time=np.inf),
    SVC(kernel="poly", degree=np.int64(2), coef0=1, decision_function_shape="ovo"),
    NuSVC(kernel="linear", probability=True, class_weight="balanced", break_ties=True),
    SVR(kernel="sigmoid", gamma="auto"),
    SVR(epsilon=100),
    NuSVR(),
    OneClassSVM(nu=0.2),
    LinearSVC(probability=True, random_state=np.random.RandomState(1)),
    LinearSVC(penalty="l1", fit_intercept=False),
    LinearSVC(multi_class="crammer_singer"),
    LinearSVR(),
    PegasosSVC(n_steps=300, probability=True),
    SVCCV(**GRID, cv=2, standardize=True, probability=True),
    SVCCV(Cs=np.logspace(0, 1, 2), kernel="linear", scoring="f1_macro", cv=None),
    SVRCV(**GRID, epsilons=[0, 0.1], cv=2, standardize=True, max_time=1e3),
    make_pipeline(StandardScaler(with_mean=False), LinearSVR()),
    make_pipeline(StandardScaler(with_mean=False, with_std=False), OneClassSVM()),
    make_pipeline(StandardScaler(with_mean=False), SVCCV(**GRID, cv=2)),
]


def is_derived(name):
    return "_warm" in name or name == "_model"


def assert_same(a, b):
    """Compare everything, so that an attribute that the format forgets fails here."""
    a, b = (v.item() if isinstance(v, np.generic) else v for v in (a, b))
    assert type(a) is type(b)
    if isinstance(a, BaseEstimator):
        assert_same(*({k: v for k, v in vars(m).items() if not is_derived(k)} for m in (a, b)))
    elif isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(a, np.random.RandomState):
        assert_same(a.get_state(), b.get_state())
    elif isinstance(a, np.ndarray):
        assert_array_equal(a, b, strict=True)
    elif sparse.issparse(a):
        assert_same(a.toarray(), b.toarray())
    else:
        assert repr(a) == repr(b)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.svm"


def round_trip(model, path, rows=X):
    save_model(model, path)
    loaded = load_model(path)
    assert_same(model, loaded)
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(model, method):
            assert_same(getattr(model, method)(rows), getattr(loaded, method)(rows))
    return loaded


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_estimator_comes_back_whole(path, model, form):
    round_trip(clone(model).fit(form(X), y), path, form(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["é", "$array", "b\n"]),
        np.array(["x", "y", "z"], dtype=object),
        np.array([True, False, True]),
        np.array([-1.0, 2.0, 1e15]),
        np.array([1, 2, 2**63], np.uint64),
        np.array([3, 2, 1], np.int8),
    ],
    ids=lambda labels: str(labels.dtype),
)
@pytest.mark.parametrize("kind", [SVC, LinearSVC])
def test_labels_keep_their_type(path, kind, labels):
    round_trip(kind(class_weight={labels[1]: 2}).fit(X, labels[y]), path)


@pytest.mark.parametrize("model", [SVR(), SVCCV(**GRID), make_pipeline(StandardScaler(), SVC())])
def test_feature_names_are_kept_and_checked(path, model):
    frame = pd.DataFrame(X, columns=["größe", "$float", ""])
    loaded = round_trip(model.fit(frame, y), path, frame)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("kind", [SVC, NuSVR, OneClassSVM])
def test_precomputed_kernels(path, kind):
    round_trip(kind(kernel="precomputed").fit(X @ X.T, y), path, X[:7] @ X.T)


def test_sparsified_weights_stay_sparse(path):
    assert sparse.issparse(round_trip(LinearSVC().fit(X, y).sparsify(), path).coef_)


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.StratifiedKFold(3, shuffle=True, random_state=1),
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(2, test_size=0.3, random_state=0),
        model_selection.PredefinedSplit(np.arange(60) // 30),
        [(np.arange(40), np.arange(40, 60)), (np.arange(60) > 20, np.arange(60) <= 20)],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_a_search_keeps_its_splits(path, cv):
    search = SVCCV(**GRID, cv=cv).fit(X, y)
    loaded = round_trip(search, path)
    assert loaded.score(X, y) == search.score(X, y)
    again = clone(loaded).fit(X, y)
    assert_same(again.cv_results_["mean_test_score"], search.cv_results_["mean_test_score"])


def test_streams_go_on_where_they_stopped(path):
    scaler = StandardScaler().partial_fit(X)
    model = make_pipeline(scaler, PegasosSVC().partial_fit(X, y, classes=[0, 1, 2]))
    loaded = round_trip(model, path)
    for step in (*model, *loaded):
        step.partial_fit(X[:20], y[:20])
    assert_same(model, loaded)
    assert loaded[-1].t_ == 80


def test_the_version_1_file_still_loads():
    """The file is never written again. Its classes lie at lengths −3, 0 and 3."""
    search = load_model(FIXTURES / "version-1.svm")
    rows = pd.DataFrame({"length": [-3.0, 0.2, 3.0], "width": [1.0, 1.0, 1.0]})
    assert search.predict(rows).tolist() == ["low", "middle", "high"]
    assert search.best_params_ == {"C": 10.0, "gamma": 0.1}
    assert search.class_weight == {"low": 2.0}
    assert_allclose(search.predict_proba(rows)[0], [0.042827, 0.831599, 0.125575], atol=1e-6)


def test_other_programs_can_read_the_file(path):
    model = SVC(C=np.inf, gamma=2).fit(X, y)
    save_model(model, path)
    document = json.loads(zipfile.ZipFile(path).read("model.json"), parse_constant=pytest.fail)
    name = document["model"]["state"]["dual_coef_"]["$array"]
    with np.load(path, allow_pickle=False) as arrays:
        assert_array_equal(arrays[name], model.dual_coef_)


def test_a_model_always_gives_the_same_bytes(path):
    save_model(SVC().fit(X, y), path)
    before = path.read_bytes()
    save_model(load_model(path), path)
    assert path.read_bytes() == before


def test_extras_travel_with_the_model(path):
    extras = {
        "columns": [{"name": "$a", "fill": np.nan, "levels": ("x", None)}, {"$array": 1}],
        "dates": np.array(["2020-01-01"], "datetime64[D]"),
        "basis": sparse.csr_array(X),
        "columns first": np.asfortranarray(X),
    }
    write_model_file(path, SVC().fit(X, y), extras)
    assert_same(read_model_file(path).extras.fields, extras)
    with pytest.raises(ValueError, match="needs the preprocessing"):
        load_model(path)


class OwnSplitter:
    def split(self, X, y, groups):
        yield np.arange(30), np.arange(30, 60)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SVC(kernel=lambda X, Z: X @ Z.T), "callable kernel .* Fit on its values"),
        (SVCCV(**GRID, scoring=lambda model, X, y: 1.0), "callable scoring .* best_estimator_"),
        (SVCCV(**GRID, cv=OwnSplitter()), "OwnSplitter .* best_estimator_"),
        (reference.SVC(), "cannot hold sklearn"),
        (make_pipeline(MinMaxScaler(), SVC()), "cannot hold .*MinMaxScaler"),
    ],
)
def test_what_cannot_be_stored_is_refused(path, model, cause):
    model.fit(X, y)
    with pytest.raises(TypeError, match=cause):
        save_model(model, path)
    assert not list(path.parent.iterdir())


def test_a_model_that_would_not_load_is_not_saved(path):
    with pytest.raises(NotFittedError):
        save_model(SVC(), path)
    model = SVC().fit(X, y)
    model.intercept_ = [0.0]
    with pytest.raises(ValueError, match="cannot be saved"):
        save_model(model, path)
    assert not path.exists()


def test_an_interrupted_save_leaves_the_old_file(path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    path.write_text("before")
    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_model(SVC().fit(X, y), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["before"]


def test_a_missing_folder_is_reported_by_the_users_name(path):
    with pytest.raises(FileNotFoundError, match=r"model\.svm.inside'"):
        save_model(SVC().fit(X, y), path / "inside")
