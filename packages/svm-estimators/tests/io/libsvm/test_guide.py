"""The accuracies in Hsu, Chang and Lin's "A Practical Guide to Support Vector Classification".

Set SVM_DATA to a folder that holds svmguide1, svmguide1.t, svmguide3 and svmguide3.t.
"""

import os
from pathlib import Path

import pytest
from libsvm import svmutil
from sklearn.preprocessing import MinMaxScaler
from svm_datasets import read_libsvm
from svm_estimators import SVC, to_libsvm
from threadpoolctl import threadpool_limits


@pytest.mark.parametrize(
    ("name", "is_scaled", "settings", "percent"),
    [
        ("svmguide1", False, {"gamma": "auto"}, 66.925),
        ("svmguide1", True, {"gamma": "auto"}, 96.15),
        ("svmguide1", True, {"C": 2, "gamma": 2}, 96.875),
        ("svmguide3", False, {"gamma": "auto"}, 2.439),
        ("svmguide3", True, {"gamma": "auto"}, 12.195),
        ("svmguide3", True, {"C": 128, "gamma": 0.125}, 87.805),
    ],
)
def test_the_guides_accuracy_here_and_in_libsvm(tmp_path, name, is_scaled, settings, percent):
    folder = os.environ.get("SVM_DATA")
    if not (folder and Path(folder, name).exists()):
        pytest.skip(f"SVM_DATA does not name a folder with {name}")
    X, y = read_libsvm(Path(folder, name))
    X_test, y_test = read_libsvm(Path(folder, f"{name}.t"), n_features=X.shape[1])
    X, X_test = X.toarray(), X_test.toarray()
    if is_scaled:
        scaler = MinMaxScaler((-1, 1)).fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    model = SVC(**settings).fit(X, y)
    assert 100 * model.score(X_test, y_test) == pytest.approx(percent, abs=1e-3)

    to_libsvm(model, tmp_path / "model")
    theirs = svmutil.svm_load_model(str(tmp_path / "model"))
    with threadpool_limits(1, "openmp"):
        assert svmutil.svm_predict([], X_test, theirs, "-q")[0] == model.predict(X_test).tolist()
