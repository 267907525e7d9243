"""Pickles and model files of every release load whole, and go on working.

`save_models.py` wrote each folder of `saved/` with the commit or the format that it is named after.
Those files are never written again.
"""

import json
import pickle
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from svm_estimators import load_model, save_model

pytestmark = pytest.mark.filterwarnings(
    "ignore::svm_estimators.SearchWarning", "ignore::sklearn.exceptions.InconsistentVersionWarning"
)

SAVED = Path(__file__).parent / "saved"
LOADERS = {
    ".pickle": lambda path: pickle.loads(path.read_bytes()),
    ".joblib": joblib.load,
    ".svm": load_model,
}
ROUNDING = 1e-9  # Another CPU adds up the same terms in another order.
REFITTING = 1e-3  # Another solver stops elsewhere within the same tolerance.


def each_file(pattern):
    paths = sorted(path for path in SAVED.glob(f"*/{pattern}") if path.suffix in LOADERS)
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.name}")


@cache
def read_json(path):
    return json.loads(path.read_text("utf-8"))


class Saved:
    """A loaded model, with its data and what its release recorded of it."""

    def __init__(self, path):
        self.model = LOADERS[path.suffix](path)
        self.record = read_json(path.with_name("answers.json"))[path.stem]
        data, rows = read_json(path.with_name("data.json")), self.record["rows"]
        stored = rows.replace("sparse", "dense")
        self.X = sparse.csr_array(data[stored]) if rows == "sparse" else np.array(data[stored])
        self.y, self.new = np.array(data[self.record["labels"]]), np.array(data[f"{stored} new"])

    def assert_answers(self, model, key="answers", tolerance=ROUNDING):
        for method, expected in self.record[key].items():
            assert_same(getattr(model, method)(self.new), expected, method, tolerance)


def assert_same(value, expected, name, tolerance=ROUNDING):
    value = np.asarray(value.toarray() if sparse.issparse(value) else value)
    if value.dtype.kind == "f":
        assert value.shape == np.shape(expected), name
        assert_allclose(value, expected, rtol=tolerance, atol=tolerance, err_msg=name)
    else:
        assert value.tolist() == expected, name


@each_file("*")
def test_it_has_the_same_answers_and_attributes(path):
    saved = Saved(path)
    saved.assert_answers(saved.model)
    for name, expected in saved.record["attributes"].items():
        assert_same(getattr(saved.model, name), expected, name)


@each_file("*")
def test_it_can_be_saved_again(path, tmp_path):
    saved = Saved(path)
    saved.assert_answers(pickle.loads(pickle.dumps(saved.model)))
    if not path.stem.endswith("-function"):
        save_model(saved.model, tmp_path / "again.svm")
        saved.assert_answers(load_model(tmp_path / "again.svm"))


@each_file("*.joblib")
def test_it_can_be_shown_cloned_and_fitted_again(path):
    """An old pickle lacks the parameters that were added since, and all three read them."""
    saved = Saved(path)
    assert repr(saved.model) == repr(clone(saved.model))
    fresh = clone(saved.model).fit(saved.X, saved.y)
    refitted = saved.model.fit(saved.X, saved.y).predict(saved.new)
    assert_same(refitted, fresh.predict(saved.new).tolist(), "predict", REFITTING)
    lost = {name for name in saved.record["attributes"] if not hasattr(fresh, name)}
    assert lost <= {"label_order_", "zero_based_"}  # Only a model from LIBSVM's format has them.


@each_file("*-warm.*")
def test_a_warm_start_goes_on_from_the_saved_solution(path):
    saved = Saved(path)
    model, cold = saved.model, clone(saved.model).fit(saved.X, saved.y)
    if path.suffix != ".svm":  # A model file keeps what prediction needs, and no solver's state.
        assert np.sum(model.fit(saved.X, saved.y).n_iter_) < np.sum(cold.n_iter_) / 2
    model.set_params(C=2 * model.C).fit(saved.X, saved.y)
    saved.assert_answers(model, "at twice C", REFITTING)


@each_file("*-partial.*")
def test_partial_fit_goes_on_from_the_saved_step(path):
    saved = Saved(path)
    saved.assert_answers(saved.model.partial_fit(saved.X, saved.y), "after another pass")


@each_file("*-warm.pickle")
def test_its_new_pickle_names_no_solver(path):
    saved = Saved(path)
    for model in saved.model, clone(saved.model).fit(saved.X, saved.y):
        assert b"svm_solvers" not in pickle.dumps(model)
