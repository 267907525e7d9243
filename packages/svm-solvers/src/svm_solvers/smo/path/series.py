"""Solve one path after another over the same kernel matrix, such as a regression's for each ε."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats

from svm_solvers.batch import ProgramBatch
from svm_solvers.smo.pairs import is_paired
from svm_solvers.smo.path.paths import Paths, solve_paths
from svm_solvers.smo.route import Route, Shape, choose_route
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
        self._held: Gram | None = None
        self._rows, self._last_betas = np.empty(0, np.int64), np.empty((0, 0, 0))

    def solve(self, batch: ProgramBatch, shares: Floats, threads: Callable[[], int]) -> Paths:
        """Solve the next batch for every fold and C. `threads` says how many are free by now."""
        gram, guesses = self._gram.with_threads(threads()), None
        is_regression = len(batch) == 1 and is_paired(batch.program(0))
        if is_regression:
            if not np.array_equal(batch.rows, self._rows):
                self._rows, self._held = batch.rows, self._hold(gram, batch, len(shares))
            elif len(shares) == len(self._last_betas):
                guesses = self._last_betas
            gram = (gram if self._held is None else self._held).with_threads(threads())

        def on_progress(gap: float) -> None:
            gram.n_threads = threads()
            if self._stopping.on_progress:
                self._stopping.on_progress(gap)

        paths = solve_paths(
            gram,
            batch,
            shares,
            self._Cs,
            replace(self._stopping, on_progress=on_progress),
            self._cache_bytes,
            guesses=guesses,
            sharers=self._sharers,
        )
        if is_regression and paths.n_finished == len(self._Cs):
            self._last_betas = paths.betas
        return paths

    def _hold(self, gram: Gram, batch: ProgramBatch, n_folds: int) -> Gram | None:
        rows, n_fits = batch.rows[::2].copy(), n_folds * len(self._Cs) * self._length
        route = choose_route(Shape.of(gram, len(batch.rows), n_fits, len(rows)), self._cache_bytes)
        return gram.holding(rows) if route is Route.HELD_MATRIX else None
