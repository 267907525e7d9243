"""ONNX Runtime gives a converted model's answers."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, SplineTransformer, StandardScaler
from svm_estimators import (
    SVC,
    SVCCV,
    SVR,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    OneClassSVMCV,
    PegasosSVC,
    to_onnx,
)
from svm_estimators.io.onnx_model import import_skl2onnx
from svm_kernels import Kernel
from svm_kernels.kernel import KERNELS
from svm_models import Classes, KernelModel, LinearModel
from svm_multiclass import OneVsOne, OneVsRest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
NEW_ROWS = np.random.default_rng(1).normal(size=(1000, 4)).astype(np.float32)


@pytest.fixture
def skl2onnx():
    try:
        import_skl2onnx("this test")
    except ImportError as error:
        pytest.skip(str(error))


def data(n_classes):
    """The classes overlap and are uneven, so that the likeliest label is often not the vote's."""
    rng = np.random.default_rng(0)
    codes = np.arange(150) % (n_classes + 1) % n_classes
    return rng.normal(size=(150, 4)) + np.eye(4)[codes], codes


def run(model, inputs, X=None, **options):
    graph = to_onnx(model, X, **options)
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_agrees(model, rows, **options):
    found, rows = run(model, {"X": rows}, **options), rows.astype(float)
    if is_regressor(model):
        expected = {"prediction": model.predict(rows)}
    elif hasattr(model, "predict_proba"):
        expected = {"label": model.predict(rows), "probabilities": model.predict_proba(rows)}
    else:
        scores = model.decision_function(rows)
        is_binary = scores.ndim == 1 and hasattr(model, "classes_")
        expected = {
            "label": model.predict(rows),
            "scores": np.c_[-scores, scores] if is_binary else scores,
        }
    assert list(found) == list(expected)
    for name, values in expected.items():
        assert found[name].shape == values.shape
        if name == "label":
            assert_array_equal(found[name], values)
        else:
            assert found[name].dtype == options.get("dtype", np.float32)
            assert_allclose(found[name], values, rtol=1e-6, atol=1e-7)
    return found


@pytest.mark.parametrize(
    ("n_classes", "form", "labels"), [(2, np.asarray, [5, -1]), (4, sparse.csr_array, list("dcba"))]
)
@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        SVC(probability=True),
        SVC(kernel="poly", coef0=1, degree=2, decision_function_shape="ovo", probability=True),
        SVC(kernel="linear", break_ties=True),
        SVC(break_ties=True, probability=True),
        SVC(kernel="sigmoid", gamma=0.05, multi_class="ovr", probability=True),
        NuSVC(nu=0.35, multi_class="ovr"),
        LinearSVC(fit_intercept=False),
        LinearSVC(probability=True),
        PegasosSVC(n_steps=500),
        SVCCV(Cs=[1], gammas=[0.2], cv=2, standardize=True),
    ],
    ids=str,
)
def test_classifiers(model, n_classes, form, labels):
    X, codes = data(n_classes)
    model = clone(model).fit(form(X), np.array(labels)[codes])
    assert len(set(assert_agrees(model, NEW_ROWS)["label"])) > 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model", [SVR(), NuSVR(), LinearSVR(), OneClassSVM(), SVR(epsilon=9)], ids=str
)
def test_the_other_estimators(model, form):
    X, y = data(3)
    assert_agrees(clone(model).fit(form(X), y), NEW_ROWS)


def test_a_search_for_a_detector():
    assert_agrees(OneClassSVMCV().fit(data(2)[0]), NEW_ROWS)


def test_many_targets_and_labels():
    X, _ = data(3)
    assert_agrees(SVR().fit(X, X[:, :3] ** 2), NEW_ROWS)
    for model in SVC(), SVC(probability=True), SVC(kernel="linear"):
        for n_labels in 2, 3:
            assert_agrees(model.fit(X, (X[:, :n_labels] > 0).astype(int)), NEW_ROWS)


