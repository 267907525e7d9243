"""The data sets: real ones from a folder, and bundled and synthetic ones that need none."""

import gzip
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelBinarizer, StandardScaler, normalize
from svm_datasets import digits, read_libsvm, tumours

from svm_benchmark import synthetic

N_TEST_ROWS = 4000
# Fewer where predictions are only compared, not timed: scikit-learn's are slow, most so on text.
_N_COMPARED_ROWS, _N_COMPARED_TEXTS = 2000, 500


@dataclass(frozen=True)
class Data:
    """Training rows, their targets, and the rows on which predictions are compared or scored."""

    X: Any
    y: NDArray[Any]
    X_test: Any
    y_test: Any = None
    columns: list[str] | None = None  # of a table

    def rows(self, rows: Any) -> "Data":
        return replace(self, X=self.X[rows], y=self.y[rows])

    def sample(self, n_rows: int | None) -> "Data":
        """Return a fixed random sample of at most `n_rows` training rows."""
        if n_rows is None or n_rows >= len(self.y):
            return self
        return self.rows(_some_of(len(self.y), n_rows))

    def standardised(self) -> "Data":
        scaler = StandardScaler().fit(self.X)
        return replace(self, X=scaler.transform(self.X), X_test=scaler.transform(self.X_test))


def _some_of(n_rows: int, n_kept: int) -> NDArray[np.int64]:
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:n_kept])


def _data(X: Any, y: NDArray[Any], X_test: Any = None) -> Data:
    """Without a test split, predictions are compared on a sample of the training rows."""
    if X_test is None:
        X_test = X[_some_of(len(y), _N_COMPARED_ROWS)]
    convert = sparse.csr_matrix if sparse.issparse(X) else np.ascontiguousarray
    return Data(convert(X, dtype=np.float64), y, convert(X_test[:N_TEST_ROWS], dtype=np.float64))


def _arrays(path: Path) -> Data:
    with np.load(path) as arrays:
        if not {"X", "y"} <= set(arrays):
            raise ValueError(f"{path} must hold the arrays X and y.")
        return _data(arrays["X"], arrays["y"], arrays.get("X_test"))


def _fashion10(path: Path) -> Data:
    data = _arrays(path).rows(slice(10_000))
    return Data(data.X / 255, data.y, data.X_test / 255)


def _histograms(data: Data) -> Data:
    """Pool each picture to 7 × 7, and divide it by its sum."""
    X, X_test = (
        normalize(rows.reshape(-1, 7, 4, 7, 4).sum(axis=(2, 4)).reshape(-1, 49), "l1")
        for rows in (data.X, data.X_test)
    )
    return Data(X, data.y, X_test)


def _dense_libsvm(path: Path, test_path: Path | None = None) -> Data:
    X, y = read_libsvm(path)
    if test_path is None:
        return _data(X.toarray(), y)
    X_test = read_libsvm(test_path, n_features=X.shape[1])[0][:N_TEST_ROWS, : X.shape[1]]
    return _data(X.toarray(), y, X_test.toarray())


def _cod_rna(*paths: Path) -> Data:
    tables, labels = zip(*map(read_libsvm, paths), strict=True)
    return _data(sparse.vstack(tables).toarray(), np.concatenate(labels)).standardised()


