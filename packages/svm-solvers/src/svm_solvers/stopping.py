"""Why a solver stopped, and the limits that can stop it."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from svm_runtime import checkpoint, seconds_compiling


class StopReason(StrEnum):
    """Why a solver stopped. Each member equals its name in lower case."""

    CONVERGED = "converged"
    MAX_ITER = "max_iter"
    MAX_TIME = "max_time"
    PRECISION = "precision"  # Rounding in float64 hides any further progress.
    STALLED = "stalled"  # Progress is too slow ever to reach the tolerance.
    UNBOUNDED = "unbounded"  # C is infinite, and no hard margin exists.
    NO_MARGIN = "no_margin"  # ν is too small for classes that overlap this much.

    @classmethod
    def overall(cls, reasons: Iterable["StopReason"]) -> "StopReason":
        """Return the first reason that is not convergence, if there is one."""
        return next((reason for reason in reasons if reason != cls.CONVERGED), cls.CONVERGED)


@dataclass(frozen=True)
class Stopping:
    """When to stop.

    Attributes
    ----------
    tol : the gap at which the solver has converged.
    max_iter : the most iterations, in the solver's own unit; None for no limit.
    deadline : the value of `time.monotonic()` at which to give up. Any time that is spent
        compiling postpones it.
    on_progress : called with the current gap every time that the solver looks at these limits.
    """

    tol: float = 1e-3
    max_iter: int | None = None
    deadline: float = math.inf
    on_progress: Callable[[float], object] | None = None
    _compiled_before: float = field(
        default_factory=seconds_compiling, kw_only=True, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if not self.tol > 0:
            raise ValueError(f"tol must be positive, not {self.tol!r}.")

    @property
    def seconds_left(self) -> float:
        """The time until the deadline."""
        return self.deadline + (seconds_compiling() - self._compiled_before) - time.monotonic()

    @property
    def is_overdue(self) -> bool:
        """Whether the deadline has passed."""
        return self.seconds_left < 0

    def aim(self, n_fits: int) -> float:
        """Return the gap for SMO to aim at. A lone fit can afford to go well past `tol`."""
        return self.tol * (0.5 if n_fits == 1 else 0.9)

    def iterations_left(self, done: int) -> float:
        """Return how many more iterations `max_iter` allows."""
        return math.inf if self.max_iter is None else self.max_iter - done

    def after(self, done: int) -> "Stopping":
        """Return the limits for a run that continues one of `done` iterations."""
        return self if self.max_iter is None else replace(self, max_iter=self.max_iter - done)

    def limit_reached(self, done: int, gap: float) -> StopReason | None:
        """Report progress, and name the limit that has run out, if one has."""
        checkpoint()
        if self.on_progress is not None:
            self.on_progress(gap)
        if self.iterations_left(done) <= 0:
            return StopReason.MAX_ITER
        return StopReason.MAX_TIME if self.is_overdue else None


class GapProgress:
    """Moves a bar by one unit in all as a gap falls to the tolerance, on a logarithmic scale."""

    def __init__(self, advance: Callable[[float], object], tol: float) -> None:
        self._advance, self._tol = advance, tol
        self._largest, self._done = 2 * tol, 0.0

    def __call__(self, gap: float) -> None:
        if not math.isfinite(gap):
            return
        self._largest = max(self._largest, gap)
        left = math.log(max(gap / self._tol, 1.0)) / math.log(self._largest / self._tol)
        # A large fit's gap stays level for long. A step of 0 still moves the bar's clock.
        self._advance(max(1.0 - left - self._done, 0.0))
        self._done = max(1.0 - left, self._done)
