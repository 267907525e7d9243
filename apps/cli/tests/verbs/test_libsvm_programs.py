"""The command agrees with LIBSVM's and LIBLINEAR's own programs, in both directions."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest


def run(program, *words):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    return subprocess.run([program, *map(str, words)], check=True, capture_output=True).stdout


def their_predictions(data, model, program="svm-predict"):
    run(program, data, model, "answers")
    return np.loadtxt("answers")


def assert_agree(outcome, expected):
    assert len(set(expected)) > 1
    np.testing.assert_allclose(np.array(outcome.predictions, float), expected, atol=1e-3)


@pytest.fixture
def files(write_libsvm):
    """Write 60 rows to train on and 30 to test on, a third of whose values are absent."""

    def files(seed, base, first_is_empty=False):
        random, y = np.random.default_rng(seed), np.arange(90) % (2 + seed % 2)
        X = (random.normal(1, 1, (90, 4)) + y[:, None]) * (random.random((90, 4)) < 0.7)
        X[:60, 0] *= not first_is_empty
        indices = range(base, base + 4)
        return write_libsvm(X[:60], y[:60], "train", indices), write_libsvm(
            X[60:], y[60:], "test", indices
        )

    return files


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_their_models_for_either_index_base(seed, base, svm, files):
    train, test = files(seed, base, first_is_empty=seed > 1)
    run("svm-train", "-t", 2 * (seed > 0), train, "theirs")
    for flags in [(), ("--one-based" if base else "--zero-based",)]:
        assert_agree(svm("predict", "theirs", test, *flags), their_predictions(test, "theirs"))


def test_an_index_0_that_the_model_lacks_must_be_explained(svm, files):
    train, test = files(0, 1)
    run("svm-train", train, "theirs")
    expected = their_predictions(test, "theirs")
    _, test = files(0, 0)
    assert "--zero-based" in svm.fails("predict", "theirs", test)
    assert_agree(svm("predict", "theirs", test, "--zero-based"), expected)
    assert_agree(svm("predict", "theirs", test, "--one-based"), their_predictions(test, "theirs"))


def test_an_index_0_that_counts_the_rows_is_no_feature(svm, write_libsvm):
    X = np.column_stack([np.arange(60), np.random.default_rng(0).normal(size=(60, 2))])
    path = write_libsvm(X, np.arange(60) // 30, indices=range(3))
    outcome = svm.quick(path, "--zero-based", "--no-scale")
    assert outcome.facts["Left out"] == "feature 0 (id-like)"
    assert outcome.score() < 0.75
    assert (ours := svm("predict", "m.svm", path)).err == ""
    svm("export", "m.svm", "--libsvm", "ours")
    assert svm("predict", "ours", path).out == ours.out


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize(
    ("seed", "options"),
    list(
        enumerate(
            [
                "--gamma 0.3",
                "--kernel linear",
                "--gamma 0.3 --regression",
                "--kernel linear --approximate",
                "--kernel linear --regression",
                "--kernel poly --gamma 0.1 --no-scale",
            ]
        )
    ),
)
def test_our_models_for_either_index_base(seed, options, base, svm, files):
    train, test = files(seed, base, first_is_empty=seed == 2)
    svm("train", train, "--model", "m.svm", "-C", 2, *options.split(), *["--zero-based"][base:])
    svm("export", "m.svm", "--libsvm", "ours")
    has_ranges = Path("ours.range").exists()
    Path("scaled").write_bytes(
        run("svm-scale", "-r", "ours.range", test) if has_ranges else test.read_bytes()
    )
    expected = their_predictions("scaled", "ours")
    assert_agree(svm("predict", "m.svm", test), expected)
    assert_agree(svm("predict", "ours", test), expected)
    assert_agree(svm("predict", "ours", "scaled", "--no-scale"), expected)


@pytest.mark.parametrize("positive", [0, 1])
def test_an_export_keeps_the_threshold_and_the_probabilities(positive, svm, files):
    train, test = files(0, 1)
    svm.quick(train, "--no-scale", "--positive", positive, "--min-recall", 0.5)
    svm("export", "m.svm", "--libsvm", "ours")
    assert_agree(svm("predict", "m.svm", test), their_predictions(test, "ours"))
    ours, exported = (svm("predict", m, test, "--probabilities").rows for m in ("m.svm", "ours"))
    for one, other in zip(ours, exported, strict=True):
        assert float(one["probability_1"]) == pytest.approx(float(other["probability_1"]))


@pytest.fixture
def kernel_files(rings, write):
    def kernel_files(seed):
        X, y = rings(90, 2 + seed % 2, seed)
        K = np.exp(-(((X[:, None] - X[:60]) / [2, 200]) ** 2).sum(axis=2))
        lines = [
            f"{label} 0:{i} " + " ".join(f"{j}:{value}" for j, value in enumerate(row, 1))
            for i, (row, label) in enumerate(zip(K, y, strict=True), 1)
        ]
        # LIBSVM trains on any of the rows, in any order.
        chosen = np.random.default_rng(seed).permutation(60)[:50] if seed else range(60)
        train = write("".join(f"{lines[i]}\n" for i in chosen), "train")
        return train, write("\n".join(lines[60:]) + "\n", "test"), y[60:]

    return kernel_files


@pytest.mark.parametrize("seed", range(3))
def test_precomputed_kernels_in_both_directions(seed, svm, kernel_files):
    train, test, truth = kernel_files(seed)
    run("svm-train", "-t", 4, train, "theirs")
    for flags in [(), ("--zero-based",)]:
        assert_agree(svm("predict", "theirs", test, *flags), their_predictions(test, "theirs"))

    options = [
        ("--report", "r.html"),
        ("--zero-based",),
        ("--kernel", "precomputed", "--regression"),
    ]
    assert "precomputed kernel" in svm("train", train, "--model", "m.svm", *options[seed]).out
    svm("export", "m.svm", "--libsvm", "ours")
    assert_agree(svm("predict", "m.svm", test), expected := their_predictions(test, "ours"))
    assert np.mean(expected.round() == truth) > 0.9


def test_kernel_rows_and_feature_rows_are_never_confused(svm, kernel_files, files):
    train, _, _ = kernel_files(0)
    assert "cannot take another kernel" in svm.fails("train", train, "--kernel", "rbf")
    svm("train", train, "--model", "kernel.svm", "-C", 1)
    kernel = Path(shutil.copy(train, "kernel"))
    train, test = files(0, 1)
    assert "has a precomputed kernel" in svm.fails("predict", "kernel.svm", test)
    assert "no precomputed kernel" in svm.fails("train", train, "--kernel", "precomputed")
    svm.quick(train)
    assert "the model takes features" in svm.fails("predict", "m.svm", kernel, "--zero-based")


@pytest.mark.parametrize("options", ["-s 0", "-s 1 -B 1", "-s 4", "-s 11 -B 2"])
def test_liblinear_models(options, svm, files):
    train, test = files(1, 1)
    run("liblinear-train", *options.split(), train, "theirs")
    expected = their_predictions(test, "theirs", "liblinear-predict")
    assert_agree(svm("predict", "theirs", test), expected)
    assert svm("evaluate", "theirs", test).out
    assert "linear kernel" in svm("inspect", "theirs").facts["Model"]


def test_a_model_of_one_class_label(svm, write):
    run("svm-train", path := write("7 1:1\n7 1:2\n", "train"), "theirs")
    assert svm("predict", "theirs", path).predictions == ["7", "7"]
    assert svm("evaluate", "theirs", path).out.startswith("Rows")
