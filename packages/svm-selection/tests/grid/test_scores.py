import numpy as np
from svm_kernels import Kernel
from svm_selection import Grid
from svm_selection.grid import joined
from svm_solvers import StopReason


def cell(C, gamma, score, **outcome):
    scores = np.full((1, 1, 2), score)
    return Grid(np.array([C]), (Kernel("rbf", gamma),), scores, 0 * scores, not outcome, **outcome)


def test_grids_join_along_either_axis():
    by_C = joined([cell(1.0, 2.0, 0.5), cell(10.0, 2.0, 0.7)], axis=0)
    assert (by_C.Cs.tolist(), len(by_C.kernels), by_C.best) == ([1, 10], 1, (1, 0))
    by_gamma = joined([cell(1.0, 2.0, 0.5), cell(1.0, 4.0, 0.7)], axis=1)
    assert (by_gamma.Cs.tolist(), len(by_gamma.kernels), by_gamma.best) == ([1], 2, (0, 1))
    assert by_gamma.converged
    assert by_gamma.failure is None


def test_a_joined_grid_keeps_the_first_failure_and_reason_to_stop():
    first, second = ValueError("first"), ValueError("second")
    parts = [
        cell(1.0, 1.0, 0.5),
        cell(1.0, 2.0, np.nan, stop_reason=StopReason.STALLED, failure=first),
        cell(1.0, 4.0, np.nan, stop_reason=StopReason.MAX_TIME, failure=second),
    ]
    grid = joined(parts, axis=1)
    assert (grid.converged, grid.stop_reason, grid.failure) == (False, StopReason.STALLED, first)
