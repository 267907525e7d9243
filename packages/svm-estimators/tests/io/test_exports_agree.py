"""Every export of a model of unscaled data agrees with it, or is refused with the cause."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import (
    SVC,
    SVR,
    LinearSVC,
    LinearSVR,
    OneClassSVM,
    from_libsvm,
    load_model,
    save_model,
    to_libsvm,
    to_onnx,
    to_sklearn,
)
from svm_kernels.kernel import KERNELS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
STEPS = {"max_iter": 2000}  # An export must also agree with a model that has not converged.
MODELS = [
    *(SVC(kernel=kernel, **STEPS) for kernel in KERNELS),
    SVC(multi_class="ovr", **STEPS),
    SVC(probability=True, **STEPS),
    make_pipeline(StandardScaler(), SVC()),
    SVR(**STEPS),
    SVR(kernel="linear", **STEPS),
    OneClassSVM(**STEPS),
    LinearSVC(),
    LinearSVR(),
]


@pytest.fixture(params=range(2 * len(MODELS)), scope="module")
def case(request):
    """Return a fitted model and new rows. Each column has its own size and distance from zero."""
    rng, model = np.random.default_rng(request.param), clone(MODELS[request.param // 2])
    plain = rng.normal(size=(160, 4))
    X = (plain + 5 + 10 ** rng.uniform(0, 3, 4)) * 10 ** rng.uniform(-2, 4, 4)
    X = X.astype(np.float32).astype(float)
    y = plain.sum(axis=1) + 0.3 * rng.normal(size=160)
    if not is_regressor(model):
        y = 1000 * np.digitize(y, [-1, 1] if request.param % 2 else [0])
    is_sparse = rng.random() < 0.3 and not hasattr(model, "steps")
    return model.fit(sparse.csr_array(X[:100]) if is_sparse else X[:100], y[:100]), X[100:]


def assert_close(found, expected):
    assert_allclose(found, expected, rtol=1e-6, atol=2e-3 * np.ptp(expected) + 1e-9)


def assert_same_answers(model, other, X):
    if is_regressor(model):
        return assert_close(other.predict(X), model.predict(X))
    if hasattr(model, "predict_proba"):
        return assert_close(other.predict_proba(X), model.predict_proba(X))
    return assert_array_equal(other.predict(X), model.predict(X))


def exported_or_none(export, causes):
    try:
        return export()
    except ValueError as error:
        if not any(cause in str(error) for cause in causes):
            raise
        return None


def test_onnx(case):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, X = case
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for dtype, causes in (np.float32, ["too few digits"]), (np.float64, []):
        if graph := exported_or_none(lambda dtype=dtype: to_onnx(model, dtype=dtype), causes):
            session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
            found = session.run(None, {"X": X.astype(dtype)})
            (assert_close if is_regressor(model) else assert_array_equal)(
                found[0], model.predict(X)
            )
            if hasattr(model, "predict_proba"):
                assert_close(found[1], model.predict_proba(X))
            elif is_classifier(model) and len(model.classes_) == 2:
                assert_close(found[1][:, 1], model.decision_function(X))


def test_scikit_learn(case):
    model, X = case
    causes = "have no", "unscaled column", "couples the probabilities"
    if (theirs := exported_or_none(lambda: to_sklearn(model), causes)) is not None:
        assert_same_answers(model, theirs, X)


def test_libsvm(case, tmp_path):
    svmutil = pytest.importorskip("libsvm.svmutil")
    (model, X), path = case, tmp_path / "model"
    exported_or_none(lambda: to_libsvm(model, path), ["has no", "votes of pairs"])
    if path.exists():
        assert_same_answers(model, from_libsvm(path), X)
        found, *_ = svmutil.svm_predict([], X, svmutil.svm_load_model(str(path)), "-q")
        (assert_close if is_regressor(model) else assert_array_equal)(found, model.predict(X))


def test_model_file(case, tmp_path):
    model, X = case
    save_model(model, tmp_path / "model")
    assert_array_equal(load_model(tmp_path / "model").predict(X), model.predict(X))
