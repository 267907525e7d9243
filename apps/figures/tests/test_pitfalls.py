"""Each mistake really goes wrong, and the way beside it does not."""

import numpy as np
import pytest
from svm_figures import pitfalls, samples
from svm_figures.command import main
from svm_solvers.textbook import subgradient_descent


def column(findings, name):
    return [values[name] for values in findings.values() if name in values]


def test_the_command_explains_and_runs_them(monkeypatch, capsys, tmp_path):
    assert len(pitfalls.PITFALLS) == 10
    monkeypatch.setattr("svm_figures.command.PITFALLS", pitfalls.PITFALLS[:1])
    assert main(["pitfalls", "--out", str(tmp_path)]) == 0
    text = capsys.readouterr().out
    assert text.startswith("1. The sign swap in the width.")
    assert "wrong, negative minus positive: width -0.8944" in text
    assert "right, positive minus negative: width 0.8944" in text
    assert not list(tmp_path.iterdir())


def test_only_the_labels_are_wrong_in_the_unchecked_descent():
    X, codes = samples.near_blobs()
    unchecked = pitfalls._descent_without_a_label_check(X, 2 * codes - 1)
    np.testing.assert_allclose(unchecked.w, subgradient_descent(X, 2 * codes - 1).w)
    assert column(pitfalls.zero_one_labels(), "accuracy") == [0.5, 0.95, 0.95]


@pytest.mark.parametrize(
    "pitfall", [pitfalls.unscaled_features, pitfalls.training_accuracy, pitfalls.sigmoid_kernel]
)
def test_the_right_way_scores_better(pitfall):
    scores = np.array(column(pitfall(), "test accuracy"))
    assert (scores[1::2] > scores[::2] + 0.03).all()


def test_a_hard_margin_on_overlap_never_converges():
    findings = pitfalls.hard_margin_on_overlap()
    *hard, soft = column(findings, "gap")
    assert min(hard) > 1 > 1e-3 > soft
    assert column(findings, "stop_reason_") == ["unbounded"]


def test_a_fitted_sigmoid_beats_a_squashed_value():
    findings = pitfalls.values_as_probabilities()
    squashed, fitted = column(findings, "test log loss")
    assert fitted < 0.7 * squashed
    assert column(findings, "from")[0] < 0 < 1 < column(findings, "to")[0]


def test_two_optima_differ_in_alpha_and_not_in_f():
    findings = pitfalls.unique_multipliers()
    assert column(findings, "KKT audit") == ["passed", "passed"]
    assert column(findings, "largest difference") == pytest.approx([5 / 9, 0], abs=1e-9)


def test_held_out_rows_leak_only_through_an_early_scaler():
    early, inside = column(pitfalls.scaling_before_folds(), "other predictions changed")
    assert early > 10
    assert inside == 0
