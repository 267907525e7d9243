"""The shell examples of the page on other tools run as they stand."""

import re
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from sklearn.datasets import dump_svmlight_file, load_wine
from sklearn.preprocessing import scale
from svm_estimators import unpatch_sklearn
from svm_estimators.__main__ import main as run_patched

PAGE = Path(__file__).parent.parent / "docs" / "other-tools.md"


def test_the_commands_run(tmp_path, monkeypatch, request):
    pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(unpatch_sklearn)
    X, y = load_wine(return_X_y=True)
    dump_svmlight_file(scale(X), y, "wine.txt", zero_based=False)
    Path("script.py").write_text("import pathlib\npathlib.Path('ran').touch()")

    blocks = re.findall(r"^```sh\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)
    for command, *arguments in map(str.split, "".join(blocks).splitlines()):
        if command == "python":
            monkeypatch.setattr(sys, "argv", arguments[1:])
            run_patched()
            unpatch_sklearn()
        else:
            (script,) = entry_points(group="console_scripts", name=command)
            assert script.load()(arguments) == 0
    assert {"wine.onnx", "labels.txt", "ran"} <= {path.name for path in tmp_path.iterdir()}
