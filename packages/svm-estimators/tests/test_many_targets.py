"""A y of several columns gives the machines that each column would give alone."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
from svm_estimators import SVC, SVR, LinearSVC, NuSVC, NuSVR, load_model, save_model, to_libsvm

TIGHT = 1e-8
REGRESSORS = [SVR(tol=TIGHT), NuSVR(tol=TIGHT), SVR(kernel="linear", tol=TIGHT)]
CLASSIFIERS = [
    SVC(tol=TIGHT),
    SVC(kernel="linear", class_weight="balanced", tol=TIGHT),
    SVC(kernel=lambda a, b: a @ b.T, class_weight={1: 3.0}, tol=TIGHT),
    NuSVC(nu=0.3, tol=TIGHT),
    LinearSVC(class_weight="balanced"),
    LinearSVC(penalty="l1", class_weight={1: 3.0}),
    LinearSVC(multi_class="crammer_singer"),
]


def problem(n_rows=120, n_targets=3):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows, 5))
    Y = np.tanh(X @ rng.normal(size=(5, n_targets))) + 0.3 * rng.normal(size=(n_rows, n_targets))
    return X, Y, rng.integers(3, size=n_rows)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [120, 700])
@pytest.mark.parametrize("model", REGRESSORS, ids=str)
def test_each_numeric_target_is_fitted_as_if_alone(model, n_rows, form):
    X, Y, weights = problem(n_rows)
    together = clone(model).fit(form(X), Y, weights)
    alone = [clone(model).fit(form(X), y, weights) for y in Y.T]
    assert_allclose(together.predict(X), np.transpose([m.predict(X) for m in alone]), atol=1e-5)
    assert set(together.support_) == set(np.concatenate([m.support_ for m in alone]))
    assert together.dual_coef_.shape == (3, len(together.support_))


@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("model", CLASSIFIERS)
def test_each_label_is_fitted_as_if_alone(model, n_labels):
    X, Y, weights = problem(n_targets=n_labels)
    model, folds = clone(model).set_params(probability=True), np.arange(len(X)) % 4
    together = clone(model).fit(X, Y > 0.2, weights, calibration_folds=folds)
    for k, y in enumerate(Y.T > 0.2):
        alone = clone(model).fit(X, y, weights, calibration_folds=folds)
        assert_allclose(together.decision_function(X)[:, k], alone.decision_function(X), atol=1e-5)
        assert_allclose(together.predict_proba(X)[:, k], alone.predict_proba(X)[:, 1], atol=1e-4)
        assert_array_equal(together.predict(X)[:, k], alone.predict(X))


@pytest.mark.filterwarnings("ignore::svm_calibration.NoSignalWarning")
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("n_rows", [120, 700])
@pytest.mark.parametrize(
    "model", [SVC(), LinearSVC(), LinearSVC(penalize_intercept=False)], ids=str
)
def test_a_label_that_no_row_or_every_row_has_is_always_predicted_so(model, n_rows, class_weight):
    X, Y, _ = problem(n_rows, 4)
    labels = Y > 0
    labels[:, 0], labels[:, 1], labels[:, 2] = False, True, np.arange(n_rows) == 5
    model = clone(model).set_params(probability=True, class_weight=class_weight).fit(X, labels)
    assert_array_equal(model.predict(X)[:, :2], labels[:, :2])
    assert_allclose(model.predict_proba(X)[:, :2], labels[:, :2], atol=0.02)


@pytest.mark.parametrize("form", [sparse.csr_array, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize("kind", [SVC, LinearSVC])
def test_labels_may_come_in_any_table(kind, form):
    X, Y, _ = problem()
    assert_array_equal(kind().fit(X, form(Y > 0)).predict(X), kind().fit(X, Y > 0).predict(X))


@pytest.mark.parametrize(
    "model", [SVR(), SVC(probability=True), SVC(kernel="linear"), LinearSVC()], ids=str
)
def test_it_is_saved_whole_and_libsvm_refuses_it(model, tmp_path):
    X, Y, _ = problem()
    model = clone(model).fit(X, Y > 0)
    save_model(model, tmp_path / "model")
    for same in load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(same.predict(X), model.predict(X))
        assert_array_equal(same.model_.decisions(X), model.model_.decisions(X))
    with pytest.raises(ValueError, match="only one target"):
        to_libsvm(model, tmp_path / "text")


@pytest.mark.parametrize("kind", [SVC, SVR, LinearSVC])
def test_one_column_is_a_vector_as_in_scikit_learn(kind):
    X, Y, _ = problem()
    with pytest.warns(DataConversionWarning):
        assert kind().fit(X, Y[:, :1] > 0).predict(X).shape == (len(X),)


def test_columns_of_other_labels_are_refused():
    X, Y, _ = problem()
    with pytest.raises(ValueError, match="only 0 and 1"):
        SVC().fit(X, np.sign(Y))
