"""With no options, the tumour classifier prints the published figures."""

import contextlib
import io
import re

import pytest
from svm_tumour_classifier.command import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tumours")


@pytest.fixture(scope="module")
def printed(folder):
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([]) == 0
    return output.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "no medical device",
        "427 training rows",
        "142 test rows",
        "Best (*): C = 30, γ = 0.001, with 0.9789",
        "Worst: C = 0.3, γ = 0.3, with 0.6933",
        "within 0.005 of the best: 10\n",
        "55 support vectors: 12 on the margin, 36 inside it, 7 misclassified",
        "KKT conditions hold at tol 1e-06",
        "accuracy 0.9718",
        "50 of 53 malignant found",
        "1 of 89 benign called malignant",
        "A = -2.5990, B = -0.1608",
        "Fitted: test log loss 0.1173, Brier score 0.0274",
        "Unfitted (A = -1, B = 0): test log loss 0.1844",
    ],
)
def test_figures(printed, text):
    assert text in printed


def test_it_agrees_with_scikit_learn(printed):
    differences = re.findall(r"the same \d+ support vectors, decision values within (\S+)", printed)
    assert len(differences) == 3
    assert max(map(float, differences)) <= 3e-5
    assert float(re.search(r"Probabilities within (\S+)", printed)[1]) <= 2e-5


def test_the_reasons_add_up_to_the_rows_value(printed):
    value, mean = map(float, re.search(r"value, (\S+); .* mean is (\S+)\.", printed).groups())
    reasons = [float(reason) for reason in re.findall(r"^ +([+-]\S+)  \w", printed, re.M)]
    assert len(reasons) == 6
    assert sum(reasons) == pytest.approx(value - mean, abs=0.04)


def test_it_draws_three_figures_under_output(printed, folder):
    paths = list(folder.glob("output/tumours/*.png"))
    assert len(paths) == 3
    assert all(path.name in printed and path.stat().st_size > 10_000 for path in paths)
