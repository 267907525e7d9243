"""When the fit of a linear estimator stops."""

from dataclasses import dataclass

from svm_solvers.stopping import Stopping, StopReason

_FINEST_GAP = 1e-13  # Objectives are sums in float64, so a smaller relative gap cannot be seen.
_AIMING_ITERATIONS, _AIMING_L1_ROUNDS = 300, 30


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
