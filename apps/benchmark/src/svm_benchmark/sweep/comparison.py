"""Time each trial in both libraries, and list those that scikit-learn wins."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import svm_estimators
from sklearn import svm

from svm_benchmark.proofs.kernel import prove_kernel_fits
from svm_benchmark.sweep.trials import Trial, draw_trial
from svm_benchmark.timing import Timed, timed

_LOSING_RATIO = 0.5  # scikit-learn's time over ours
_PEERS_MOST_STEPS = 1_000_000  # LIBSVM has no limit of its own, and can run for hours.
_SAME_OBJECTIVE = 1e-4  # the relative gap that both libraries' `tol` suggests
_REPEAT_FOR = 0.2  # seconds
_TURNS = 3  # for a trial that looks like a loss, since the machine's speed drifts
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
        print(_row(outcomes[-1]), flush=True)
        (folder / "sweep.md").write_text(_report(outcomes), encoding="utf-8")
    print(f"\n{_summary(outcomes)}\nThe results are in {folder / 'sweep.md'}.")
    return outcomes


def compare(seed: int) -> Outcome:
    """Fit one trial with both libraries."""
    trial = draw_trial(seed)
    is_linear = trial.estimator.startswith("Linear")
    limits = {"random_state": 0} if is_linear else {"max_iter": _PEERS_MOST_STEPS}
    turns = [(_timed_fit(svm_estimators, trial), _timed_fit(svm, trial, **limits))]
    while len(turns) < _TURNS and turns[0][1].seconds < _LOSING_RATIO * turns[0][0].seconds:
        turns.append((_timed_fit(svm_estimators, trial), _timed_fit(svm, trial, **limits)))
    ours, peer = sorted(turns, key=lambda pair: pair[0].seconds / pair[1].seconds)[len(turns) // 2]
    we_converged, peer_converged = ("ConvergenceWarning" not in f.warnings for f in (ours, peer))
    excess, to_match, needs_gap = 0.0, None, trial.estimator == "NuSVC" and len(turns) > 1
    if is_linear:
        goal = objective(peer.value, trial)
        excess = goal / objective(ours.value, trial) - 1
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


def objective(model: Any, trial: Trial) -> float:
    """Compute a linear model's objective, summed over its machines, in plain NumPy."""
    coef = np.atleast_2d(model.coef_)
    weights = np.column_stack([coef, np.broadcast_to(model.intercept_, len(coef))])
    values = trial.X @ coef.T + model.intercept_
    is_l1 = trial.settings.get("penalty") == "l1"
    penalty = np.abs(weights).sum() if is_l1 else np.square(weights).sum() / 2
    if trial.estimator == "LinearSVR":
        slacks = np.abs(values[:, 0] - trial.y) - model.epsilon
    else:
        is_own = (trial.y[:, None] == model.classes_)[:, -len(coef) :]
        if model.multi_class == "crammer_singer":
            return float(
                penalty + model.C * ((values + ~is_own).max(axis=1) - values[is_own]).sum()
            )
        slacks = 1 - np.where(is_own, values, -values)
    return float(penalty + model.C * (slacks.clip(0) ** (1 + ("squared" in model.loss))).sum())


def _kkt_gap(model: Any, trial: Trial) -> float:
    return prove_kernel_fits(trial.estimator, {"": model}, trial.X, trial.y)[""].kkt_gap


def _timed_fit(library: Any, trial: Trial, **limits: Any) -> Timed:
    def fit() -> Any:
        return getattr(library, trial.estimator)(**trial.settings, **limits).fit(trial.X, trial.y)

    try:
        return timed(fit, repeat_for=_REPEAT_FOR)
    except ValueError as error:
        if library is svm:
            raise _PeerError(error) from error
        raise


def _time_to_reach(goal: float, trial: Trial, whole: Timed) -> float:
    """Raise `max_iter` by half at a time, until the objective is at most `goal`."""
    max_iter, fit = 1, partial(_timed_fit, svm_estimators, trial)
    while max_iter < whole.value.n_iter_:
        if objective((part := fit(max_iter=max_iter)).value, trial) <= goal:
            return min(part.seconds, whole.seconds)
        max_iter += -(-max_iter // 2)
    return whole.seconds if objective(whole.value, trial) <= goal else np.inf


def _row(outcome: Outcome) -> str:
    verdict = "loss" if outcome.is_loss else ""
    verdict = f"{verdict} behind".strip() if outcome.is_behind else verdict
    cells = [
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
    return f"| {' | '.join(cells)} |"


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
    names = "Seed | Fit | Ours, ms | scikit-learn, ms | Ratio | Its excess | Its gap | "
    names += "Ours to match, ms | "
    rows = [_row(outcome) for outcome in sorted(outcomes, key=lambda outcome: outcome.ratio)]
    notes = f"{_summary(outcomes)}\nA star marks a fit that warned of not converging."
    return "\n".join(["# Sweep", "", notes, "", f"| {names}Verdict |", "|---" * 9 + "|", *rows, ""])
