"""Any pipeline that ends in one of our estimators survives skops."""

import numpy as np
import pytest
import svm_estimators
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from svm_estimators import SVC, from_libsvm, save_model, to_libsvm

skops = pytest.importorskip("skops.io")
pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
NAMES = [name for name in svm_estimators.__all__ if hasattr(getattr(svm_estimators, name), "fit")]
CODES = np.arange(45) % 3
RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(45, 4)) + np.eye(4)[CODES]
TEXTS = [f"kind{code} word{RNG.integers(9)} word{RNG.integers(9)}" for code in CODES]
OPTIONS = {"probability": True, "warm_start": True, "Cs": [1], "gammas": [0.5], "cv": 2}
# The manual lists these, so a new one must be added there too.
OTHER_TYPES = {
    "scipy.sparse._csr.csr_matrix",
    "sklearn.metrics._scorer._PassthroughScorer",
}


def reloaded(model):
    """Return the model after skops, and the types that it had to be told to trust."""
    data = skops.dumps(model)
    unknown = skops.get_untrusted_types(data=data)
    return skops.loads(data, trusted=unknown), unknown


@pytest.mark.parametrize("name", NAMES)
def test_each_estimator_after_a_transformer(name):
    for transformer, X in (PCA(3), ROWS), (TfidfVectorizer(), TEXTS):
        last = getattr(svm_estimators, name)()
        last.set_params(**{key: OPTIONS[key] for key in OPTIONS.keys() & last.get_params().keys()})
        model = make_pipeline(transformer, last).fit(X, CODES)
        expected = model.predict(X)  # Whatever predicting prepares must survive too.
        loaded, unknown = reloaded(model)
        assert_array_equal(loaded.predict(X), expected)
        if hasattr(model, "predict_proba"):
            assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
        public = {f"{k.__module__}.{k.__name__}" for k in map(vars(svm_estimators).get, NAMES)}
        assert set(unknown) <= public | OTHER_TYPES
        loaded.fit(X, CODES)


def test_a_model_from_libsvm(tmp_path):
    to_libsvm(SVC().fit(ROWS, CODES), tmp_path / "model")
    model = from_libsvm(tmp_path / "model")
    assert_array_equal(reloaded(model)[0].predict(ROWS), model.predict(ROWS))


def test_a_model_file_points_there(tmp_path):
    with pytest.raises(TypeError, match=r"PCA.*skops"):
        save_model(make_pipeline(PCA(2), SVC()).fit(ROWS, CODES), tmp_path / "model")
