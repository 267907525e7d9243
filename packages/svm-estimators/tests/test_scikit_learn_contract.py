"""Every estimator behaves as scikit-learn's tools expect."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import svm_estimators
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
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
    OneClassSVMCV,
    PegasosSVC,
)

TWINS = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]
TIGHT = 1e-10
CHECKED = [
    SVC(tol=TIGHT),
    NuSVC(nu=0.3, tol=TIGHT),  # One check's classes are too uneven for 0.5.
    SVR(tol=TIGHT),
    NuSVR(tol=TIGHT),
    OneClassSVM(tol=TIGHT),
    LinearSVC(tol=TIGHT),
    LinearSVR(tol=TIGHT),
    SVCCV(Cs=[1, 10], gammas=[0.03, 0.3], cv=2, tol=TIGHT),
    SVRCV(Cs=[1, 10], gammas=[0.03, 0.3], epsilons=[0.1], cv=2, tol=TIGHT),
    OneClassSVMCV(cv=2, tol=TIGHT),
    PegasosSVC(n_steps=20_000),
    SVC(multi_class="ovr", tol=TIGHT),
]


def excused(estimator):
    if not isinstance(estimator, PegasosSVC):
        return {}
    reason = "Pegasos draws rows at random."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:With these weights")
@parametrize_with_checks(CHECKED, expected_failed_checks=excused)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
@pytest.mark.parametrize("estimator", CHECKED, ids=str)
def test_feature_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    y = np.arange(150) % 3
    return random.normal(size=(150, 5)) + 3 * np.eye(5)[y], y


@pytest.mark.parametrize("name", TWINS)
def test_parameters_have_the_same_defaults_and_positions(name):
    ours = inspect.signature(getattr(svm_estimators, name)).parameters
    theirs = inspect.signature(getattr(svm, name)).parameters
    assert list(ours)[: len(theirs)] == list(theirs)
    for key, parameter in theirs.items():
        assert ours[key].kind == parameter.kind
        assert ours[key].default == (False if key == "probability" else parameter.default)


@pytest.mark.parametrize("name", TWINS)
def test_scikit_learns_own_parameters_can_be_copied(name, data):
    model = getattr(svm_estimators, name)(**getattr(svm, name)().get_params()).fit(*data)
    assert not hasattr(model, "predict_proba")
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(data[0]), model.predict(data[0])
    )
    with pytest.raises(NotFittedError):
        clone(model).predict(data[0])


@pytest.mark.parametrize("model", [SVC(), NuSVC(), LinearSVC(), PegasosSVC(n_steps=5000)], ids=str)
def test_classifiers_work_inside_meta_estimators(model, data):
    for wrapper in (
        make_pipeline(StandardScaler(), model),
        CalibratedClassifierCV(model, cv=3),
        OneVsRestClassifier(model),
        BaggingClassifier(model, n_estimators=3, random_state=0),
    ):
        assert wrapper.fit(*data).score(*data) > 0.9


@pytest.mark.parametrize("model", [SVR(), NuSVR(), LinearSVR()], ids=str)
def test_regressors_work_inside_meta_estimators(model, data):
    for wrapper in make_pipeline(StandardScaler(), model), BaggingRegressor(model, random_state=0):
        assert wrapper.fit(*data).score(*data) > 0.6


@pytest.mark.slow
def test_every_estimator_works_in_a_parallel_grid_search(data):
    X, y = data
    for name in TWINS:
        model = getattr(svm_estimators, name)()
        scoring = "accuracy" if is_classifier(model) else "r2"
        search = GridSearchCV(model, {"tol": [1e-2, 1e-3]}, scoring=scoring, cv=2, n_jobs=2)
        scores = search.fit(X, y).cv_results_["mean_test_score"]
        assert scores[1] == pytest.approx(
            cross_val_score(model, X, y, scoring=scoring, cv=2).mean()
        )


@pytest.mark.parametrize(
    "model", [LinearSVC(), LinearSVR(), SVC(kernel="linear"), SVR(kernel="linear")], ids=str
)
def test_recursive_elimination_keeps_the_informative_features(model, data):
    X, y = data
    kept = RFE(model, n_features_to_select=2).fit(X[y < 2], y[y < 2]).get_support()
    assert kept.tolist() == [True, True, False, False, False]


def test_sample_weights_can_be_routed(data):
    X, y = data
    weights = np.where(y == 0, 1e-3, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, SVC().set_fit_request(sample_weight=True))
        assert 0 not in pipeline.fit(X, y, sample_weight=weights).predict(X)


def test_cross_validation_slices_a_precomputed_kernel(data):
    X, y = data
    np.testing.assert_array_equal(
        cross_val_score(SVC(kernel="precomputed"), X @ X.T, y),
        cross_val_score(SVC(kernel="linear"), X, y),
    )


@pytest.mark.parametrize("dtype", ["category", "string", object])
def test_data_frames_and_text_labels(dtype, data):
    X, y = data
    frame = pd.DataFrame(X, columns=list("abcde"))
    labels = pd.Series(np.array(["x", "y", "z"])[y], dtype=dtype)
    model = SVC().fit(frame, labels)
    assert model.feature_names_in_.tolist() == list("abcde")
    assert model.predict(frame).tolist() == svm.SVC().fit(frame, labels).predict(frame).tolist()
