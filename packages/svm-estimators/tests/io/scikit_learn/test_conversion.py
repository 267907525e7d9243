"""Models go to scikit-learn and back with the same answers."""

import io
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import svm_estimators as ours
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm as theirs
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from svm_estimators import from_libsvm, from_sklearn, load_model, save_model, to_libsvm, to_sklearn
from svm_estimators.io.scikit_learn import private
from svm_kernels.kernel import KERNELS
from svm_models import LinearModel

KERNEL_MACHINES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
NAMES = [*KERNEL_MACHINES, "LinearSVC", "LinearSVR"]
NEW_ROWS = np.random.default_rng(1).normal(size=(60, 4))
pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning"),
    pytest.mark.filterwarnings("ignore:Liblinear failed"),
]


def data(n_classes=3):
    rng = np.random.default_rng(0)
    codes = np.arange(90) % n_classes
    X = rng.normal(size=(90, 4)) + 1.5 * np.eye(4)[codes]
    return X * (rng.random(X.shape) > 0.2), 10 - 3 * codes


def assert_same_answers(first, second, X=NEW_ROWS):
    assert np.ptp(first.predict(X)) > 0
    for method in ("predict", "decision_function", "score_samples"):
        if hasattr(first, method):
            assert_allclose(
                getattr(second, method)(X), getattr(first, method)(X), atol=1e-9, rtol=0
            )


class WithoutUs(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith(("svm_", "numba")), module
        return super().find_class(module, name)


def exported(model, **options):
    return WithoutUs(io.BytesIO(pickle.dumps(to_sklearn(model, **options)))).load()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", NAMES)
def test_each_estimator_makes_the_round_trip_from_either_side(name, n_classes, form, tmp_path):
    X, y = data(n_classes)
    for start, there, back in (ours, exported, from_sklearn), (theirs, from_sklearn, exported):
        model = getattr(start, name)().fit(form(X), y)
        other = there(model)
        assert type(other) is getattr(theirs if start is ours else ours, name)
        assert_same_answers(model, other, form(NEW_ROWS))
        assert_same_answers(model, back(other))
        if name in KERNEL_MACHINES:
            assert_array_equal(other.n_support_, model.n_support_)
    save_model(other, tmp_path / "model")
    assert_same_answers(model, load_model(tmp_path / "model"))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "model",
    [
        ours.SVC(kernel="linear", C=3, decision_function_shape="ovo"),
        ours.SVC(kernel="poly", degree=2, coef0=1, break_ties=True, class_weight={10: 2}),
        ours.SVC(kernel="sigmoid", gamma=0.05),
        ours.SVC(multi_class="ovr", class_weight={10: 2}),
        ours.NuSVC(multi_class="ovr", nu=0.4),
        ours.LinearSVC(fit_intercept=False, penalty="l1"),
        ours.LinearSVC(multi_class="crammer_singer"),
        ours.PegasosSVC(n_steps=300),
    ],
    ids=str,
)
def test_other_settings(model, form):
    X, y = data()
    model = clone(model).fit(form(X), y)
    other = exported(model)
    assert isinstance(other, OneVsRestClassifier) == (
        hasattr(model, "kernel") and model.multi_class == "ovr"
    )
    assert_same_answers(model, other)
    assert_same_answers(model, from_sklearn(other))
    assert clone(other).fit(X, y).score(X, y) > 0.6
    if getattr(model, "kernel", "") == "linear":
        assert abs(other.coef_ - model.coef_).max() < 1e-9


def squared_products(X, Z):
    return (np.asarray(X) @ np.asarray(Z).T + 1) ** 2


@pytest.mark.parametrize("kind", [ours.SVC, partial(ours.SVC, multi_class="ovr"), ours.SVR])
def test_precomputed_and_callable_kernels(kind):
    X, y = data()
    model = kind(kernel="precomputed").fit(squared_products(X, X), y)
    for other in (to_sklearn(model), from_sklearn(to_sklearn(model))):
        assert_same_answers(model, other, squared_products(NEW_ROWS, X))
    model = kind(kernel=squared_products).fit(X.tolist(), y)
    for other in (to_sklearn(model), from_sklearn(to_sklearn(model))):
        assert_same_answers(model, other)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix], ids=["dense", "sparse"])
def test_a_model_without_support_vectors(form):
    X, y = data()
    assert_allclose(exported(ours.SVR(epsilon=9).fit(form(X), y)).predict(form(X)), 7)
    assert_allclose(from_sklearn(theirs.SVR(epsilon=9).fit(form(X), y)).predict(X), 7)


