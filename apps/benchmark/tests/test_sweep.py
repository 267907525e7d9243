"""The sweep covers every estimator, and judges a trial by sound figures."""

from dataclasses import replace

import pytest
import svm_estimators
from svm_benchmark.command import main
from svm_benchmark.contenders import OURS, SCIKIT_LEARN
from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.proofs.linear import objective
from svm_benchmark.sweep import Outcome
from svm_benchmark.timing import Timed
from svm_benchmark.trials import N_TRIALS, draw_trial


def test_the_trials_are_seeded_and_cover_seven_estimators():
    assert N_TRIALS >= 200
    assert len({draw_trial(seed).estimator for seed in range(9)}) == 7
    assert draw_trial(5).y.tolist() == draw_trial(5).y.tolist() != draw_trial(14).y.tolist()


@pytest.mark.parametrize("seed", [149, 96, 43, 80])  # regression, hinge, L1 and joint, all small
def test_the_objective_is_the_one_that_the_solver_proves(seed):
    trial = draw_trial(seed)
    model = getattr(svm_estimators, trial.estimator)(**trial.settings, warm_start=True)
    _, solutions = model.fit(trial.X, trial.y)._warm_solutions
    proved = sum(each["objective"] for each in solutions)
    assert objective(model, trial.X, trial.y) == pytest.approx(proved)


def test_the_gap_shows_where_scikit_learn_stops_before_it_has_found_the_margin():
    trial = draw_trial(433)  # NuSVC with the polynomial kernel
    models = {who: trial.fitted(who) for who in (OURS, SCIKIT_LEARN)}
    ours, peer = prove_kernel_fits(models, trial.X, trial.y).values()
    assert ours["kkt_gap"] < 0.0015 < 0.01 < peer["kkt_gap"]


def test_only_a_converged_peer_can_win_and_one_that_stops_short_must_be_matched():
    slow = Outcome(0, "", ours=Timed(None, (3.0,)), peer=Timed(None, (1.0,)))
    assert slow.is_loss
    assert not replace(slow, ours=Timed(None, (1.9,))).is_loss
    stopped = replace(slow, peer=Timed(None, (1.0,), ("ConvergenceWarning",)), to_match=0.9)
    assert not stopped.is_loss
    assert not stopped.is_behind
    assert replace(stopped, to_match=1.1).is_behind


def test_the_command_writes_a_row_for_each_seed(tmp_path, capsys):
    assert main(["--sweep", "43", "149", "--out", str(tmp_path)]) == 0
    assert "2 trials" in capsys.readouterr().out
    report = (tmp_path / "sweep.md").read_text(encoding="utf-8")
    assert "| 149 | LinearSVR(" in report
    assert "| 43 | LinearSVC(" in report
