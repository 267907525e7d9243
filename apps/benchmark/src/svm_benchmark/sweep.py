"""Time random fits in both libraries, and list those that scikit-learn wins."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from svm_benchmark.contenders import OURS, SCIKIT_LEARN
from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.proofs.linear import objective
from svm_benchmark.report import table, table_row
from svm_benchmark.timing import Call, Timed, in_turns, take_turn
from svm_benchmark.trials import RandomFit, draw_trial

_LOSING_RATIO = 0.5  # scikit-learn's time over ours
_PEERS_MOST_STEPS = 1_000_000  # LIBSVM has no limit of its own, and can run for hours.
_SAME_OBJECTIVE = 1e-4  # the relative gap that both libraries' `tol` suggests
_TURN_SECONDS = 0.02
_FAR_GAP = 0.01  # ten times `tol`


class _PeerError(ValueError):
    """scikit-learn cannot fit a trial, so there is nothing to compare."""


@dataclass(frozen=True)
class Outcome:
    """The fits of one trial.

    Attributes
    ----------
    peer_excess : how far scikit-learn's objective is above ours, as a share; for linear models.
    to_match : our time to reach its objective, where it stopped short of the optimum.
    peer_gap : its KKT gap in units of the margin, if `NuSVC` loses. Its own test has no unit.
    """

    seed: int
    description: str
    ours: Timed
    peer: Timed
    peer_excess: float = 0.0
    to_match: float | None = None
    peer_gap: float = 0.0

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds

    @property
    def is_loss(self) -> bool:
        """Whether scikit-learn ended without a warning in under half our time."""
        return self.peer.has_converged and self.ratio < _LOSING_RATIO

    @property
    def is_behind(self) -> bool:
        """Whether scikit-learn stopped short, and we were slower to get as far."""
        return self.to_match is not None and self.to_match > self.peer.seconds


def run_sweep(seeds: Iterable[int], folder: Path) -> None:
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


def compare(seed: int) -> Outcome:
    """Fit one trial with both libraries."""
    trial = draw_trial(seed)
    is_linear = trial.estimator.startswith("Linear")
    limits = {"random_state": 0} if is_linear else {"max_iter": _PEERS_MOST_STEPS}

    def peers_fit() -> Any:
        try:
            return trial.fitted(SCIKIT_LEARN, **limits)
        except ValueError as error:
            raise _PeerError(error) from error

    calls: dict[str, Call] = {OURS: partial(trial.fitted, OURS), SCIKIT_LEARN: peers_fit}
    ours, peer = in_turns(calls, seconds=_TURN_SECONDS).values()
    excess, to_match, gap = 0.0, None, 0.0
    if is_linear:
        goal = objective(peer.value, trial.X, trial.y)
        excess = goal / objective(ours.value, trial.X, trial.y) - 1
        if not peer.has_converged or excess > _SAME_OBJECTIVE:
            to_match = ours.seconds
            if ours.seconds > peer.seconds or excess < -_SAME_OBJECTIVE:
                to_match = _time_to_reach(goal * (1 + 1e-9), trial, ours)
    elif trial.estimator == "NuSVC" and peer.seconds < _LOSING_RATIO * ours.seconds:
        gap = prove_kernel_fits({"": peer.value}, trial.X, trial.y)[""]["kkt_gap"]
    return Outcome(seed, trial.description, ours, peer, excess, to_match, gap)


def _time_to_reach(goal: float, trial: RandomFit, whole: Timed) -> float:
    """Raise `max_iter` by half at a time, until the objective is at most `goal`."""
    max_iter = 1
    while max_iter < whole.value.n_iter_:
        part = take_turn(partial(trial.fitted, OURS, max_iter=max_iter), _TURN_SECONDS)
        if objective(part.value, trial.X, trial.y) <= goal:
            return min(part.seconds, whole.seconds)
        max_iter += -(-max_iter // 2)
    return whole.seconds if objective(whole.value, trial.X, trial.y) <= goal else np.inf


def _cells(outcome: Outcome) -> list[str]:
    fits, verdict = (outcome.ours, outcome.peer), "loss" if outcome.is_loss else ""
    verdict = f"{verdict} behind".strip() if outcome.is_behind else verdict
    return [
        str(outcome.seed),
        outcome.description,
        *(f"{1000 * fit.seconds:.4g}{'' if fit.has_converged else ' *'}" for fit in fits),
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
