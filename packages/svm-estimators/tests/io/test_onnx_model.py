"""ONNX Runtime gives a converted model's answers."""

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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler
from svm_estimators import (
    SVC,
    SVCCV,
    SVR,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    PegasosSVC,
    to_onnx,
)

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
NEW_ROWS = np.random.default_rng(1).normal(size=(1000, 4)).astype(np.float32)


def data(n_classes):
    """The classes overlap and are uneven, so that the likeliest label is often not the vote's."""
    rng = np.random.default_rng(0)
    codes = np.arange(150) % (n_classes + 1) % n_classes
    return rng.normal(size=(150, 4)) + np.eye(4)[codes], codes


def run(model, inputs, X=None):
    graph = to_onnx(model, X)
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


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
    found = run(model, {"X": NEW_ROWS})
    assert len(set(found["label"])) > 1
    assert (found["label"] == model.predict(NEW_ROWS)).mean() >= 0.998
    if hasattr(model, "predict_proba"):
        assert_allclose(found["probabilities"], model.predict_proba(NEW_ROWS), atol=5e-3)
    else:
        scores = found["scores"][:, 1] if n_classes == 2 else found["scores"]
        assert np.isclose(scores, model.decision_function(NEW_ROWS), atol=1e-4).mean() >= 0.998


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", [SVR, NuSVR, LinearSVR, OneClassSVM])
def test_the_other_estimators(kind, form):
    X, y = data(3)
    model = kind().fit(form(X), y)
    found = run(model, {"X": NEW_ROWS})
    if is_regressor(model):
        assert_allclose(found["prediction"], model.predict(NEW_ROWS), atol=1e-4)
    else:
        assert (found["label"] == model.predict(NEW_ROWS)).mean() >= 0.998
        assert_allclose(found["scores"], model.decision_function(NEW_ROWS), atol=1e-4)


def test_preprocessing_goes_inside():
    X, y = data(3)
    model = make_pipeline(StandardScaler(), PCA(3), SVC(probability=True)).fit(X, y)
    assert (run(model, {"X": NEW_ROWS})["label"] == model.predict(NEW_ROWS)).mean() >= 0.998

    table = pd.DataFrame({"size": X[:, 0], "colour": np.where(X[:, 1] > 0, "red", "blue")})
    columns = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["colour"]))
    model = make_pipeline(columns, SVC()).fit(table, y)
    inputs = {"size": X[:, :1].astype(np.float32), "colour": table[["colour"]].to_numpy(object)}
    assert_array_equal(run(model, inputs, table)["label"], model.predict(table))


def test_a_text_pipeline_needs_a_sample():
    texts = ["good fine", "bad poor", "fine day", "poor day"]
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(texts, [1, 0, 1, 0])
    assert (
        to_onnx(model, texts).graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.STRING
    )
    with pytest.raises(ValueError, match="some rows"):
        to_onnx(model)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SVC(kernel="laplacian"), "no laplacian kernel"),
        (SVC(kernel=lambda X, Z: X @ Z.T), "callable"),
        (SVC(break_ties=True, probability=True), "break ties"),
        (SVR(epsilon=9), "support_vectors_ has 0"),
        (make_pipeline(SplineTransformer(), SVC()), "SplineTransformer"),
        (BaggingClassifier(SVC(), 2), "BaggingClassifier"),
    ],
)
def test_what_onnx_cannot_hold_is_refused(model, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        to_onnx(model.fit(*data(3)))
