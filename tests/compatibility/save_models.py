"""Save a small model of every kind, with its answers, for `test_saved_models.py` to load for good.

Run this at a release, or when a format changes, with a folder that does not exist yet:

    uv run python tests/compatibility/save_models.py tests/compatibility/saved/COMMIT [NAME...]
"""

import json
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import joblib
import numpy as np
import svm_estimators as svm
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

METHODS = "predict", "decision_function", "predict_proba", "score_samples"
# So tight that a fit on another CPU, or by a later solver, comes to the same answers.
EXACT = {"tol": 1e-8}
SEARCH = {"Cs": [0.5, 5.0], "gammas": [0.05, 0.5], "cv": 3, **EXACT}
LIBLINEAR_FILES = {
    "linear-svc-from-liblinear": "solver_type L2R_LR\nnr_class 3\nlabel 2 0 1\nnr_feature 2\n"
    "bias 1\nw\n1 -1 0.25\n-0.5 0.5 0\n0.1 0.2 0.3\n",
    "linear-svr-from-liblinear": "solver_type L2R_L2LOSS_SVR\nnr_class 2\nnr_feature 4\n"
    "bias -1\nw\n1\n-0.5\n0.25\n2\n",
}


def make_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(42, 3)).round(2) * (rng.random((42, 3)) < 0.8)
    numbers = (X @ [1.0, -0.7, 0.4] + 0.4 * rng.normal(size=42)).round(3)
    X, new, numbers = X[:36], X[36:] + 0.1, numbers[:36]
    ranks = numbers.argsort().argsort()
    return {
        "dense": X,
        "dense new": new,
        "amounts": abs(X),
        "amounts new": abs(new),
        "precomputed": X @ X.T,
        "precomputed new": new @ X.T,
        "numbers": numbers,
        "two": ranks // 18,
        "three": np.array(["low", "middle", "high"])[ranks // 12],
        "three numbered": ranks // 12,
        "targets": np.column_stack([numbers, X[:, 0]]),
        "labels": np.column_stack([ranks // 18, X[:, 1] > 0]),
    }


def models():
    """Return each model with the names of its rows and of its labels."""
    calibrated, warm = {"probability": True, **EXACT}, {"warm_start": True, **EXACT}
    return {
        "svc-binary": (svm.SVC(**EXACT), "dense", "two"),
        "svc-classes": (svm.SVC(kernel="poly", coef0=1.0, **EXACT), "dense", "three"),
        "svc-one-vs-rest": (svm.SVC(multi_class="ovr", **calibrated), "dense", "three"),
        "svc-probabilities": (svm.SVC(class_weight={"low": 2.0}, **calibrated), "dense", "three"),
        "svc-sparse": (svm.SVC(kernel="linear", **calibrated), "sparse", "two"),
        "svc-precomputed": (svm.SVC(kernel="precomputed", **EXACT), "precomputed", "three"),
        "svc-warm": (svm.SVC(**warm), "dense", "three"),
        "svc-pipeline": (make_pipeline(StandardScaler(), svm.SVC(**EXACT)), "dense", "two"),
        "svc-tanimoto": (svm.SVC(kernel="tanimoto", **EXACT), "amounts", "two"),
        "svc-laplacian": (svm.SVC(kernel="laplacian", **calibrated), "sparse", "three"),
        "svc-chi2": (svm.SVC(kernel="chi2", **EXACT), "amounts", "three"),
        "svr-intersection": (svm.SVR(kernel="intersection", **EXACT), "amounts", "numbers"),
        "svc-function": (svm.SVC(kernel=np.inner, **EXACT), "dense", "three"),
        "nu-svc": (svm.NuSVC(nu=0.4, **calibrated), "dense", "three"),
        "svr": (svm.SVR(kernel="sigmoid", gamma=0.02, **EXACT), "dense", "numbers"),
        "svr-warm": (svm.SVR(**warm), "sparse", "numbers"),
        "nu-svr": (svm.NuSVR(**EXACT), "dense", "numbers"),
        "one-class": (svm.OneClassSVM(nu=0.3, **EXACT), "dense", "two"),
        "linear-svc": (svm.LinearSVC(loss="hinge", **calibrated), "dense", "two"),
        "linear-svc-l1": (svm.LinearSVC(penalty="l1", **EXACT), "sparse", "two"),
        "linear-svc-joint": (svm.LinearSVC(multi_class="crammer_singer"), "dense", "three"),
        "linear-svc-warm": (svm.LinearSVC(solver="dual_cd", C=0.2, **warm), "dense", "three"),
        "linear-svr": (svm.LinearSVR(epsilon=0.1, **EXACT), "dense", "numbers"),
        "linear-svr-warm": (
            svm.LinearSVR(loss="squared_epsilon_insensitive", solver="dual_cd", C=0.2, **warm),
            "dense",
            "numbers",
        ),
        "pegasos": (svm.PegasosSVC(n_steps=300, probability=True), "dense", "two"),
        "pegasos-partial": (svm.PegasosSVC(alpha=0.1), "dense", "three"),
        "search": (svm.SVCCV(probability=True, **SEARCH), "dense", "three"),
        "search-scorer": (svm.SVCCV(standardize=True, scoring="roc_auc", **SEARCH), "dense", "two"),
        "search-regression": (svm.SVRCV(standardize=True, **SEARCH), "dense", "numbers"),
        "svr-targets": (svm.SVR(**EXACT), "dense", "targets"),
        "svc-labels": (svm.SVC(**calibrated), "dense", "labels"),
        "linear-svc-labels": (svm.LinearSVC(**calibrated), "dense", "labels"),
        "search-kernels": (svm.SVCCV(kernel=["linear", "rbf"], cv=3, **EXACT), "dense", "two"),
        "detector": (svm.OneClassSVMCV(false_alarm_rate=0.2, cv=3), "dense", "two"),
        "svc-from-sklearn": (svm.SVC(**EXACT), "dense", "three"),
        "linear-svc-from-liblinear": (svm.LinearSVC(), "dense", "three numbered"),
        "linear-svr-from-liblinear": (svm.LinearSVR(), "dense", "numbers"),
        "svc-from-libsvm": (svm.SVC(**calibrated), "dense", "three numbered"),
        "svr-from-libsvm": (svm.SVR(**EXACT), "dense", "numbers"),
        "nu-svc-from-libsvm": (svm.NuSVC(**EXACT), "sparse", "two"),
        "nu-svr-from-libsvm": (svm.NuSVR(**EXACT), "dense", "numbers"),
        "one-class-from-libsvm": (svm.OneClassSVM(**EXACT), "dense", "two"),
        "svc-from-file": (svm.SVC(**calibrated), "sparse", "three"),
        "linear-svc-from-file": (svm.LinearSVC(**calibrated), "dense", "two"),
        "search-from-file": (svm.SVCCV(standardize=True, **SEARCH), "dense", "three"),
    }


def fitted(name, model, X, y):
    if name.endswith("-partial"):
        return model.partial_fit(X, y, classes=np.unique(y))
    model.fit(X, y)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model")
        if name.endswith("-from-libsvm"):
            svm.to_libsvm(model, path)
            return svm.from_libsvm(path)
        if name.endswith("-from-liblinear"):
            path.write_text(LIBLINEAR_FILES[name], encoding="utf-8")
            return svm.from_libsvm(path)
        if name.endswith("-from-sklearn"):
            return svm.from_sklearn(svm.to_sklearn(model))
        if name.endswith("-from-file"):
            svm.save_model(model, path)
            return svm.load_model(path)
    return model


def answers(model, new):
    return {name: getattr(model, name)(new).tolist() for name in METHODS if hasattr(model, name)}


def attributes(model):
    """Return the public fitted attributes that are numbers, text or arrays of them."""
    found = {}
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_") and hasattr(model, name):
            value = getattr(model, name)
            array = np.asarray(value.toarray() if sparse.issparse(value) else value)
            if array.dtype != object and array.size:
                found[name] = array.tolist()
    return found


def save_models(folder, names):
    folder.mkdir()
    data, records = make_data(), {}
    for name, (model, rows, labels) in models().items():
        if names and name not in names:
            continue
        stored = rows.replace("sparse", "dense")
        X, y, new = data[stored], data[labels], data[f"{stored} new"]
        X = sparse.csr_array(X) if rows == "sparse" else X
        model = fitted(name, model, X, y)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        joblib.dump(model, folder / f"{name}.joblib")
        if not name.endswith("-function"):  # A model file holds no code.
            svm.save_model(model, folder / f"{name}.svm")
        record = {"rows": rows, "labels": labels, "answers": answers(model, new)}
        record["attributes"] = attributes(model)
        if name.endswith("-warm"):
            record["at twice C"] = answers(clone(model).set_params(C=2 * model.C).fit(X, y), new)
        if name.endswith("-partial"):
            record["after another pass"] = answers(model.partial_fit(X, y), new)
        records[name] = record
    write_lines(folder / "data.json", {name: array.tolist() for name, array in data.items()})
    write_lines(folder / "answers.json", records)


def write_lines(path, entries):
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    warnings.simplefilter("ignore", svm.SearchWarning)
    save_models(Path(sys.argv[1]), sys.argv[2:])
