"""Time each trial in both libraries, and list those that scikit-learn wins."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from svm_benchmark.contenders import OURS, SCIKIT_LEARN, fitted
from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.proofs.linear import objective
from svm_benchmark.report import table, table_row
from svm_benchmark.sweep.trials import RandomFit, draw_trial
from svm_benchmark.timing import Timed, in_turns, take_turn

_LOSING_RATIO = 0.5  # scikit-learn's time over ours
_PEERS_MOST_STEPS = 1_000_000  # LIBSVM has no limit of its own, and can run for hours.
_SAME_OBJECTIVE = 1e-4  # the relative gap that both libraries' `tol` suggests
_TURN_SECONDS = 0.02
_FAR_GAP = 0.01  # ten times `tol`


class _PeerError(ValueError):
    """scikit-learn cannot fit a trial, so there is nothing to compare."""


@dataclass(frozen=True)
class Outcome:
    """The seconds of one trial.

    Attributes
    ----------
    peer_excess : how far scikit-learn's objective is above ours, as a share; for linear models.
    to_match : our time to reach its objective, where it stopped short of the optimum.
    peer_gap : its KKT gap in units of the margin, if `NuSVC` loses. Its own test has no unit.
    """

    seed: int
    description: str
    ours: float
    peer: float
    we_converged: bool
    peer_converged: bool
    peer_excess: float = 0.0
    to_match: float | None = None
    peer_gap: float = 0.0

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    @property
    def is_loss(self) -> bool:
        """Whether scikit-learn ended without a warning in under half our time."""
        return self.peer_converged and self.ratio < _LOSING_RATIO

    @property
    def is_behind(self) -> bool:
        """Whether scikit-learn stopped short, and we were slower to get as far."""
        return self.to_match is not None and self.to_match > self.peer


def run_sweep(seeds: Iterable[int], folder: Path) -> list[Outcome]:
    """Print a line for each trial, and keep `sweep.md` up to date."""
    folder.mkdir(parents=True, exist_ok=True)
    outcomes = []
    for seed in seeds:
        try:
            outcomes.append(compare(seed))
        except _PeerError as error:
            print(f"Trial {seed} is left out, since scikit-learn fails: {error}", flush=True)
            continue
        print(table_row(_cells(outcomes[-1])), flush=True)
        (folder / "sweep.md").write_text(_report(outcomes), encoding="utf-8")
    print(f"\n{_summary(outcomes)}\nThe results are in {folder / 'sweep.md'}.")
    return outcomes


def compare(seed: int) -> Outcome:
    """Fit one trial with both libraries."""
    trial = draw_trial(seed)
    is_linear = trial.estimator.startswith("Linear")
    limits = {"random_state": 0} if is_linear else {"max_iter": _PEERS_MOST_STEPS}
    calls = {OURS: partial(_fit, OURS, trial), SCIKIT_LEARN: partial(_peers_fit, trial, **limits)}
    ours, peer = in_turns(calls, seconds=_TURN_SECONDS).values()
    we_converged, peer_converged = ("ConvergenceWarning" not in f.warnings for f in (ours, peer))
    needs_gap = trial.estimator == "NuSVC" and peer.seconds < _LOSING_RATIO * ours.seconds
    excess, to_match = 0.0, None
    if is_linear:
        goal = objective(peer.value, trial.X, trial.y)
        excess = goal / objective(ours.value, trial.X, trial.y) - 1
        if not peer_converged or excess > _SAME_OBJECTIVE:
            to_match = ours.seconds
            if ours.seconds > peer.seconds or excess < -_SAME_OBJECTIVE:
                to_match = _time_to_reach(goal * (1 + 1e-9), trial, ours)
    return Outcome(
        seed=seed,
        description=trial.description,
        ours=ours.seconds,
        peer=peer.seconds,
        we_converged=we_converged,
        peer_converged=peer_converged,
        peer_excess=excess,
        to_match=to_match,
        peer_gap=_kkt_gap(peer.value, trial) if needs_gap else 0.0,
    )


def _kkt_gap(model: Any, trial: RandomFit) -> float:
    return prove_kernel_fits(trial.estimator, {"": model}, trial.X, trial.y)[""].kkt_gap


def _fit(contender: str, trial: RandomFit, **limits: Any) -> Any:
    return fitted(contender, trial.estimator, trial.settings | limits, trial.X, trial.y)


def _peers_fit(trial: RandomFit, **limits: Any) -> Any:
    try:
        return _fit(SCIKIT_LEARN, trial, **limits)
    except ValueError as error:
        raise _PeerError(error) from error


def _time_to_reach(goal: float, trial: RandomFit, whole: Timed) -> float:
    """Raise `max_iter` by half at a time, until the objective is at most `goal`."""
    max_iter = 1
    while max_iter < whole.value.n_iter_:
        part = take_turn(partial(_fit, OURS, trial, max_iter=max_iter), _TURN_SECONDS)
        if objective(part.value, trial.X, trial.y) <= goal:
            return min(part.seconds, whole.seconds)
        max_iter += -(-max_iter // 2)
    return whole.seconds if objective(whole.value, trial.X, trial.y) <= goal else np.inf


def _cells(outcome: Outcome) -> list[str]:
    verdict = "loss" if outcome.is_loss else ""
    verdict = f"{verdict} behind".strip() if outcome.is_behind else verdict
    return [
        str(outcome.seed),
        outcome.description,
        f"{1000 * outcome.ours:.4g}{'' if outcome.we_converged else ' *'}",
        f"{1000 * outcome.peer:.4g}{'' if outcome.peer_converged else ' *'}",
        f"{outcome.ratio:.2f}",
        f"{outcome.peer_excess:.0e}" if abs(outcome.peer_excess) > _SAME_OBJECTIVE else "",
        f"{outcome.peer_gap:.2g}" if outcome.peer_gap > _FAR_GAP else "",
        "" if outcome.to_match is None else f"{1000 * outcome.to_match:.4g}",
        verdict,
    ]


def _summary(outcomes: Sequence[Outcome]) -> str:
    if not outcomes:
        return "No trials."
    losses = [outcome for outcome in outcomes if outcome.is_loss]
    short = sum(each.peer_excess > _SAME_OBJECTIVE or each.peer_gap > _FAR_GAP for each in losses)
    mean = statistics.geometric_mean(outcome.ratio for outcome in outcomes)
    return (
        f"{len(outcomes)} trials; scikit-learn takes {mean:.2g} times as long (geometric mean).\n"
        f"Losses, where it ends without a warning in under half our time: {len(losses)}. "
        f"In {short} of them its objective is over {_SAME_OBJECTIVE:g} above ours, "
        f"or its KKT gap over {_FAR_GAP:g}.\n"
        f"Behind, where it stops short and we are slower to its objective: "
        f"{sum(outcome.is_behind for outcome in outcomes)}."
    )


def _report(outcomes: Sequence[Outcome]) -> str:
    header = ["Seed", "Fit", "Ours, ms", "scikit-learn, ms", "Ratio", "Its excess", "Its gap"]
    rows = map(_cells, sorted(outcomes, key=lambda outcome: outcome.ratio))
    notes = f"{_summary(outcomes)}\nA star marks a fit that warned of not converging."
    return f"# Sweep\n\n{notes}\n\n{table([*header, 'Ours to match, ms', 'Verdict'], rows)}\n"
