"""LIBLINEAR's models predict here as they do there."""

import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from svm_estimators import (
    LinearSVC,
    LinearSVR,
    OneClassSVM,
    from_libsvm,
    load_model,
    save_model,
    to_libsvm,
)


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        (tmp_path / "model").write_text("".join(f"{line}\n" for line in lines))
        save_model(from_libsvm(tmp_path / "model", **options), tmp_path / "model.svm")
        return load_model(tmp_path / "model.svm")

    return load


@pytest.mark.parametrize(("first", "second"), [(7, 3), (3, 7)])
def test_the_first_of_two_labels_is_positive_and_the_second_wins_a_tie(load, first, second):
    header = "solver_type L2R_LR", "nr_class 2", f"label {first} {second}", "nr_feature 1"
    model = load(*header, "bias 2", "w", "1", "-0.5")
    assert isinstance(model, LinearSVC)
    assert model.predict([[2], [1], [0]]).tolist() == [first, second, second]
    assert model.predict_proba([[2]])[0, int(first > second)] == pytest.approx(1 / (1 + np.exp(-1)))


def test_the_earliest_of_many_labels_wins_a_tie_here_and_in_an_export(load, tmp_path):
    header = "solver_type MCSVM_CS", "nr_class 3", "label 5 9 2", "nr_feature 2", "bias -1", "w"
    model, X = load(*header, "1 0 0", "0 1 -1"), [[0, 0], [-1, 0], [0, 1], [0, -1]]
    assert model.predict(X).tolist() == [5, 9, 9, 2]
    to_libsvm(model, tmp_path / "exported")
    assert from_libsvm(tmp_path / "exported").predict(X).tolist() == [5, 9, 9, 2]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_rows_may_have_any_width_and_either_base(load, form):
    lines = "solver_type L2R_L2LOSS_SVR", "nr_class 2", "nr_feature 2", "bias 1", "w", 10, 100, 0.5
    model = load(*lines)
    assert isinstance(model, LinearSVR)
    assert model.predict(form([[1.0]])).tolist() == [10.5]
    assert model.predict(form([[1.0, 2, 3]])).tolist() == [210.5]
    assert load(*lines, zero_based=True).predict(form([[1.0, 2, 3]])).tolist() == [320.5]


def test_a_one_class_model(load):
    header = "solver_type ONECLASS_SVM", "nr_class 2", "nr_feature 2", "bias -1", "rho 1.5", "w"
    model = load(*header, 1, 2)
    assert isinstance(model, OneClassSVM)
    assert model.decision_function([[1, 1, 9], [1, 0, 0]]).tolist() == [1.5, -0.5]


def test_one_label(load, tmp_path):
    model = load("solver_type L2R_LR", "nr_class 1", "label 4", "nr_feature 1", "bias -1", "w", 1)
    assert model.predict([[-1], [1]]).tolist() == [4, 4]
    assert model.predict_proba([[-1], [1]]).tolist() == [[1], [1]]
    with pytest.warns(UserWarning, match="labels only"):
        to_libsvm(model, tmp_path / "exported")
    assert from_libsvm(tmp_path / "exported").predict([[-1], [1]]).tolist() == [4, 4]


@pytest.mark.skipif(not shutil.which("liblinear-train"), reason="needs Debian's liblinear-tools")
@pytest.mark.parametrize("labels", [[1, -1], [2, 8], [8, 2], [3, 1, 7, 2]], ids=str)
@pytest.mark.parametrize("solver", [*range(8), 11, 12, 13])
def test_each_solver_of_the_real_program(tmp_path, solver, labels):
    rng = np.random.default_rng(solver)
    codes = np.arange(80) % len(labels)
    X = rng.normal(size=(80, 5)) + rng.normal(size=(len(labels), 5))[codes]
    X[-1] = 0
    for name, rows in ("train", X[:, :4]), ("test", X):
        dump_svmlight_file(rows, np.array(labels)[codes], str(tmp_path / name), zero_based=False)

    def run(command):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    run(f"liblinear-train -s {solver} -B {rng.choice([-1, 0, 2.5])} train model")
    run("liblinear-predict test model labels")
    model = from_libsvm(tmp_path / "model")
    assert_allclose(model.predict(X), np.loadtxt(tmp_path / "labels"), atol=1e-12)
    assert hasattr(model, "predict_proba") == (solver in (0, 6, 7))
    if solver in (0, 6, 7):
        run("liblinear-predict -b 1 test model odds")
        order = (tmp_path / "odds").read_text().splitlines()[0].split()[1:]
        assert_array_equal(model.classes_[model.label_order_], np.array(order, int))
        expected = np.loadtxt(tmp_path / "odds", skiprows=1)[:, 1:]
        assert_allclose(model.predict_proba(X)[:, model.label_order_], expected, atol=1e-6)