@pytest.mark.parametrize("form", ["auto", "calibrated"])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "kind", [ours.SVC, ours.NuSVC, partial(ours.SVC, multi_class="ovr"), ours.LinearSVC]
)
def test_probabilities_go_along_with_names_of_features_and_classes(kind, n_classes, form):
    X, y = data(n_classes)
    X, new = (pd.DataFrame(rows, columns=list("abcd")) for rows in (X, NEW_ROWS))
    model = kind(probability=True).fit(X, y.astype(str))
    assert not hasattr(to_sklearn(model, probabilities=None), "predict_proba")
    is_coupled = n_classes > 2 and model.multi_class == "ovo"
    if is_coupled and (form == "calibrated" or not private.has_libsvm_probabilities()):
        with pytest.raises(ValueError, match=r"couples.*to_onnx"):
            to_sklearn(model, probabilities=form)
        return
    other = exported(model, probabilities=form)
    assert isinstance(other, CalibratedClassifierCV) != is_coupled
    assert_allclose(other.predict_proba(new), model.predict_proba(new), atol=1e-9)
    assert_array_equal(other.classes_, model.classes_)
    assert_array_equal(other.feature_names_in_, list("abcd"))

    back = from_sklearn(other)
    assert_array_equal(back.predict(new), model.predict(new))
    assert_allclose(back.predict_proba(new), model.predict_proba(new), atol=1e-9)
    assert_allclose(back.decision_function(new), model.decision_function(new), atol=1e-9)


def test_coupled_probabilities_are_refused_once_scikit_learn_drops_its_own(monkeypatch):
    monkeypatch.setattr(private, "has_libsvm_probabilities", lambda: False)
    with pytest.raises(ValueError, match="to_onnx"):
        to_sklearn(ours.SVC(probability=True).fit(*data()))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", [ours.SVR, ours.NuSVR])
def test_many_targets(kind, form):
    X, y = data()
    model = kind().fit(form(X), np.c_[y, X[:, 0], X[:, 1] ** 2])
    other = exported(model)
    assert isinstance(other, MultiOutputRegressor)
    assert_same_answers(model, other)
    assert_same_answers(model, from_sklearn(other))


@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("kind", [ours.SVC, ours.LinearSVC])
def test_a_matrix_of_labels(kind, n_labels):
    X, _ = data()
    model = ours.SVC(kernel="linear", probability=True).fit(X, (X[:, :n_labels] > 0.3).astype(int))
    if kind is ours.LinearSVC:
        value = model.model_
        linear = LinearModel(coef=value.coef, intercepts=value.intercepts, classes=value.classes)
        model = kind(probability=True).with_model(linear)
    other = exported(model, probabilities=None)
    assert isinstance(other, OneVsRestClassifier)
    assert_same_answers(model, other)
    assert_same_answers(model, from_sklearn(other))
    found = exported(model).predict_proba(NEW_ROWS)
    assert_allclose(found, model.predict_proba(NEW_ROWS), atol=1e-9)


@pytest.mark.skipif(not private.has_libsvm_probabilities(), reason="scikit-learn has removed them")
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("n_classes", "tolerance"), [(2, 0.01), (3, 1e-9)])
def test_scikit_learns_probabilities_come_along(n_classes, tolerance):
    model = theirs.SVC(probability=True, random_state=0).fit(*data(n_classes))
    found = from_sklearn(model).predict_proba(NEW_ROWS)
    assert_allclose(found, model.predict_proba(NEW_ROWS), atol=tolerance)


@pytest.mark.parametrize(
    "build",
    [
        lambda svm: make_pipeline(PCA(3), svm.SVR()),
        lambda svm: make_pipeline(SelectFromModel(svm.LinearSVC()), make_pipeline(svm.SVC())),
        lambda svm: RFE(svm.SVC(kernel="linear")),
        lambda svm: BaggingClassifier(svm.SVC(), 3, random_state=0),
        lambda svm: VotingClassifier([("a", svm.SVC()), ("b", LogisticRegression())]),
        lambda svm: CalibratedClassifierCV(svm.SVC(), cv=2),
        lambda svm: GridSearchCV(make_pipeline(PCA(3), svm.SVC()), {"svc__C": [1, 2]}, cv=2),
    ],
)
def test_machines_inside_other_estimators(build):
    model = build(ours).fit(*data())
    assert_same_answers(model, exported(model))
    assert b"sklearn.svm" not in pickle.dumps(model)  # The original is untouched.

    model = build(theirs).fit(*data())
    other = from_sklearn(model)
    assert b"sklearn.svm" not in pickle.dumps(other)
    assert_same_answers(model, other)
    if hasattr(model, "predict_proba") and is_classifier(model):
        assert_allclose(other.predict_proba(NEW_ROWS), model.predict_proba(NEW_ROWS), atol=1e-9)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_search_gives_its_best_model_with_the_names_of_the_features(standardize):
    X, y = data()
    X = pd.DataFrame(X, columns=list("abcd"))
    model = ours.SVCCV(Cs=[1, 4], gammas=[0.1], cv=2, standardize=standardize).fit(X, y)
    other = exported(model)
    assert_same_answers(model, other, X)
    with pytest.raises(ValueError, match="feature names"):
        other.predict(X[list("badc")])