def _rare_positives(data: Data) -> Data:
    negatives, positives = np.flatnonzero(data.y < 0), np.flatnonzero(data.y > 0)
    kept = positives[_some_of(len(positives), len(negatives) // 99)]
    return data.rows(np.union1d(negatives, kept)).sample(20_000)


def _texts(path: Path) -> tuple[list[str], NDArray[np.str_]]:
    labels, texts = [], []
    with gzip.open(path, "rt", encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                label, tab, text = line.partition("\t")
                if not (tab and re.fullmatch(r"[a-z]+(\.[\w-]+)+", label)):
                    raise ValueError(f"{path}, line {number}: expected a newsgroup and a tab.")
                labels.append(label)
                texts.append(text)
    return texts, np.array(labels)


def _news20(path: Path, test_path: Path) -> Data:
    (texts, y), test_texts = _texts(path), _texts(test_path)[0]
    vectorizer = TfidfVectorizer()
    X = vectorizer.fit_transform(texts).sorted_indices()
    compared = [test_texts[row] for row in _some_of(len(test_texts), _N_COMPARED_TEXTS)]
    return _data(X, y, vectorizer.transform(compared))


def _with_numeric_targets(data: Data) -> Data:
    """Twenty noisy, bent functions of random directions in X."""
    random = np.random.default_rng(0)
    scores = data.X @ random.standard_normal((data.X.shape[1], 20))
    noise = random.normal(0, 0.3, scores.shape)
    return replace(data, y=np.tanh(scores / scores.std(axis=0)) + noise)


def _probe() -> Data:
    X, y = synthetic.blobs(50_000, 512, 100, spread=0.5)
    X = normalize(X).astype(np.float32)
    return Data(X, y, X[:_N_COMPARED_ROWS])


def _scored(X: Any, y: Any, columns: list[str] | None = None) -> Data:
    """Hold a quarter of the rows out, to score on."""
    X, X_test, y, y_test = train_test_split(X, y, random_state=0)
    return Data(X, y, X_test, y_test, columns)


def _table(frame: Any, y: Any) -> Data:
    """Two classes are called 0 and 1."""
    values, codes = np.unique(y, return_inverse=True)
    names = [f"x{name}" if isinstance(name, int) else name for name in frame.columns]
    return _scored(frame.to_numpy(object), codes if len(values) == 2 else np.asarray(y), names)


def _arrays_table(path: Path) -> Data:
    data = _arrays(path)
    return _table(pd.DataFrame(data.X), data.y)


def _csv_table(path: Path, label: str | int, **reading: Any) -> Data:
    frame = pd.read_csv(path, **reading)
    return _table(frame.drop(columns=label), frame[label])


class Source:
    """A function that builds a data set, and the files in the data folder that it is given."""

    def __init__(self, build: Callable[..., Data], *files: str) -> None:
        self.build, self.files = build, files

    def then(self, step: Callable[..., Data], *arguments: Any) -> "Source":
        return Source(lambda *paths: step(self.build(*paths), *arguments), *self.files)

    def first(self, n_rows: int) -> "Source":
        return self.then(Data.rows, slice(n_rows))

    def labelled(self, rule: Callable[[NDArray[Any]], Any]) -> "Source":
        return self.then(lambda data: replace(data, y=rule(data.y)))


def _made(make: Callable[..., synthetic.Rows], *shape: Any) -> Source:
    return Source(lambda: _data(*make(*shape)))


def _made_with_test(make: Callable[..., synthetic.Rows], *shape: Any) -> Source:
    """The first 2,000 rows are the test rows."""

    def build() -> Data:
        X, y = make(*shape)
        return _data(X[_N_COMPARED_ROWS:], y[_N_COMPARED_ROWS:], X[:_N_COMPARED_ROWS])

    return Source(build)


def _standard(name: str) -> Source:
    return Source(_arrays, f"{name}.npz").then(Data.standardised)


_REGRESSIONS = "abalone", "cpusmall", "cadata"
_LETTER = _standard("letter").labelled(lambda y: y <= "M")
_FASHION = Source(_fashion10, "fashion_mnist.npz")
_ALL_COD_RNA = Source(_cod_rna, "cod-rna.gz", "cod-rna.t.gz")
_NEWS = Source(_news20, "news20.tsv.gz", "news20_test.tsv.gz")
_EMBEDDINGS = Source(_arrays, "news_embeddings.npz")

SOURCES = {
    "spam": _standard("spam"),
    "magic": _standard("magic"),
    "letter": _LETTER,
    "letter-8k": _LETTER.first(8000),
    "letter26": _standard("letter"),
    "letter26-5k": Source(_arrays, "letter.npz").first(5000).then(Data.standardised),
    "letter26-400": _standard("letter").first(400),
    "ijcnn1": Source(_dense_libsvm, "ijcnn1.gz"),
    "a9a": Source(_dense_libsvm, "a9a.gz", "a9a.t.gz"),
    "w8a": Source(lambda path: _data(*read_libsvm(path)), "w8a.gz"),
    "cod-rna": Source(_cod_rna, "cod-rna.gz"),
    "cod-rna-rare": Source(_cod_rna, "cod-rna.gz").then(_rare_positives),
    "cod-rna-33k": _ALL_COD_RNA.then(Data.sample, 33_000),
    "cod-rna-all": _ALL_COD_RNA,
    "fashion": _FASHION.labelled(lambda y: y % 2),
    "fashion10": _FASHION,
    "histograms": _FASHION.then(_histograms),
    "hiv": Source(_arrays, "hiv.npz"),
    "hiv-10k": Source(_arrays, "hiv.npz").first(10_000),
    "embeddings": _EMBEDDINGS,
    "embeddings-numbers": _EMBEDDINGS.first(4000).then(_with_numeric_targets),
    "embeddings-labels": _EMBEDDINGS.first(4000).labelled(LabelBinarizer().fit_transform),
    "news": _NEWS.labelled(lambda y: np.char.startswith(y, "comp.")),
    "news20": _NEWS,
    **{name: _standard(name).labelled(lambda y: y / y.std()) for name in _REGRESSIONS},
    "tumours": _made(tumours).then(Data.standardised),
    "digits": _made(digits).then(Data.standardised),
    "digits-150": _made(digits).then(Data.standardised).first(150),
    "checkerboard": _made_with_test(synthetic.checkerboard),
    "overlap": _made_with_test(synthetic.gaussians, 8000, 50, 1.0),
    "wide": _made_with_test(synthetic.gaussians, 3500, 1500, 4.0),
    "words": _made_with_test(synthetic.words),
    "bits": _made_with_test(synthetic.bits),
    "wave": _made_with_test(synthetic.wave),
    "clusters-1m": _made(synthetic.clusters, 1_000_000, 20),
    "clusters-300k": _made(synthetic.clusters, 300_000, 50),
    "clusters-1600": _made_with_test(synthetic.clusters, 3600, 36).then(Data.standardised),
    "scans": _made(synthetic.scans, 160, 4000, 200, 0.3),
    "voxels": _made(synthetic.scans, 108, 2026, 200, 0.5),
    "genes": _made(synthetic.scans, 100, 20_000, 400, 0.3),
    "blobs-20": _made(synthetic.blobs, 20, 5, 2),
    "blobs-60": _made(synthetic.blobs, 60, 5, 3),
    "blobs-150": _made(synthetic.blobs, 150, 5, 2),
    **{f"classes-{k}": _made(synthetic.blobs, 1000, 20, k) for k in (3, 10, 100)},
    "probe": Source(_probe),
    "insurance-table": Source(partial(_csv_table, label="charges"), "insurance.csv"),
    "credit-table": Source(partial(_csv_table, label="default"), "credit.csv"),
    "titanic-table": Source(partial(_csv_table, label="Survived", index_col=0), "titanic.csv"),
    "mammography-table": Source(partial(_csv_table, label=6, header=None), "mammography.csv.gz"),
}
for _name in *_REGRESSIONS, "magic", "spam":
    SOURCES[f"{_name}-table"] = Source(_arrays_table, f"{_name}.npz")
for _name in "magic", "spam", "letter", "cadata":
    SOURCES[f"{_name}-split"] = SOURCES[_name].then(lambda data: _scored(data.X, data.y))
    SOURCES[f"{_name}-5k"] = SOURCES[_name].then(Data.sample, 5000)


def missing_files(name: str, folder: Path | None) -> list[str]:
    return [file for file in SOURCES[name].files if not (folder and (folder / file).is_file())]


def load(name: str, folder: Path | None, max_rows: int | None = None) -> Data:
    source = SOURCES[name]
    data = source.build(*((folder or Path()) / file for file in source.files)).sample(max_rows)
    y_test = None if data.y_test is None else data.y_test[:max_rows]
    return replace(data, X_test=data.X_test[:max_rows], y_test=y_test)
