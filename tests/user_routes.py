"""What users do, written without a look at the workloads of `svm_estimators.precompile`.

As a script it runs every route, and fails if anything is compiled. `.ci/check-wheels` runs it
beside the wheel `svm-precompiled`. test_precompile.py runs a part of it, with no wheel.
"""

import contextlib
import io
import pickle
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import svm_estimators
from numba.core import event
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from svm_cli.command import main as svm_command
from svm_estimators import SVC, SVR, LinearSVC, LinearSVR, load_model, save_model
from svm_kernels import Kernel, kernel_matrix, kernel_product
from svm_kernels.kernel import KERNELS

SMALL, LARGE = 90, 2200


def read_only(X):
    X.flags.writeable = False
    return X


def thinned(X, share):
    return sparse.csr_matrix(X * (X.mean() * 2 * share > X))


# Each form's number of features, and how it is made from uniform numbers.
FORMS = {
    "dense": (5, lambda X: X),
    "float32": (20, lambda X: X.astype(np.float32)),
    "sparse": (300, lambda X: thinned(X, 0.04)),
    "sparse float32": (300, lambda X: thinned(X, 0.04).astype(np.float32)),
    "read-only": (5, read_only),
    "columns first": (170, np.asfortranarray),
    "bytes": (20, lambda X: (10 * X).astype(np.uint8)),
    "integers": (20, lambda X: (10 * X).astype(int)),
    "boolean": (600, lambda X: X > 0.7),
    "one-hot": (600, lambda X: sparse.csr_array(X > 0.99).astype(np.int64)),
}
FOR_EVERY_MODEL = "dense", "float32", "sparse"


def data(form, n_rows):
    n_features, make = FORMS[form]
    X = make(np.random.default_rng(1).random((n_rows, n_features)))
    return X, X @ np.sin(np.arange(n_features))


def use(model, form, n_rows):
    X, y = data(form, n_rows)
    if is_classifier(model):
        y = np.digitize(y, np.quantile(y, [0.3, 0.6] if n_rows == SMALL else [0.5]))
    if getattr(model, "kernel", None) == "precomputed":
        X = kernel_matrix(Kernel(gamma=0.1), X).astype(X.dtype)
    model = clone(model).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder, "model"))
        models = model, pickle.loads(pickle.dumps(model)), load_model(Path(folder, "model"))
    for each in models:
        for method in "predict", "decision_function", "predict_proba":
            if hasattr(each, method):
                getattr(each, method)(X[:1]), getattr(each, method)(X[:200])
    model.predict(X)


def multiply(name, form):
    X, y = data(form, SMALL)
    kernel_product(Kernel(name, gamma=0.1), X, X, y)


def run_command(kernels, is_regression):
    X, y = data("dense", SMALL)
    labels = y if is_regression else y > np.median(y)
    options = ["--regression", "--C", "1"] if is_regression else []
    if "laplacian" not in kernels:  # By default it races too.
        options += ["--kernel", "rbf"]
    with tempfile.TemporaryDirectory() as folder:
        rows, model = f"{folder}/rows.csv", f"{folder}/rows.svm"
        np.savetxt(rows, np.c_[X, labels], "%g", ",", header="a,b,c,d,e,y", comments="")
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert not svm_command(["train", rows, "--label", "y", "--model", model, *options])
            assert not svm_command(["predict", model, rows])
            assert not svm_command(["evaluate", model, rows])


def routes(kernels=tuple(KERNELS)):
    """Yield each route's name and function."""
    exported = (getattr(svm_estimators, name) for name in svm_estimators.__all__)
    models = [
        kind() for kind in exported if isinstance(kind, type) and issubclass(kind, BaseEstimator)
    ]
    models = [m.set_params(Cs=[0.1, 0.3], gammas=[0.05]) if hasattr(m, "Cs") else m for m in models]
    models += [
        SVC(probability=True, multi_class="ovr", class_weight="balanced"),
        SVC(kernel="precomputed"),
        SVR(kernel="linear", C=0.1),
        LinearSVC(loss="hinge", probability=True),
        LinearSVC(penalty="l1"),
        LinearSVC(multi_class="crammer_singer", max_iter=10),
        LinearSVR(loss="squared_epsilon_insensitive", fit_intercept=False),
    ]
    cases = [(model, form) for model in models for form in FOR_EVERY_MODEL]
    cases += [(LinearSVC(), form) for form in FORMS]
    cases += [(SVC(kernel=name, C=0.1), form) for name in kernels for form in FORMS]
    for model, form in cases:
        for n_rows in SMALL, LARGE:
            yield f"{model} on {n_rows} {form} rows", partial(use, model, form, n_rows)
    for name in kernels:
        for form in FOR_EVERY_MODEL:
            yield f"kernel_product of {name} on {form} rows", partial(multiply, name, form)
    yield "svm train, for classes", partial(run_command, kernels, is_regression=False)
    yield "svm train, for numbers", partial(run_command, kernels, is_regression=True)


def main():
    warnings.simplefilter("ignore")
    waits, n_compiled = [], 0
    with event.install_timer("numba:compiler_lock", waits.append):
        for name, route in routes():
            with event.install_recorder("numba:compile") as recorder:
                route()
            if recorder.buffer:
                n_compiled += len(recorder.buffer) // 2
                print(f"{name} compiled {recorder.buffer[0][1].data['dispatcher'].__name__}")
    print(f"{n_compiled} compilations, and {sum(waits):.2f} s of waiting for machine code")
    return int(n_compiled > 0)


if __name__ == "__main__":
    sys.exit(main())