def test_a_wrapper_never_changes_what_a_meta_estimator_computes():
    model = CalibratedClassifierCV(ours.LinearSVC(probability=True), cv=2).fit(*data())
    with pytest.raises(ValueError, match=r"inside another estimator.*probabilities=None"):
        to_sklearn(model)


def weighted_votes(machine):
    """Its probabilities are the mean of the machines', or else the share of their votes."""
    return BaggingClassifier(machine, 3, random_state=0)


@pytest.mark.parametrize(
    "build",
    [
        weighted_votes,
        lambda machine: make_pipeline(PCA(3), weighted_votes(machine)),
        lambda machine: BaggingClassifier(machine, 3, max_features=3, random_state=0),
        lambda machine: StackingClassifier([("svm", machine)], cv=2),
    ],
)
def test_probabilities_that_are_in_use_cannot_be_left_out(build):
    model = build(ours.LinearSVC(probability=True)).fit(*data())
    with pytest.raises(ValueError, match=r"failed its check.*left out"):
        to_sklearn(model, probabilities=None)


def test_the_check_reaches_through_texts_and_tables():
    X, y = data()
    texts = [f"class{label} word{at % 7}" for at, label in enumerate(y)]
    table = pd.DataFrame({"size": X[:, 0], "colour": np.where(X[:, 1] > 0, "red", "blue")})
    columns = make_column_transformer(("passthrough", ["size"]), (OneHotEncoder(), ["colour"]))
    for first, rows in (TfidfVectorizer(), texts), (columns, table):
        model = make_pipeline(first, ours.SVC()).fit(rows, y)
        assert_array_equal(exported(model).predict(rows), model.predict(rows))  # Some pairs tie.
        model = make_pipeline(first, weighted_votes(ours.LinearSVC(probability=True))).fit(rows, y)
        with pytest.raises(ValueError, match="failed its check"):
            to_sklearn(model, probabilities=None)

    inner = make_pipeline(columns, ours.LinearSVC())
    model = CalibratedClassifierCV(inner, cv=2).fit(table, y)
    with pytest.raises(ValueError, match="some rows"):
        to_sklearn(model, probabilities=None)
    assert_same_answers(model, to_sklearn(model, table, probabilities=None), table)
    assert_same_answers(model, to_sklearn(model), table)


def test_a_model_from_libsvm(tmp_path):
    model = ours.SVC(probability=True).fit(*data())
    to_libsvm(model, tmp_path / "model")
    assert_same_answers(model, exported(from_libsvm(tmp_path / "model")))


@pytest.mark.parametrize("kernel", [name for name, row in KERNELS.items() if not row.libsvm_name])
def test_a_kernel_that_scikit_learn_lacks_is_refused(kernel, tmp_path):
    X, y = data()
    model = ours.SVC(kernel=kernel).fit(np.abs(X), y)
    for export in (to_sklearn, partial(to_libsvm, path=tmp_path / "model")):
        with pytest.raises(ValueError, match=f"no {kernel} kernel"):
            export(model)


@pytest.mark.parametrize("convert", [to_sklearn, from_sklearn])
def test_what_is_no_fitted_machine_is_refused(convert):
    with pytest.raises(NotFittedError):
        convert(ours.SVC())
    with pytest.raises(TypeError, match="LogisticRegression is no support vector machine"):
        convert(LogisticRegression().fit(*data()))


@pytest.mark.parametrize("name", ["intercept_", "_intercept_"])
def test_an_edited_model_converts_as_it_predicts(name):
    model = theirs.SVC().fit(*data(2))
    setattr(model, name, getattr(model, name) + 0.3)
    assert_same_answers(model, from_sklearn(model))


def test_a_model_that_scikit_learn_itself_misreads_is_refused():
    X, y = data()
    with pytest.raises(ValueError, match="a class had no weight"):
        from_sklearn(theirs.SVC().fit(X, y, sample_weight=1.0 * (y != 7)))


def test_a_change_in_scikit_learns_private_attributes_is_noticed(monkeypatch):
    original = theirs.SVC._decision_function
    fitted = theirs.SVC().fit(*data(2))
    monkeypatch.setattr(theirs.SVC, "_decision_function", lambda self, X: -original(self, X))
    with pytest.raises(ValueError, match=r"failed its check.*decision_function differs"):
        to_sklearn(ours.SVC().fit(*data(2)))
    with pytest.raises(ValueError, match="failed its check"):
        from_sklearn(fitted)


def test_a_fitted_machine_without_a_namesake_is_not_called_unfitted():
    from svm_estimators.svr import SVR, KernelRegressor

    class Other(KernelRegressor):
        __init__, _program = SVR.__init__, SVR._program

    with pytest.raises(ValueError, match="nothing like this Other"):
        to_sklearn(Other().fit([[0], [1]], [0, 1]))