def test_exact_ties_are_no_reason_to_refuse():
    X = np.eye(5, dtype=np.float32)
    assert run(SVC(C=10).fit(X, range(5)), {"X": X}, X)["label"].tolist() == [0, 1, 2, 3, 4]


def drawn_classifier(kernel, n_support, file_order=None, offset=0.0):
    """Random machines often tie in their votes, and need no fit."""
    rng, scheme = np.random.default_rng(0), OneVsOne(len(n_support))
    sigmoids = rng.normal([-2, 0], 0.3, (scheme.n_machines, 2))
    n_vectors = sum(n_support)
    weights = rng.normal(size=(scheme.machines_per_row, n_vectors))
    model = KernelModel(
        kernel=kernel,
        support=np.arange(n_vectors),
        n_support=np.array(n_support),
        weights=weights - weights.mean(axis=1, keepdims=True),
        intercepts=rng.normal(0, 0.1, scheme.n_machines),
        vectors=rng.random((n_vectors, 4)) * (np.arange(n_vectors) > 0)[:, None] + offset,
        n_rows=n_vectors,
        classes=Classes(np.arange(len(n_support)), scheme, sigmoids, file_order),
    )
    return SVC(probability=True).with_model(model)


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_with_zero_rows_and_a_class_without_support_vectors(name):
    rows = NEW_ROWS.clip(0)
    assert not rows.any(axis=1).all()
    assert_agrees(drawn_classifier(Kernel(name, 0.7, 3, 0.5), [5, 0, 6, 4]), rows)


@pytest.mark.parametrize("break_ties", [False, True])
def test_ties_and_probabilities_follow_the_order_of_a_libsvm_file(break_ties):
    model = drawn_classifier(Kernel(gamma=2), [5] * 5, np.array([3, 0, 4, 2, 1]))
    found = assert_agrees(model.set_params(break_ties=break_ties), NEW_ROWS)
    assert (found["label"] != drawn_classifier(Kernel(gamma=2), [5] * 5).predict(NEW_ROWS)).any()


@pytest.mark.parametrize("order", [[0, 1], [1, 0], [1, 2, 0]])
def test_ties_follow_the_order_of_a_liblinear_file(order):
    classes = Classes(np.arange(len(order)), OneVsRest(len(order)), file_order=np.array(order))
    coef = np.eye(4)[: classes.scheme.n_machines]
    model = LinearModel(coef=coef, intercepts=np.zeros(len(coef)), classes=classes)
    assert_agrees(LinearSVC().with_model(model), NEW_ROWS.round())


@pytest.mark.parametrize("name", ["rbf", "laplacian"])
@pytest.mark.parametrize("n_rows", [0, 1, 131, 132, 700])
def test_batches_of_any_size_are_split_into_blocks(name, n_rows):
    model = drawn_classifier(Kernel(name), [2000, 2000])
    if n_rows:
        assert_agrees(model, NEW_ROWS[:n_rows])
    else:
        assert run(model, {"X": NEW_ROWS[:0]})["probabilities"].shape == (0, 2)


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ([-(2**40), 7, 2**62 + 1], np.int64),
        (np.array([3, 2**63, 2**64 - 1], np.uint64), np.uint64),
        ([-1.0, 2.0, 3e9], np.int64),
        ([False, True], np.int64),
        (np.array(["", "Köln", "東京"], object), object),
    ],
)
def test_labels_do_not_wrap(labels, kind):
    X, codes = data(len(labels))
    model = LinearSVC().fit(X, codes)
    classes = replace(model.model_.classes, labels=np.asarray(labels))
    found = assert_agrees(model.with_model(replace(model.model_, classes=classes)), NEW_ROWS)
    assert found["label"].dtype == kind
    assert set(found["label"].tolist()) == set(np.asarray(labels).tolist())


