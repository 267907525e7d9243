"""Models of every version of the command's extras open, and answer as they did when saved."""

import json
from pathlib import Path

import pandas as pd
import pytest

DATA = Path(__file__).parents[1] / "data"  # Its save_models.py made the folders.
CASES = {
    f"{path.parent.name} {words}": (path.parent, words.split(), lines)
    for path in sorted(DATA.glob("v*/answers.json"))
    for words, lines in json.loads(path.read_text(encoding="utf-8")).items()
}


@pytest.mark.parametrize("case", CASES)
def test_a_saved_model_answers_as_it_did(case, svm, write):
    folder, (model, data, *flags), lines = CASES[case]
    svm("predict", folder / model, folder / data, *flags, "--out", "found.csv")
    expected = pd.read_csv(write("\n".join(lines)))
    if flags:  # Version 2 let --probabilities change the predictions.
        expected["prediction"] = pd.read_csv(write("\n".join(CASES[case.split(" --")[0]][2])))
    pd.testing.assert_frame_equal(pd.read_csv("found.csv"), expected, rtol=1e-7, atol=1e-9)
    if not flags:
        assert json.loads(svm("inspect", folder / model, "--json").out)["rows"] > 25
        assert json.loads(svm("evaluate", folder / model, folder / data, "--json").out)["rows"] > 5
