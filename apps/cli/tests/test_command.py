"""Arguments, exit statuses, and the safety of the user's files."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from svm_models.files import archive

SVM = sys.executable, "-m", "svm_cli"


def test_help_imports_nothing_heavy():
    words = [sys.executable, "-X", "importtime", "-m", "svm_cli", "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "svm_cli" in imported
    assert not imported & {"numba", "sklearn", "numpy", "pandas", "matplotlib"}
    assert "evaluate" in done.stdout


def test_each_command_has_help(svm):
    for verb in ("train", "predict", "evaluate", "inspect", "export"):
        assert svm(verb, "--help").out.startswith(f"usage: svm {verb}")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "required: COMMAND"),
        ("train a.csv --C nan", "'nan' is not a number"),
        ("train a.csv --gamma 0", "'0' is not a number"),
        ("train a.csv --threads 0", "'0' is not an integer"),
        ("train a.csv --metric rmse", "needs --regression"),
        ("train a.csv --regression --balanced", "--balanced is for classes"),
        ("train a.csv --kernel linear --gamma 1", "has no --gamma"),
        ("train a.csv --components 50", "needs --approximate"),
        ("predict m a.csv --threshold 50", "from 0 to 1"),
        ("train a.csv --encoding hex", "not the name of a text encoding"),
        ("train a.csv --nu 0.1", "needs --one-class"),
        ("train a.csv --one-class --min-recall 0.5", "rules out --min-recall"),
        ("train a.csv --min-precision 0.5 --min-recall 0.5", "not allowed with"),
        ("train a.csv", "a.csv: No such file"),
        ("inspect m.svm", "m.svm: No such file"),
    ],
)
def test_bad_arguments(words, message, svm):
    assert message in svm.fails(*words.split())
    assert not list(Path().iterdir())


def test_no_output_overwrites_an_input(svm, parcels, write):
    svm.quick(data := write(parcels))
    Path("link.csv").hardlink_to(data)
    before = data.read_bytes(), Path("m.svm").read_bytes()
    for words in (
        "train data.csv --model ./data.csv",
        "train data.csv --report link.csv",
        "train data.csv --model m.svm --report m.svm",
        "predict m.svm data.csv --out data.csv",
        "predict m.svm data.csv --out m.svm",
        "export m.svm --libsvm m.svm",
    ):
        assert "would overwrite" in svm.fails(*words.split())
    assert "is a folder" in svm.fails("train", data, "--model", ".")
    assert "The model comes before the data" in svm.fails("predict", data, "m.svm")
    assert before == (data.read_bytes(), Path("m.svm").read_bytes())


def test_a_failed_save_leaves_the_old_files(svm, parcels, write, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    old = [write("old", name) for name in ("m.svm", "r.html")]
    monkeypatch.setattr(archive.npy, "write_array", full_disk)
    words = "train", write(parcels), *svm.FIXED, "--model", "m.svm", "--report", "r.html"
    assert "No space left" in svm.fails(*words)
    assert [path.read_text() for path in old] == ["old", "old"]
    assert len(list(Path().iterdir())) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_leaves_the_old_model(write_table, write):
    random = np.random.default_rng(0)
    data, old = write_table(random.normal(size=(9000, 5)), np.arange(9000) % 2), write("old", "m")
    with subprocess.Popen(
        [*SVM, "train", data, "--model", old],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("Training"))
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGINT)
        try:
            process.wait(120)
        finally:
            process.kill()
        said = [line for line in process.stderr.read().splitlines() if line.strip()]
        assert [line for line in said if not line.startswith("Training")] == ["svm: interrupted."]
    assert (process.returncode, old.read_text()) == (130, "old")


@pytest.mark.slow
@pytest.mark.parametrize("words", ["predict m.svm data.csv", "--help", "inspect absent"])
def test_a_closed_pipe_is_quiet(words, svm, parcels, write):
    svm.quick(write(parcels))
    reader, writer = os.pipe()
    os.close(reader)
    errors = writer if "absent" in words else subprocess.PIPE
    done = subprocess.run([*SVM, *words.split()], stdout=writer, stderr=errors, check=False)
    os.close(writer)
    assert not done.stderr
    assert done.returncode in ((0, 141) if words == "--help" else (141,))  # argparse may not mind.
