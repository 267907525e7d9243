"""Run the programs as their users do: `svm train` on a table, and `widemargin-predict`."""

import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from svm_cli import load_model
from svm_estimators import to_libsvm

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import BOOSTING, IMPORT, LINEAR_MODEL, OURS, SCIKIT_LEARN
from svm_benchmark.results import Measurements, compared, gathered
from svm_benchmark.timing import VERY_SLOW, in_turns, timed_once, values_of

_CLASSIFIERS = {
    BOOSTING: partial(HistGradientBoostingClassifier, random_state=0),
    LINEAR_MODEL: partial(LogisticRegression, max_iter=1000),
}
_REGRESSORS = {
    BOOSTING: partial(HistGradientBoostingRegressor, random_state=0),
    LINEAR_MODEL: RidgeCV,
}


def table(bench: Bench, case: Case) -> Measurements:
    """Fit each model once, and score it by R² or AUC on rows that were not in the file."""
    data, is_regression = bench.data(case), case.settings["regression"]
    X, X_test = (pd.DataFrame(rows, None, data.columns) for rows in (data.X, data.X_test))
    X, X_test = X.infer_objects(), X_test.infer_objects()
    with TemporaryDirectory() as folder:
        rows, saved = Path(folder, "table.csv"), Path(folder, "table.svm")
        X.assign(target=data.y).to_csv(rows, index=False)
        options = ["--regression"] if is_regression else []
        train = partial(run_program, "svm", "train", rows, "--model", saved, *options)
        runs = {OURS: timed_once(train)}
        command = load_model(saved, extrapolate=True)
    for who, learner in (_REGRESSORS if is_regression else _CLASSIFIERS).items():
        runs[who] = timed_once(partial(make_pipeline(_encoder(), learner()).fit, X, data.y))
    scores, metric = {}, r2_score if is_regression else roc_auc_score
    for who, model in (values_of(runs) | {OURS: command}).items():
        values = model.predict(X_test) if is_regression else model.decision_function(X_test)
        scores[who] = {"test_score": metric(data.y_test, values)}
    return gathered(runs, scores)


def _encoder() -> Any:
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    words = OneHotEncoder(min_frequency=5, handle_unknown="ignore", sparse_output=False)
    is_number = make_column_selector(dtype_include="number")
    return make_column_transformer((numbers, is_number), remainder=words)


def predict_program(bench: Bench, case: Case) -> Measurements:
    """Time whole processes. The labels are compared with those of scikit-learn's own fit."""
    data = bench.data(case)
    with TemporaryDirectory() as folder:
        rows, model, output = (Path(folder, name) for name in ("rows", "model", "output"))
        dump_svmlight_file(data.X, data.y, str(rows), zero_based=False)
        to_libsvm(bench.model(case, OURS), model)
        predict = partial(run_program, "widemargin-predict", rows, model, output)
        importing = partial(subprocess.run, [sys.executable, "-c", IMPORT], check=True)
        predict()  # This stores its machine code.
        runs = in_turns({OURS: predict, IMPORT: importing}, rivals_once_from=VERY_SLOW)
        written = np.loadtxt(output)
    labels = {OURS: written, SCIKIT_LEARN: bench.model(case, SCIKIT_LEARN).predict(data.X)}
    return gathered(runs, compared(labels, are_labels=True))


def run_program(name: str, *arguments: str | Path) -> None:
    """Run a program of this environment, such as `svm`, and show its words only if it fails."""
    program = Path(sysconfig.get_path("scripts"), name)
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr.strip())
