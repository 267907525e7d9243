"""When a run stops: the gap at which it aims, and the monitor that watches for it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats

from svm_solvers.linear.problem import LinearSolution
from svm_solvers.stopping import Stopping, StopReason

_FINEST_GAP = 1e-13  # Objectives are sums in float64, so a smaller relative gap cannot be seen.
_AIMING_ITERATIONS, _AIMING_L1_ROUNDS = 300, 30
# Past this gap or these iterations a solver may be stuck in rounding, which only a `Monitor` sees.
_UNCHECKED_ITERATIONS, _UNCHECKED_GAP = 40, 1e-9


@dataclass(frozen=True)
class _Aim(Stopping):
    """Aim at `tol`, but after `patience` iterations settle for `enough`."""

    enough: float = 0.0
    patience: int = 0

    def limit_reached(self, done: int, gap: float) -> StopReason | None:
        is_enough = done >= self.patience and gap <= self.enough
        return super().limit_reached(done, gap) or (StopReason.CONVERGED if is_enough else None)


def aiming_past(tol: float, max_iter: int, is_smooth: bool, is_l1: bool = False) -> Stopping:
    """Aim past `tol`, since w is only as close to the optimum as the root of the gap.

    The last digits are nearly free on a smooth objective, and cheap on the others. Where
    they are not, because the fit has already taken hundreds of passes, `tol` will do.
    """
    aim = min(tol, tol**2 if is_smooth else tol / 100)
    patience = _AIMING_L1_ROUNDS if is_l1 else _AIMING_ITERATIONS
    return _Aim(max(aim, _FINEST_GAP), max_iter, enough=tol, patience=patience)


class StepLimits(NamedTuple):
    """How far a compiled loop may go before Python checks on it."""

    has_step: bool  # whether Python has prepared the first step
    n_steps: int
    gap: float


ONE_STEP = StepLimits(True, 1, 0.0)


class Monitor:
    """Keeps the best primal and dual points of a run, and decides when it is over."""

    def __init__(self, stopping: Stopping, patience: float = math.inf) -> None:
        self._stopping, self._patience = stopping, patience
        self._primal, self._dual, self._idle = math.inf, -math.inf, 0
        self._weights = self._beta = np.empty(0)
        self.relative_gap = math.inf

    @property
    def limits(self) -> StepLimits:
        """The limits of a solver's first run without a `check`."""
        iterations = 0 if self._stopping.is_overdue else self._stopping.iterations_left(0)
        gap = float(max(self._stopping.tol, _UNCHECKED_GAP))
        return StepLimits(False, int(min(_UNCHECKED_ITERATIONS, iterations)), gap)

    def check(
        self, weights: Floats, beta: Floats, objectives: tuple[float, float], n_iter: int
    ) -> LinearSolution | None:
        """Note a point; return the solution if the run should stop.

        It stops for lack of precision once `patience` points in a row have improved neither side.
        """
        primal, dual = objectives
        self._idle = 0 if primal < self._primal or dual > self._dual else self._idle + 1
        if primal <= self._primal:
            self._primal, self._weights = primal, weights.copy()
        if dual >= self._dual:
            self._dual, self._beta = dual, beta.copy()
        if not math.isfinite(self._primal):
            raise ValueError("The objective overflows float64. Scale the data, or lower C.")
        self.relative_gap = self.solution(n_iter, StopReason.CONVERGED).relative_gap
        if self.relative_gap <= self._stopping.tol:
            return self.solution(n_iter, StopReason.CONVERGED)
        reason = self._stopping.limit_reached(n_iter, self.relative_gap)
        if reason or self._idle >= self._patience:
            return self.solution(n_iter, reason or StopReason.PRECISION)
        return None

    def solution(self, n_iter: int, reason: StopReason) -> LinearSolution:
        """Return the best points so far."""
        gap = max(self._primal - max(self._dual, 0.0), 0.0)
        return LinearSolution(self._weights, self._beta, self._primal, gap, n_iter, reason)
