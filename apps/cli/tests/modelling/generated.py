"""Tables of five kinds, and how honest `svm train` is about each.

python apps/cli/tests/modelling/generated.py SEEDS KIND,KIND,... [OPTION ...]
"""

import io
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import metrics
from svm_cli import load_model
from svm_cli.command import main
from svm_cli.modelling.model_file import load_model_file

KINDS = ("independent", "grouped", "copied", "drifting", "rare")
N_NEW = 4000


def rows_of(kind, random, n_rows):
    """Return a table with a measurement for its label."""
    X, noise, more = random.normal(size=(n_rows, 3)), random.normal(size=n_rows), {}
    if kind == "grouped":
        who = np.arange(n_rows) // 5
        X, noise = X[who] + 0.1 * random.normal(size=X.shape), 0.9 * noise[who] + 0.4 * noise
        more = {"visit": [f"S{n // 5:04}_{n % 5}" for n in range(n_rows)]}
    elif kind == "drifting":
        walks = np.cumsum(random.normal(size=(n_rows, 2)), axis=0) / np.sqrt(n_rows)
        X[:, 2], noise = 3 * walks[:, 0], 0.7 * noise + walks[:, 1]
        more = {"day": np.datetime64("2020-01-01") + np.arange(n_rows)}
    elif kind == "independent":  # Its ids and dates mean nothing.
        days = np.datetime64("2020-01-01") + random.integers(365, size=n_rows)
        more = {"user_id": random.integers(n_rows // 5, size=n_rows), "day": days}
    table = pd.DataFrame(X.round(3), columns=list("abc"))
    return table.assign(**more, label=(X[:, 0] + np.sin(2 * X[:, 1]) + noise).round(3))


def training_and_new_rows(kind, seed):
    random = np.random.default_rng([seed, KINDS.index(kind)])
    if kind == "drifting":
        rows = rows_of(kind, random, 400)
        return rows[:320], rows[320:]
    train = rows_of(kind, random, {"rare": 700, "copied": 120}.get(kind, 250))
    return pd.concat([train] * (3 if kind == "copied" else 1)), rows_of(kind, random, N_NEW)


def trial(kind, seed, is_regression, *options):
    """Train in the current folder, and return which promises hold on new rows."""
    train, new = training_and_new_rows(kind, seed)
    if not is_regression:
        least = 2.3 if kind == "rare" else 0
        train, new = (rows.assign(label=1 * (rows["label"] > least)) for rows in (train, new))
    train.to_csv("t.csv", index=False)
    options = (*options, *["--regression"] * is_regression)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        assert main(["train", "t.csv", "--model", "m.svm", *options]) == 0, said.getvalue()
    model, truth = load_model_file(Path("m.svm")), new["label"].to_numpy()
    saved = load_model("m.svm", extrapolate=True)
    predicted, found = saved.predict(new), {}
    if is_regression:
        scores = {"r2": metrics.r2_score, "rmse": metrics.root_mean_squared_error}
        scores = {name: score(truth, predicted) for name, score in scores.items()}
        low, high = model.interval(predicted, 0.9)
        found["coverage"] = np.mean((low <= truth) & (truth <= high))
    else:
        scores = {"accuracy": metrics.accuracy_score(truth, predicted)}
        scores["auc"] = metrics.roc_auc_score(truth, saved.decision_function(new))
    if "--min-recall" in options:
        scores["recall"] = metrics.recall_score(truth, predicted)
        found["aim met"] = scores["recall"] >= float(options[options.index("--min-recall") + 1])
    for name, score in scores.items():
        low, high = model.history.intervals[name]
        found[f"{name} held"], found[f"{name} width"] = low <= score <= high, high - low
    return found | {"stricter": bool(model.schema.group or model.schema.time)}


if __name__ == "__main__":
    n_seeds, kinds, given = int(sys.argv[1]), sys.argv[2].split(","), sys.argv[3:]
    with TemporaryDirectory() as scratch, chdir(scratch):
        for kind in kinds:
            for job in [(False, "--min-recall", "0.9")] if kind == "rare" else [(True,), (False,)]:
                trials = pd.DataFrame(trial(kind, seed, *job, *given) for seed in range(n_seeds))
                totals = trials.sum() / np.where(trials.dtypes == "bool", 1, n_seeds)
                print(kind, job, totals.round(3).to_dict(), flush=True)
