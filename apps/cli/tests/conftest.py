"""Generated data files, and a way to run the command in this process."""

import csv
import io
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pytest
from svm_cli.command import main


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def facts(self):
        pairs = (line.split("  ", 1) for line in self.out.splitlines())
        return {title: text.strip() for title, text in pairs}

    def score(self, title="Accuracy"):
        return float(self.facts[title].split()[0].replace(",", ""))

    @property
    def predictions(self):
        return [row["prediction"] for row in self.rows]


class Command:
    """`svm(...)` must succeed; `svm.fails(...)` must give one line of error, and returns it."""

    FIXED = ("--C", "4", "--gamma", "0.2")

    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, *words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *self._capsys.readouterr())

    def __call__(self, *words):
        outcome = self.run(*words)
        assert outcome.status == 0, outcome.err
        return outcome

    def fails(self, *words):
        outcome = self.run(*words)
        assert outcome.status in (1, 2)
        assert outcome.out == ""
        assert outcome.err.count("svm: error: ") == 1
        last = outcome.err.splitlines()[-1]
        assert last.startswith("svm: error: ")
        return last

    def quick(self, data, *options):
        """Train m.svm without a search."""
        return self("train", data, "--model", "m.svm", *self.FIXED, *options)


@pytest.fixture
def svm(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture
def one_round(monkeypatch):
    """Treat small files as large ones are treated."""
    monkeypatch.setattr("svm_cli.modelling.training.MOST_NESTED_ROWS", 0)


@pytest.fixture
def write(tmp_path):
    """Write rows, or text, to a file in the test's folder."""

    def write(content, name="data.csv", separator=","):
        path = tmp_path / name
        with path.open("w", encoding="utf-8", newline="") as file:
            if isinstance(content, str):
                file.write(content)
            else:
                csv.writer(file, delimiter=separator).writerows(content)
        return path

    return write


@pytest.fixture
def parcels():
    """A header and 90 rows. A parcel is late if it is heavy for its city."""
    random = np.random.default_rng(0)
    rows = [["parcel_id", "sent", "city", "weight", "price", "label"]]
    for number in range(90):
        city, is_late = ["Köln", "Lyon", "São Paulo"][number % 3], number % 2
        weight = 5 + 3 * (city == "Lyon") + 3 * is_late + random.uniform(-1, 1)
        sent = date(2024, 1, 1) + timedelta(int(random.integers(360)))
        price = "" if number == 7 else f"{random.uniform(100, 5000):.2f}"
        label = "late" if is_late else "on time"
        rows.append([str(7000 + number), str(sent), city, f"{weight:.2f}", price, label])
    return rows


@pytest.fixture
def messages():
    """A header and 60 rows, whose label shows only in their words."""
    random, topics = np.random.default_rng(0), ("Meeting agenda", "prize winner")
    fillers = [f"word{number}" for number in range(30)]
    texts = (f"{topics[n % 2]}, {' '.join(random.choice(fillers, 4))}" for n in range(60))
    rows = ([text, random.normal(), ("ham", "spam")[n % 2]] for n, text in enumerate(texts))
    return [["message", "size", "label"], *rows]


@pytest.fixture
def rings():
    """Return points, and which of some rings each lies on."""

    def rings(n_rows=150, n_rings=2, seed=0):
        random = np.random.default_rng(seed)
        y, angles = np.arange(n_rows) % n_rings, random.uniform(0, 2 * np.pi, n_rows)
        radii = 1 + 2 * y + random.normal(0, 0.2, n_rows)
        return np.column_stack([radii * np.cos(angles), 100 * radii * np.sin(angles) + 50]), y

    return rings


@pytest.fixture
def write_table(write):
    def write_table(X, y, name="data.csv"):
        header = [*(f"x{j}" for j in range(X.shape[1])), "label"]
        return write([header, *([*x, label] for x, label in zip(X, y, strict=True))], name)

    return write_table


@pytest.fixture
def write_libsvm(write):
    def write_libsvm(X, y, name="data.txt", indices=None):
        indices = range(1, X.shape[1] + 1) if indices is None else indices
        lines = (
            " ".join([str(label), *(f"{j}:{v}" for j, v in zip(indices, x, strict=True) if v)])
            for x, label in zip(X, y, strict=True)
        )
        return write("\n".join(lines) + "\n", name)

    return write_libsvm
