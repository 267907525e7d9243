"""Save a small model of each kind that the command makes, with its answers on new rows.

    python apps/cli/tests/data/save_models.py apps/cli/tests/data/v3

Run this for a new version of the command's extras. Never write a released version's folder again.
"""

import json
import sys
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from svm_cli.command import main

TRAINING, NEW = (0, 30), (1, 8)  # the seed and the number of rows
RBF, LINEAR = "-C 2 --gamma 0.2", "-C 1 --kernel linear"
# The training file and the options of each model.
MODELS = {
    "classes": f"table.csv --label city --text note {RBF}",
    "probabilities": f"table.csv --numeric sent --no-time {RBF}",
    "regression": f"table.csv --label amount --regression {RBF}",
    "logarithm": "table.csv --label amount --regression --log-target --no-time",
    "one-class": "table.csv --one-class --gamma 0.2 --nu 0.2",
    "threshold": f"table.csv --positive late --min-recall 0.7 --time sent {RBF}",
    "linear": f"table.csv --text note --group zone --exact-labels {LINEAR}",
    "nystroem": f"table.csv --approximate --components 6 {RBF}",
    "german": f"german.csv --missing=-999 --numeric sent {RBF}",
    "libsvm": f"rows.txt {RBF}",
    "zero-based": f"zero.txt --zero-based {LINEAR}",
    "precomputed": "kernel.txt -C 1",
}


def table(random, n_rows):
    rows = [["id", "sent", "city", "zone", "amount", "note", "label"]]
    for n in range(n_rows):
        sent = date(2024, 1, 13) + timedelta(days=9 * n)
        city = ["Köln", "Lyon", "Rome", "LYON", "n/a"][n % 3 if n % 7 else 3 + n % 2]
        amount = "" if n == 4 else f"{random.normal(1500 + 900 * (n % 2), 400):.2f}"
        note = " ".join(random.choice(["wet", "torn", "heavy", "small", "fine"], 3 + n % 2))
        zone, label = ["a1", "b2", "c3", "4"][n // 2 % 4], ["early", "late"][n % 2]
        rows.append([str(n + 1), f"{sent:%d/%m/%y}", city, zone, amount, note, label])
    return rows


def points(seed, n_rows):
    return np.random.default_rng(seed).normal(size=(n_rows, 3)) + np.arange(n_rows)[:, None] % 2


def libsvm_lines(X, first):
    pairs = (" ".join(f"{j}:{value:.4g}" for j, value in enumerate(x, first)) for x in X)
    return [f"{n % 2} {text}" for n, text in enumerate(pairs)]


def data_files(seed, n_rows):
    """Return the lines of each file."""
    rows, X = table(np.random.default_rng(seed), n_rows), points(seed, n_rows)
    kernel = np.column_stack([np.arange(1, n_rows + 1), X @ points(*TRAINING).T])
    return {
        "table.csv": [",".join(row) for row in rows],
        "german.csv": [";".join(row).replace(".", ",") for row in rows],
        "rows.txt": libsvm_lines(X * [1, 50, 1], 1),
        "zero.txt": libsvm_lines(X, 0),
        "kernel.txt": libsvm_lines(kernel, 0),
    }


def write(folder, files):
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def save(folder):
    folder.mkdir(exist_ok=True)
    write(folder, data_files(*NEW))
    answers = {}
    with TemporaryDirectory() as scratch, chdir(scratch):
        write(Path(), data_files(*TRAINING))
        for name, options in MODELS.items():
            model, data = str(folder / f"{name}.svm"), options.split()[0]
            assert main(["train", *options.split(), "--model", model]) == 0
            has_probabilities = name not in ("regression", "logarithm", "one-class")
            flags = ["--scores", *["--probabilities"] * has_probabilities]
            for given in ([], flags):
                assert main(["predict", model, str(folder / data), "--out", "out", *given]) == 0
                words = " ".join([f"{name}.svm", data, *given])
                answers[words] = Path("out").read_text(encoding="utf-8").splitlines()
    text = json.dumps(answers, indent=1, ensure_ascii=False)
    (folder / "answers.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    save(Path(sys.argv[1]).resolve())