@pytest.mark.parametrize(
    "offset", [[1e9, 0, 0, 0], np.c_[np.arange(10) % 2 * 1e9, np.zeros((10, 3))]]
)
def test_a_far_column_needs_float64(offset):
    """The second offset makes two clusters, which no centre is near to."""
    model = drawn_classifier(Kernel(gamma=2), [5, 5], offset=np.asarray(offset))
    rows = model.support_vectors_ + NEW_ROWS[:10] / 5
    with pytest.raises(ValueError, match=r"too few digits.*float64"):
        to_onnx(model, rows)
    assert_agrees(model, rows, dtype=np.float64)


def test_a_graph_that_disagrees_with_its_model_is_refused(monkeypatch):
    model = SVC(probability=True).fit(*data(3))
    coupled = Classes.probabilities
    monkeypatch.setattr(Classes, "probabilities", lambda *given: coupled(*given) ** 1.1)
    with pytest.raises(ValueError, match=r"failed its check.*probabilities differs"):
        to_onnx(model)


def test_only_other_transformers_than_the_scaler_need_skl2onnx(monkeypatch):
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    X, y = data(3)
    scalers = StandardScaler(with_mean=False), "passthrough", StandardScaler(with_std=False)
    model = make_pipeline(*scalers, make_pipeline(StandardScaler(), SVC()))
    assert_agrees(model.fit(pd.DataFrame(X * 100 + 500), y), NEW_ROWS * 100 + 500)
    with pytest.raises(ImportError, match="PCA needs skl2onnx, which cannot be imported"):
        to_onnx(make_pipeline(PCA(2), SVC()).fit(X, y))


def test_preprocessing_goes_inside(skl2onnx):
    X, y = data(3)
    for steps in (
        (StandardScaler(), PCA(3), SVC(probability=True)),
        (SelectFromModel(LinearSVC()), StandardScaler(), SVC()),
        (MinMaxScaler(clip=True), SVC(kernel="chi2")),
    ):
        model = make_pipeline(*steps).fit(X, y)
        assert (run(model, {"X": NEW_ROWS})["label"] == model.predict(NEW_ROWS)).mean() >= 0.998
    with pytest.raises(ValueError, match="SplineTransformer"):
        to_onnx(make_pipeline(SplineTransformer(), SVC()).fit(X, y))

    table = pd.DataFrame({"size": X[:, 0], "colour": np.where(X[:, 1] > 0, "red", "blue")})
    columns = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["colour"]))
    model = make_pipeline(columns, SVC()).fit(table, y)
    inputs = {"size": X[:, :1].astype(np.float32), "colour": table[["colour"]].to_numpy(object)}
    assert_array_equal(run(model, inputs, table)["label"], model.predict(table))


def test_a_text_pipeline_needs_a_sample(skl2onnx):
    texts = ["good fine", "bad poor", "fine day", "poor day"]
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(texts, [1, 0, 1, 0])
    assert run(model, {"X": np.array(texts, object)}, texts)["label"].tolist() == [1, 0, 1, 0]
    with pytest.raises(ValueError, match="some rows"):
        to_onnx(model)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SVC(kernel=lambda X, Z: X @ Z.T), "callable"),
        (BaggingClassifier(SVC(), 2), "BaggingClassifier"),
    ],
)
def test_what_onnx_cannot_hold_is_refused(model, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        to_onnx(model.fit(*data(3)))


def test_a_transformer_without_float64_is_refused_with_a_way_out(skl2onnx):
    X, codes = data(2)
    model = make_pipeline(SimpleImputer(), StandardScaler(), SVC()).fit(X, codes)
    with pytest.raises(ValueError, match=r"SimpleImputer, in float32 only.*model\[1:\]"):
        to_onnx(model, dtype=np.float64)
    assert_agrees(model[1:], X, dtype=np.float64)


def test_the_check_looks_beyond_the_first_rows():
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[200:] += 1e9
    model = SVR(gamma=1.0).fit(X, np.sin(X[:, 0]))
    with pytest.raises(ValueError, match="float32 has too few digits"):
        to_onnx(model, X)
