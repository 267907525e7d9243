"""The data sets: real ones from a folder, and bundled and synthetic ones that need none."""

import gzip
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler, normalize
from svm_datasets import digits, read_libsvm, tumours

N_TEST_ROWS = 4000
# Fewer where predictions are only compared, not timed: scikit-learn's are slow, most so on text.
_N_COMPARED_ROWS, _N_COMPARED_TEXTS = 2000, 500


@dataclass(frozen=True)
class Data:
    """Training rows in float64, their targets, and the rows on which predictions are compared."""

    X: Any
    y: NDArray[Any]
    X_test: Any

    def rows(self, rows: Any) -> "Data":
        return replace(self, X=self.X[rows], y=self.y[rows])

    def sample(self, n_rows: int | None) -> "Data":
        """Return a fixed random sample of at most `n_rows` training rows."""
        if n_rows is None or n_rows >= len(self.y):
            return self
        return self.rows(_some_of(len(self.y), n_rows))

    def relabelled(self, rule: Callable[[NDArray[Any]], Any]) -> "Data":
        return replace(self, y=rule(self.y))

    def standardised(self) -> "Data":
        scaler = StandardScaler().fit(self.X)
        return Data(scaler.transform(self.X), self.y, scaler.transform(self.X_test))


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


def _standard_arrays(path: Path) -> Data:
    return _arrays(path).standardised()


def _regression(path: Path) -> Data:
    return _standard_arrays(path).relabelled(lambda y: y / y.std())


def _letter(path: Path) -> Data:
    return _standard_arrays(path).relabelled(lambda y: y <= "M")


def _fashion10(path: Path) -> Data:
    data = _arrays(path).rows(slice(10_000))
    return Data(data.X / 255, data.y, data.X_test / 255)


def _histograms(path: Path) -> Data:
    """Pool each picture to 7 × 7, and divide it by its sum."""
    data = _fashion10(path)
    X, X_test = (
        normalize(rows.reshape(-1, 7, 4, 7, 4).sum(axis=(2, 4)).reshape(-1, 49), "l1")
        for rows in (data.X, data.X_test)
    )
    return Data(X, data.y, X_test)


def _bits() -> Data:
    """Three classes of 180 zeros and ones, of which the first 30 decide."""
    random = np.random.default_rng(0)
    X = random.random((4000, 180)) < 0.25
    return _held_back(X, (X[:, :30] @ random.standard_normal((30, 3))).argmax(axis=1))


def _dense_libsvm(path: Path, test_path: Path | None = None) -> Data:
    X, y = read_libsvm(path)
    if test_path is None:
        return _data(X.toarray(), y)
    X_test = read_libsvm(test_path, n_features=X.shape[1])[0][:N_TEST_ROWS, : X.shape[1]]
    return _data(X.toarray(), y, X_test.toarray())


def _cod_rna(*paths: Path) -> Data:
    tables, labels = zip(*map(read_libsvm, paths), strict=True)
    return _data(sparse.vstack(tables).toarray(), np.concatenate(labels)).standardised()


def _rare_positives(path: Path) -> Data:
    data = _cod_rna(path)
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


def _news(*paths: Path) -> Data:
    return _news20(*paths).relabelled(lambda y: np.char.startswith(y, "comp."))


def _checkerboard() -> Data:
    X = np.random.default_rng(0).uniform(0, 4, (17_000, 2))
    return _held_back(X, X.astype(int).sum(axis=1) % 2)


def _gaussians(n_rows: int, n_features: int, distance: float) -> Data:
    random = np.random.default_rng(0)
    y = random.integers(0, 2, n_rows + _N_COMPARED_ROWS)
    X = random.standard_normal((len(y), n_features)) + y[:, None] * distance / n_features**0.5
    return _held_back(X, y)


def _words() -> Data:
    """Rows of 60 draws from 20,000 words with Zipf's frequencies, and a linear rule for labels."""
    random, n_rows, n_words, length = np.random.default_rng(0), 6000, 20_000, 60
    words = (n_words ** random.random(n_rows * length)).astype(np.int32) - 1
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), length)
    X = normalize(sparse.csr_matrix((np.ones(len(rows)), (rows, words)), (n_rows, n_words)))
    scores = X @ random.standard_normal(n_words)
    return _held_back(X, scores > np.median(scores))


