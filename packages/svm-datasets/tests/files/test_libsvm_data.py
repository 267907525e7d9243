"""`read_libsvm` reads files as people save them, and names the line of any fault."""

import bz2
import gzip
import lzma
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from svm_datasets import read_libsvm
from svm_datasets.files import libsvm_data

TEXT = "+1 1:0.5 3:-2\n-1\n1.0 2:1e-3 4:0\n"
ROWS = [[0.5, 0, -2, 0], [0, 0, 0, 0], [0, 0.001, 0, 0]]
LABELS = [1, -1, 1]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.txt", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_libsvm(path, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.rstrip(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " \n\n"),
        TEXT.replace(" ", "\t"),
        TEXT.replace("\n", " # a remark 9:9\n"),
        TEXT.replace("1.0", "1E0"),
        "# a title\n" + TEXT,
        "\ufeff" + TEXT,
        TEXT.replace("+1 ", "+1 qid:7 ").replace("-1\n", "-1 qid:8\n"),
    ],
)
def test_ordinary_spellings(read, text):
    X, y = read(text)
    assert_array_equal(X.toarray(), ROWS)
    assert_array_equal(y, LABELS)


@pytest.mark.parametrize(("name", "module"), [("DATA.GZ", gzip), ("d.bz2", bz2), ("d.xz", lzma)])
def test_compressions_and_encodings(read, name, module):
    X, _ = read(module.compress(TEXT.encode("utf-16")), name, encoding="utf-16")
    assert_array_equal(X.toarray(), ROWS)
    with pytest.raises(ValueError, match="is not a whole"):
        read(TEXT, name)


def test_a_precomputed_kernel_loses_its_row_numbers(read):
    rows = "1 0:1 1:4 2:6\n-1 0:2 1:6 2:9\n"
    assert read(rows, precomputed=True)[0].toarray().tolist() == [[4, 6], [6, 9]]
    with pytest.raises(ValueError, match="precomputed=True"):
        read(rows)


def test_a_count_on_top_is_not_a_row(read):
    with pytest.raises(ValueError, match="line 1: it counts the rows"):
        read("3\n" + TEXT)


@pytest.mark.parametrize(("n_features", "width"), [(None, 4), (2, 4), (7, 7)])
def test_n_features_widens_and_never_cuts(read, n_features, width):
    assert read(TEXT, n_features=n_features)[0].shape == (3, width)


def test_the_base_is_never_guessed(read):
    assert read("1 2:5\n")[0].toarray().tolist() == [[0, 5]]
    assert read("1 2:5\n", zero_based=True)[0].toarray().tolist() == [[0, 0, 5]]


@pytest.mark.parametrize("zero_based", [False, True])
def test_it_reads_what_scikit_learn_writes(tmp_path, zero_based):
    rng, path = np.random.default_rng(0), tmp_path / "data"
    X, y = rng.normal(size=(40, 9)) * (rng.random((40, 9)) < 0.3), rng.normal(size=40)
    dump_svmlight_file(X, y, str(path), zero_based=zero_based, comment="a comment")
    rows, labels = read_libsvm(path, zero_based=zero_based)
    assert_allclose(rows.toarray(), X, rtol=1e-15)
    assert_allclose(labels, y, rtol=1e-15)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"1 {2**40}:1", "index 1099511627776 is above the limit of 100,000,000"),
        (f"1 {'9' * 5000}:1", "above the limit"),
        ("1 0:1", "zero-based"),
        ("1 2:1 2:1", "2 follows 2"),
        ("1 -1:1", "'-1:1' is not index:value"),
        ("1 0.5 0.7", "'0.5' is not index:value"),
        ("1 1:1 qid:3", "'qid:3' is not index:value"),
        ("1 qid:x 1:1", "the qid 'x'"),
        ("1 1:", "the value '' is not a finite number"),
        ("1 1:0,5", "the value '0,5'"),
        ("1 1:nan", "the value 'nan'"),
        ("1 1:1e999", "the value '1e999'"),
        ("1 1:1_0", "the value '1_0'"),
        ("1:1 2:1", "it has no label"),
        ("1,2 1:1", "the label '1,2'"),
    ],
    ids=lambda text: text[:20],
)
def test_faults_are_named_with_their_line(read, line, cause):
    with pytest.raises(ValueError, match=f"data.txt, line 5: .*{cause}"):
        read(f"{TEXT}\n{line}\n")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"# nothing\n\n", "data", "holds no rows"),
        (TEXT.encode("utf-16"), "data", "not UTF-8"),
        (TEXT.encode(), "data.gz", "not a whole gzip"),
        (gzip.compress(TEXT.encode())[:-5], "data.gz", "not a whole gzip"),
    ],
    ids=["empty", "utf-16", "not gzip", "cut gzip"],
)
def test_faults_of_the_whole_file(read, content, name, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, name)


def test_a_long_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(libsvm_data, "MAX_LINE_LENGTH", 15)
    with pytest.raises(ValueError, match="line 3: it is longer than 15"):
        read(TEXT)


def test_the_largest_index_takes_no_dense_memory(read):
    X, _ = read("1 100000000:2\n")
    assert (X.shape, X.indices.tolist()) == ((1, 10**8), [10**8 - 1])


def plainly_read(content):
    """The format with no checks: the labels, and each row's {column: value}."""
    text = content.decode().replace("\r", "\n")
    lines = [words for line in text.split("\n") if (words := line.split("#")[0].split())]
    pairs = [[word.split(":") for word in words[1:]] for words in lines]
    rows = [{int(index) - 1: float(value) for index, value in row} for row in pairs]
    return [float(words[0]) for words in lines], rows


@pytest.mark.parametrize("name", ["data", "data.gz"])
def test_mutated_files_load_rightly_or_are_refused(read, name):
    rng, n_loaded, is_zipped = random.Random(0), 0, name.endswith(".gz")
    pieces = [bytes([byte]) for byte in b"0159:.-e# \t\r\n\0\xff_"] + [b"", b"nan", b"%d" % 2**40]
    for _ in range(1000):
        content = bytearray(gzip.compress(TEXT.encode(), mtime=0) if is_zipped else TEXT.encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 1, 1, 5])] = rng.choice(pieces)
        try:
            X, y = read(content, name)
        except ValueError as error:
            assert name in str(error)  # noqa: PT017
            continue
        n_loaded += 1
        assert isinstance(X, sparse.csr_array)
        X.check_format(full_check=True)
        assert np.isfinite([*X.data, *y]).all()
        rows = [dict(zip(X[[i]].indices, X[[i]].data, strict=True)) for i in range(len(y))]
        assert (y.tolist(), rows) == plainly_read(TEXT.encode() if is_zipped else content)
    assert 10 < n_loaded < 900
