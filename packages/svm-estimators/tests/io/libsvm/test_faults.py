"""A LIBSVM model file loads, or gets an error that names the cause."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from svm_estimators import ModelFileError, from_libsvm
from svm_models.libsvm import lines

CLASSIFIER = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 4
rho 0.1 -0.2 0.3
label 3 1 2
probA -1.5 -2 -1
probB 0.1 0 -0.1
nr_sv 2 1 1
SV
0.5 0.25 1:1 3:-2
0.5 0 2:0.5
-1 0.75 1:-1 2:1 3:0.25
-0.25 -0.75
"""
PRECOMPUTED = """svm_type nu_svr
kernel_type precomputed
nr_class 2
total_sv 2
rho 0.5
probA 0.3
SV
1 0:3
-1 0:1
"""
LIBLINEAR = """solver_type L2R_LR
nr_class 3
label 3 1 2
nr_feature 2
bias 2
w
0.5 -1 0.25
-2 1 0.5
0.1 0.2 -0.3
"""
X = np.random.default_rng(0).normal(size=(20, 3))


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "model.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return from_libsvm(path)

    return load


def test_a_precomputed_model_by_hand(load):
    assert load(PRECOMPUTED).predict([[1, 10, 100, 1000]]).tolist() == [100 - 1 - 0.5]


@pytest.mark.parametrize(
    "text",
    [
        CLASSIFIER.replace("\n", "\r\n"),
        CLASSIFIER.replace("\n", " \n\n"),
        CLASSIFIER.replace(" ", "\t"),
        "\ufeff" + CLASSIFIER,
        CLASSIFIER.replace("label 3 1 2", "label +3 +1 +2"),
    ],
)
def test_ordinary_spellings(load, text):
    assert_array_equal(load(text).predict_proba(X), load(CLASSIFIER).predict_proba(X))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("3:-2", f"{2**40}:-2", "line 14: index 1099511627776 .* limit of 100,000,000"),
        ("1:1 3:-2", "3:1 1:-2", "line 14: indices must ascend, but 1 follows 3"),
        ("1:1 3", "-1:1 3", "line 14: '-1:1' is not index:value"),
        ("2:0.5", "2:nan", "line 15: the value 'nan' is not a finite number"),
        ("2:0.5", "2", "line 15: '2' is not index:value"),
        ("0.5 0 2", "0.5 2", "line 15: it should start with 2 coefficients"),
        ("-0.25 -0.75\n", "", "truncated: it has 3 of 4"),
        ("-0.75\n", "-0.75\n1 1\n", "line 18: there are more support vectors"),
        ("total_sv 4", "total_sv 2000000000", "nr_sv sums to 4"),
        ("nr_class 3", "nr_class 2000000000", "label has 3 values"),
        ("nr_class 3", "nr_class 0", "nr_class cannot be 0"),
        ("nr_sv 2 1 1", "nr_sv 6 -1 -1", "line 12: '-1'"),
        ("label 3 1 2", "label 3 1 3", "label is given twice"),
        ("gamma 0.5\n", "", "no line gamma"),
        ("gamma 0.5", "gamma -1", "gamma is negative"),
        ("gamma 0.5", "gamma 0,5", "line 4: the value '0,5' has a comma"),
        ("probB 0.1 0 -0.1\n", "", "no line probB"),
        ("degree 2", "degree 2\ndegree 3", "line 4: degree is given twice"),
        ("c_svc", "svc", "line 1: 'svc' is not one of c_svc"),
        ("svm_type c_svc", "solver_type L2R_LR", "line 2: .* of a LIBLINEAR model"),
        ("svm_type c_svc", "+1 1:0.5", "line 1: '\\+1' does not start a header line"),
        (CLASSIFIER, "", "empty"),
    ],
)
def test_faults_are_named(load, old, new, cause):
    with pytest.raises(ModelFileError, match=f"model.txt: .*{cause}"):
        load(CLASSIFIER.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("L2R_LR", "L3R", "line 1: 'L3R' is not one of L2R_LR"),
        ("L2R_LR", "L2R_L2LOSS_SVR", "nr_class cannot be 3 for L2R_L2LOSS_SVR"),
        ("bias 2", "bias -1", "line 9: .* only 2 lines of weights"),
        ("bias 2\n", "", "no line bias"),
        ("nr_feature 2", "nr_feature 100000000", "truncated: it has 3 of 100,000,001"),
        ("nr_feature 2", "nr_feature 100000001", "line 4: .* limit of 100,000,000"),
        ("-2 1 0.5", "-2 1", "line 8: it has 2 weights, but should have 3"),
        ("0.25", "0,25", "line 7: the value '0,25' has a comma"),
        ("0.2 -0.3", "1e308 -0.3", "an intercept is not finite"),
    ],
)
def test_faults_of_a_liblinear_model_are_named(load, old, new, cause):
    with pytest.raises(ModelFileError, match=f"model.txt: .*{cause}"):
        load(LIBLINEAR.replace(old, new))


@pytest.mark.parametrize("pair", ["0:0", "0:1.5", "1:3", f"0:{2**40}", "0:3 1:1", ""])
def test_a_precomputed_vector_is_a_row_number(load, pair):
    with pytest.raises(ModelFileError, match=r"line 8: .*0:ROW"):
        load(PRECOMPUTED.replace("0:3", pair))


def test_a_long_line_is_refused(load, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 23)
    with pytest.raises(ModelFileError, match="line 16: it is longer than 23"):
        load(CLASSIFIER.replace("kernel_type polynomial", "kernel_type rbf"))


def test_the_largest_index_takes_no_dense_memory(load):
    model = load(CLASSIFIER.replace("3:-2", "100000000:-2"))
    assert (model.support_vectors_.shape, model.support_vectors_.nnz) == ((4, 10**8), 6)


@pytest.mark.parametrize("sample", [CLASSIFIER, LIBLINEAR], ids=["libsvm", "liblinear"])
@pytest.mark.filterwarnings("error")
def test_no_truncation_passes_in_silence(load, sample):
    for length in range(len(sample)):
        with pytest.raises((ModelFileError, UserWarning)):
            load(sample[:length])


@pytest.mark.parametrize("end", ["", " "])
@pytest.mark.parametrize("sample", [CLASSIFIER, LIBLINEAR], ids=["libsvm", "liblinear"])
def test_the_last_line_break_may_be_missing(load, sample, end):
    with pytest.warns(UserWarning, match="line break"):
        model = load(sample.rstrip() + end)
    assert_array_equal(model.predict_proba(X), load(sample).predict_proba(X))


@pytest.mark.parametrize(
    "sample", [CLASSIFIER, PRECOMPUTED, LIBLINEAR], ids=["classifier", "precomputed", "liblinear"]
)
@pytest.mark.filterwarnings("ignore:.*line break")
def test_mutated_files_load_or_are_refused(load, sample):
    rng, n_loaded = random.Random(0), 0
    pieces = [
        *b"0 1 2 -1 : . e nan 1e999 SV rbf 2147483648 1099511627776 \xff \0".split(),
        b"\n",
        b"",
    ]
    for _ in range(600):
        content = bytearray(sample.encode())
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(content))
            content[at : at + rng.choice([0, 1, 1, 9])] = rng.choice(pieces)
        try:
            model = load(content)
        except ModelFileError:
            continue
        n_loaded += 1
        if (
            getattr(model, "degree", 1) < 30
        ):  # or the kernel overflows, which is an error of its own
            rows = np.ones((2, model.n_features_in_))
            assert np.isfinite(model.predict(rows)).all()
    assert 10 < n_loaded < 500
