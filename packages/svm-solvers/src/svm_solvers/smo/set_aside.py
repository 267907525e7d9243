"""The variables that shrinking has set aside, and the changes that their scores have missed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats, Indices


class _Departure(NamedTuple):
    """Variables that left together, and what those that moved before the next ones left were."""

    variables: Indices
    earlier: list[tuple[Indices, Floats]]


class SetAside:
    """Notes only the variables that move, so that catching up later costs only those.

    Attributes
    ----------
    missed : how many kernel values catching up would take, at most.
    """

    def __init__(self, n_variables: int) -> None:
        self._departures: list[_Departure] = []
        self._totals = np.zeros(1, np.int64)  # how many had left, after each number of departures
        self._departures_at_last_move = np.zeros(n_variables, np.int16)
        self.missed = 0

    def __bool__(self) -> bool:
        return bool(self._departures)

    def add(self, variables: Indices) -> None:
        """Set aside variables whose scores are up to date."""
        self._departures.append(_Departure(variables, []))
        self._totals = np.append(self._totals, self._totals[-1] + len(variables))

    def note_move(self, variables: Indices, before: Floats) -> None:
        """Note that these variables have moved away from the values `before`."""
        if self._departures:
            last_move, now = self._departures_at_last_move[variables], len(self._departures)
            is_news = last_move < now
            if is_news.any():
                self._departures[-1].earlier.append((variables[is_news], before[:, is_news]))
                self._departures_at_last_move[variables] = now
                self.missed += int((self._totals[-1] - self._totals[last_move]).sum())

    def missed_changes(self, beta: Floats) -> Iterator[tuple[Indices, Indices, Floats]]:
        """Yield each set, the variables that have changed since it left, and their changes."""
        moved = np.flatnonzero(self._departures_at_last_move)
        now = beta.take(moved, 1)
        then = now.copy()
        for departure in reversed(self._departures):
            for variables, before in departure.earlier:
                then[:, np.searchsorted(moved, variables)] = before
            changed = np.flatnonzero((now != then).any(axis=0))
            yield departure.variables, moved[changed], (now - then)[:, changed]
