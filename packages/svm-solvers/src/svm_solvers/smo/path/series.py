"""Solve one path after another over the same kernel matrix, such as a regression's for each ε."""

from collections.abc import Callable, Sequence

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats

from svm_solvers.batch import ProgramBatch
from svm_solvers.smo.pairs import held_for_all, is_paired
from svm_solvers.smo.path.paths import Paths, solve_paths
from svm_solvers.smo.plan import Settings
from svm_solvers.stopping import Stopping


class PathSeries:
    """Calls `solve_paths` about `length` times, and passes on what a regression's calls share.

    Its matrix is computed once, if it fits. Each solution starts from the last call's for the same
    fold and C, which is closer than that for the C before.
    """

    def __init__(
        self,
        gram: Gram,
        Cs: Sequence[float],
        stopping: Stopping,
        cache_bytes: float,
        *,
        length: int,
        sharers: int,
    ) -> None:
        self._gram, self._Cs, self._stopping, self._cache_bytes = gram, Cs, stopping, cache_bytes
        self._length, self._sharers = length, sharers
        self._held = gram
        self._rows, self._last_betas = np.empty(0, np.int64), np.empty((0, 0, 0))

    def solve(self, batch: ProgramBatch, shares: Floats, threads: Callable[[], int]) -> Paths:
        """Solve the next batch for every fold and C. `threads` says how many are free by now."""
        gram, guesses = self._gram, None
        is_regression = len(batch) == 1 and is_paired(batch.program(0))
        if is_regression:
            if not np.array_equal(batch.rows, self._rows):
                self._rows, n_fits = batch.rows, len(shares) * len(self._Cs) * self._length
                gram, settings = gram.with_threads(threads()), Settings(self._cache_bytes)
                self._held = held_for_all(gram, batch.program(0), settings, n_fits)
            elif len(shares) == len(self._last_betas):
                guesses = self._last_betas
            gram = self._held
        paths = solve_paths(
            gram.with_threads(threads()),
            batch,
            shares,
            self._Cs,
            self._stopping,
            self._cache_bytes,
            guesses=guesses,
            sharers=self._sharers,
            threads=threads,
        )
        if is_regression and paths.n_finished == len(self._Cs):
            self._last_betas = paths.betas
        return paths