def _wave() -> Data:
    random = np.random.default_rng(0)
    X = random.standard_normal((6000, 4))
    return _held_back(X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(0, 0.1, len(X)))


def _clusters(n_rows: int, n_features: int) -> Data:
    X, y = make_classification(n_rows, n_features, n_informative=10, flip_y=0.01, random_state=0)
    return _data(X, y)


def _held_back(X: Any, y: NDArray[Any]) -> Data:
    return _data(X[_N_COMPARED_ROWS:], y[_N_COMPARED_ROWS:], X[:_N_COMPARED_ROWS])


@dataclass(frozen=True)
class Source:
    """A function that builds a data set, and the files in the data folder that it is given."""

    build: Callable[..., Data]
    files: tuple[str, ...] = ()


_LETTER, _FASHION, _COD = ("letter.npz",), ("fashion_mnist.npz",), ("cod-rna.gz", "cod-rna.t.gz")
_NEWS = ("news20.tsv.gz", "news20_test.tsv.gz")

SOURCES = {
    "spam": Source(_standard_arrays, ("spam.npz",)),
    "magic": Source(_standard_arrays, ("magic.npz",)),
    "magic-5k": Source(lambda path: _standard_arrays(path).sample(5000), ("magic.npz",)),
    "letter": Source(_letter, _LETTER),
    "letter-8k": Source(lambda path: _letter(path).rows(slice(8000)), _LETTER),
    "letter26": Source(_standard_arrays, _LETTER),
    "letter26-5k": Source(lambda path: _arrays(path).rows(slice(5000)).standardised(), _LETTER),
    "letter26-400": Source(lambda path: _standard_arrays(path).rows(slice(400)), _LETTER),
    "ijcnn1": Source(_dense_libsvm, ("ijcnn1.gz",)),
    "a9a": Source(_dense_libsvm, ("a9a.gz", "a9a.t.gz")),
    "w8a": Source(lambda path: _data(*read_libsvm(path)), ("w8a.gz",)),
    "cod-rna": Source(_cod_rna, _COD[:1]),
    "cod-rna-rare": Source(_rare_positives, _COD[:1]),
    "cod-rna-33k": Source(lambda *paths: _cod_rna(*paths).sample(33_000), _COD),
    "cod-rna-all": Source(_cod_rna, _COD),
    "fashion": Source(lambda path: _fashion10(path).relabelled(lambda y: y % 2), _FASHION),
    "fashion10": Source(_fashion10, _FASHION),
    "histograms": Source(_histograms, _FASHION),
    "hiv": Source(_arrays, ("hiv.npz",)),
    "hiv-10k": Source(lambda path: _arrays(path).rows(slice(10_000)), ("hiv.npz",)),
    "embeddings": Source(_arrays, ("news_embeddings.npz",)),
    "news": Source(_news, _NEWS),
    "news20": Source(_news20, _NEWS),
    "abalone": Source(_regression, ("abalone.npz",)),
    "cpusmall": Source(_regression, ("cpusmall.npz",)),
    "cadata": Source(_regression, ("cadata.npz",)),
    "cadata-5k": Source(lambda path: _regression(path).sample(5000), ("cadata.npz",)),
    "tumours": Source(lambda: _data(*tumours()).standardised()),
    "digits": Source(lambda: _data(*digits()).standardised()),
    "digits-150": Source(lambda: _data(*digits()).standardised().rows(slice(150))),
    "checkerboard": Source(_checkerboard),
    "overlap": Source(partial(_gaussians, 6000, 50, 1.0)),
    "wide": Source(partial(_gaussians, 1500, 1500, 4.0)),
    "words": Source(_words),
    "bits": Source(_bits),
    "wave": Source(_wave),
    "clusters-1m": Source(partial(_clusters, 1_000_000, 20)),
    "clusters-300k": Source(partial(_clusters, 300_000, 50)),
}


def missing_files(name: str, folder: Path | None) -> list[str]:
    return [file for file in SOURCES[name].files if not (folder and (folder / file).is_file())]


def load(name: str, folder: Path | None) -> Data:
    source = SOURCES[name]
    return source.build(*((folder or Path()) / file for file in source.files))
