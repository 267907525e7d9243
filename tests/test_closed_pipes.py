"""No app ends in a traceback when its reader stops early, as `head` does."""

import os
import sys
from importlib.metadata import entry_points

import pytest


@pytest.mark.parametrize(
    "line",
    [
        "svm-benchmark --list",
        "svm-benchmark tumours --skip peers",
        "svm-figures losses",
        "svm-figures --help",
        "svm-tumour-classifier",
        "svm-worked-example",
        "widemargin-train",
    ],
)
def test_a_closed_pipe_ends_the_command_quietly(line, tmp_path, monkeypatch, capsys):
    command, *arguments = line.split()
    (script,) = entry_points(group="console_scripts", name=command)
    reader, writer = os.pipe()
    os.close(reader)
    monkeypatch.chdir(tmp_path)
    # Closing the pipe flushes it, as Python does at exit, and that must not fail either.
    with os.fdopen(writer, "w", encoding="utf-8") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert script.load()(arguments) == 141
    assert capsys.readouterr().err == ""
