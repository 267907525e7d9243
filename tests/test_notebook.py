from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

TOUR = Path(__file__).parents[1] / "docs" / "tour.ipynb"


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_tour_is_stored_without_outputs():
    notebook = nbformat.read(TOUR, as_version=4)
    nbformat.validate(notebook)
    assert not outputs_of(notebook)


@pytest.mark.slow
def test_the_tour_runs_and_shows_what_it_says(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    client = NotebookClient(nbformat.read(TOUR, as_version=4), timeout=600)
    outputs = outputs_of(client.execute(cwd=tmp_path))
    text = "".join(output.get("text", "") for output in outputs)
    assert "Warning" not in text
    for claim in (
        "pass: [(1, 2, 4)]",
        "audit passed: True",
        "same f: True",
        "sigmoid passes Mercer's check: False",
        "ovo 45 machines",
        "raw: 427 support vectors, 0.6268",
    ):
        assert claim in text
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 5
