"""Unchanged code runs on our estimators, in this process and in joblib's workers."""

import pickle
import runpy
import subprocess
import sys

import pytest
import svm_estimators
from joblib.parallel import BACKENDS, parallel_config
from sklearn import calibration, svm
from sklearn.datasets import load_iris
from svm_estimators import from_sklearn, patch_sklearn, to_sklearn, unpatch_sklearn
from svm_estimators.__main__ import main

SCRIPT = """
import sys
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from neighbour import package

X, y = load_iris(return_X_y=True)
search = GridSearchCV(SVC(), {"C": [0.1, 1, 10]}, cv=3, n_jobs=2).fit(X, y)
print(search.cv_results_["mean_test_score"], RFE(SVC(kernel="linear")).fit(X, y).ranking_)
print(CalibratedClassifierCV(SVC()).fit(X, y).score(X, y), __name__, sys.argv[1:])
print(package(), *set(Parallel(2)(delayed(package)() for _ in range(2))))
sys.exit(7)
"""
NEIGHBOUR = """
from sklearn.svm import SVC

def package():
    return SVC.__module__.split(".")[0]
"""


@pytest.fixture
def patched():
    patch_sklearn()
    yield
    unpatch_sklearn()


def test_unpatching_restores_everything_after_any_number_of_patches():
    before = dict(vars(svm)), calibration.LinearSVC, dict(BACKENDS)
    patch_sklearn()
    patch_sklearn()
    found = [getattr(svm, name) for name in svm.__all__]
    unpatch_sklearn()
    unpatch_sklearn()
    assert found == [getattr(svm_estimators, name) for name in svm.__all__]
    assert (dict(vars(svm)), calibration.LinearSVC, dict(BACKENDS)) == before


def test_scikit_learns_pickles_and_the_conversions_work_under_the_patch(request):
    X, y = load_iris(return_X_y=True)
    old = svm.SVC().fit(X, y)
    stored = pickle.dumps(old)
    request.getfixturevalue("patched")
    loaded = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert type(loaded) is type(old) is type(to_sklearn(svm.SVC().fit(X, y)))
    assert (from_sklearn(loaded).predict(X) == loaded.predict(X)).all()


@pytest.mark.slow
def test_a_script_gives_the_same_scores_and_its_workers_get_ours(tmp_path, monkeypatch, capsys):
    script, arguments = tmp_path / "script.py", ["-m", "--help"]
    script.write_text(SCRIPT)
    (tmp_path / "neighbour.py").write_text(NEIGHBOUR)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", ["script.py", *arguments])
    with pytest.raises(SystemExit), parallel_config("sequential"):
        runpy.run_path(str(script), run_name="__main__")
    *scores, packages = capsys.readouterr().out.splitlines()
    assert packages == "sklearn sklearn"

    command = [sys.executable, "-m", "svm_estimators", script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 7, result.stderr
    assert result.stdout.splitlines() == [*scores, "svm_estimators svm_estimators"]


@pytest.mark.usefixtures("patched")
def test_a_module_runs_as_the_main_program(tmp_path, monkeypatch, capsys):
    unpatch_sklearn()
    text = "import sys, sklearn.svm\nprint(__name__, sklearn.svm.SVR.__module__, sys.argv[1:])"
    (tmp_path / "some_module.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", ["svm_estimators", "-m", "some_module", "a"])
    main()
    assert capsys.readouterr().out == "__main__ svm_estimators.svr ['a']\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "usage"), (["-m"], "usage"), (["no.py"], "no file no.py"), (["-m", "no.x"], "no module")],
)
def test_a_wrong_call_gets_one_message(monkeypatch, arguments, message):
    monkeypatch.setattr(sys, "argv", ["svm_estimators", *arguments])
    with pytest.raises(SystemExit, match=message):
        main()
