"""The two programs against LIBSVM's own library, and against its programs where they exist."""

import ctypes
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel
from svm_libsvm_tools import commands
from svm_libsvm_tools.probabilities import density_marks
from threadpoolctl import threadpool_limits

OPTIONS = [
    "",
    "-c 4 -w7 0.2 -w-2 3 -t 1 -d 2 -r 1 -g 0.5 -h 0 -m 10",
    "-s 1 -n 0.6 -w7 5",
    "-s 2 -n 0.3",
    "-s 3 -p 0.5 -t 0 -b 1",
    "-s 4 -c 2 -t 3 -g 0.01 -r -1e-1",
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Write `train` and `test` with three classes, and return the rows and labels of both."""
    monkeypatch.chdir(tmp_path)
    rng, codes = np.random.default_rng(0), np.arange(150) % 3
    X, y = rng.normal(size=(150, 4)) + 1.5 * np.eye(4)[codes], np.array([7, -2, 3])[codes]
    write("train", X[:90], y[:90])
    write("test", X[90:], y[90:])
    with threadpool_limits(1, "openmp"):  # LIBSVM's threads are slow on a busy machine.
        yield X, y


def write(name, X, y, zero_based=False):
    dump_svmlight_file(X.round(4), y, name, zero_based=zero_based)


@pytest.fixture
def run(capsys):
    def run(program, line, status=0):
        capsys.readouterr()
        assert getattr(commands, program)(line.split()) == status
        return capsys.readouterr()

    return run


def train_in_libsvm(options, name="train"):
    if sys.platform == "linux":
        ctypes.CDLL(None).srand(1)  # as in a new process
    y, rows = svmutil.svm_read_problem(name)
    problem = svmutil.svm_problem(y, rows, isKernel="-t 4" in options)
    return svmutil.svm_train(problem, svmutil.svm_parameter(f"{options} -q"))


def predict_in_libsvm(model, options="", name="test"):
    return svmutil.svm_predict(*svmutil.svm_read_problem(name), model, f"{options} -q")


@pytest.mark.parametrize("options", OPTIONS)
def test_the_model_is_libsvms_and_each_side_reads_the_others(run, options):
    run("train", f"{options} -e 1e-6 ./train")
    theirs, ours = train_in_libsvm(f"{options} -e 1e-6"), svmutil.svm_load_model("train.model")
    svmutil.svm_save_model("theirs", theirs)
    assert ours.param.gamma == svmutil.svm_load_model("theirs").param.gamma or "-t 0" in options
    assert_allclose(ours.rho[:1], theirs.rho[:1], atol=1e-3)
    if theirs.label:
        assert ours.get_labels() == theirs.get_labels() == [7, -2, 3]
    for name in ("train.model", "theirs"):
        run("predict", f"test {name} out")
        predictions = np.loadtxt("out")
        assert np.ptp(predictions) > 0
        _, rows = svmutil.svm_read_problem("test")
        nodes = [svmutil.gen_svm_nodearray(row)[0] for row in rows]
        for model in (ours, theirs):
            assert_allclose(
                predictions, [svmutil.libsvm.svm_predict(model, x) for x in nodes], atol=1e-3
            )


@pytest.mark.skipif(sys.platform != "linux", reason="LIBSVM's folds depend on the C library")
@pytest.mark.parametrize("options", ["-v 5", "-v 90", "-s 2 -v 3", "-s 3 -v 4"])
def test_cross_validation_gives_libsvms_score_and_no_model(run, options):
    first_line = run("train", f"{options} -e 1e-6 -q train").out.splitlines()[0]
    assert re.fullmatch(r"Cross Validation (Accuracy = .*%|Mean squared error = .*)", first_line)
    expected = train_in_libsvm(f"{options} -e 1e-6")
    assert float(first_line.split()[-1].rstrip("%")) == pytest.approx(expected, rel=1e-4)
    assert not Path("train.model").exists()


@pytest.mark.parametrize(
    ("options", "heading"), [("-s 0", "labels 7 -2 3"), ("-s 2", "label normal outlier")]
)
def test_probabilities(run, options, heading):
    run("train", f"{options} -b 1 -e 1e-6 train")
    model = svmutil.svm_load_model("train.model")
    labels, (accuracy, *_), table = predict_in_libsvm(model, "-b 1")
    assert run("predict", "-b 1 test train.model out").out.startswith(f"Accuracy = {accuracy:g}% (")
    assert Path("out").read_text().splitlines()[0] == heading
    assert_allclose(np.loadtxt("out", skiprows=1), np.column_stack([labels, table]), atol=1e-5)
    assert "disabled in prediction" in run("predict", "test train.model out").out


def test_prediction_needs_neither_scikit_learn_nor_a_solver():
    code = (
        "import sys, svm_libsvm_tools.predict; print({'sklearn', 'svm_solvers'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_density_marks_are_libsvms():
    model = train_in_libsvm("-s 2 -b 1")
    values = np.ravel(predict_in_libsvm(model, name="train")[2])
    assert_allclose(density_marks(values), model.prob_density_marks[:10])


@pytest.mark.skipif(sys.platform != "linux", reason="LIBSVM's folds depend on the C library")
def test_the_noise_of_a_regression_is_libsvms(run):
    run("train", "-s 3 -b 1 -e 1e-6 train")
    sigma = run("predict", "-b 1 test train.model out").out.splitlines()[1].split("=")[-1]
    expected = train_in_libsvm("-s 3 -b 1 -e 1e-6").get_svr_probability()
    assert float(sigma) == pytest.approx(expected, rel=1e-4)


def test_zero_based_data(run, files):
    write("train", *files, zero_based=True)
    run("train", "train")
    run("predict", "train train.model out")
    assert np.loadtxt("out").tolist() == predict_in_libsvm(train_in_libsvm(""), name="train")[0]


def test_a_precomputed_kernel_whose_rows_are_a_shuffled_subset(run, files):
    X, y = files
    table = np.column_stack([np.arange(150) + 1, rbf_kernel(X)])
    rows = np.random.default_rng(1).permutation(150)[:80]
    table[:, 1:] += 0.001  # No value is left out as zero.
    write("train", table[rows], y[rows], zero_based=True)
    write("test", table, y, zero_based=True)
    run("train", "-t 4 -e 1e-7 train")
    run("predict", "test train.model out")
    assert np.loadtxt("out").tolist() == predict_in_libsvm(train_in_libsvm("-t 4 -e 1e-7"))[0]
    assert float(run("train", "-t 4 -v 4 train").out.split()[-1].rstrip("%")) > 60


def test_one_label(run, files):
    write("train", files[0], np.full(150, 3))
    assert "only one class" in run("train", "-b 1 train").err
    assert run("predict", "-b 1 test train.model out").out.endswith("(20/60) (classification)\n")
    assert set(predict_in_libsvm(svmutil.svm_load_model("train.model"))[0]) == {3}
    assert run("train", "-v 2 train").out == "Cross Validation Accuracy = 100%\n"


def test_the_lines_of_a_fit_by_hand(run):
    Path("two").write_text("-1 1:1\n+1 1:3\n")
    lines = run("train", "-t 0 -c 10 two").out.splitlines()
    assert lines[1:] == ["obj = -0.500000, rho = 2.000000", "nSV = 2, nBSV = 0", "Total nSV = 2"]
    assert "label 1 -1\n" in Path("two.model").read_text()
    assert run("train", "-q two") == run("predict", "-q two two.model out") == ("", "")
    assert Path("out").read_text() == "-1\n1\n"


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs Debian's libsvm-tools")
@pytest.mark.parametrize("options", OPTIONS)
def test_the_result_lines_are_those_of_the_real_programs(run, options):
    def real(line):
        return subprocess.run(line.split(), capture_output=True, text=True, check=True).stdout

    def figures(text):
        pattern = r"obj = (\S+), rho = (\S+)\nnSV = (\d+), nBSV = (\d+)"
        return np.array(re.findall(pattern, text), float)

    ours = figures(run("train", f"{options} -e 1e-7 train").out)
    theirs = figures(real(f"svm-train {options} -e 1e-7 train theirs"))
    assert_allclose(ours, theirs[-len(ours) :], atol=1e-3)
    assert run("predict", "test theirs out").out == real("svm-predict test theirs expected")
    assert_allclose(np.loadtxt("out"), np.loadtxt("expected"), atol=1e-9)


@pytest.mark.parametrize(
    ("program", "line", "cause"),
    [
        ("train", "-x 1 train", "Unknown option: -x"),
        ("train", "-s 5 train", "-s 5 is not allowed"),
        ("train", "-v 1 train", "-v 1 is not allowed"),
        ("train", "-wa 1 train", "-wa 1 is not allowed"),
        ("train", "-c", "-c needs a value"),
        ("train", "train -c 1", "options first"),
        ("train", "-c 0 train", "'C'"),
        ("train", "-t 4 train", "line 1: .* 0:N"),
        ("train", "missing", "missing: No such file"),
        ("predict", "test train out", "Cannot read train: line 1"),
        ("predict", "-b 1 test model out", "no probabilities"),
    ],
)
def test_a_fault_gets_one_line_and_status_1(run, program, line, cause):
    run("train", "-q train model")
    assert re.fullmatch(f"ERROR: .*{cause}.*\n", run(program, line, status=1).err)


def test_a_new_process_trains_without_importing_what_it_does_not_need():
    script = (
        "import sys; from svm_libsvm_tools.commands import train; "
        "print(train(['-q', 'train']), *sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    status, *modules = result.stdout.split()
    assert status == "0", result.stderr
    assert not {"pandas", "sklearn.svm", "sklearn.preprocessing", "sklearn.metrics"} & set(modules)


def test_no_arguments_print_the_usage(run):
    assert run("predict", "", status=1).out.startswith("Usage: widemargin-predict")
