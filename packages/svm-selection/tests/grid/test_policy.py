"""Default grids, ties and edges, on made-up scores."""

import numpy as np
import pytest
from svm_kernels import Kernel
from svm_selection import Grid
from svm_selection.grid import best_grid, default_gammas, rising_edges, starting_gammas, widened


def hill(Cs, kernels):
    """Scores that peak at C = 64 and γ = 1."""
    gammas = np.array([kernel.gamma for kernel in kernels])
    scores = 1 - (np.log2(Cs)[:, None] - 6) ** 2 / 100 - np.log2(gammas) ** 2 / 100
    return Grid(np.array(Cs), tuple(kernels), scores[..., None], 0 * scores[..., None], True)


def test_gammas_surround_the_scale_unless_the_kernel_has_none():
    assert default_gammas("rbf", 64.0) == [1, 4, 16, 64, 256, 1024]
    assert starting_gammas("poly", 64.0) == [1, 4, 16, 64]
    assert default_gammas("linear", 64.0) == [1]


@pytest.mark.parametrize(("name", "Cs"), [("rbf", [1, 4, 16, 64, 256]), ("poly", [1, 4])])
def test_a_grid_widens_until_its_best_is_inside(name, Cs):
    grid = hill([1.0, 4.0], [Kernel(name, gamma) for gamma in (0.25, 1.0, 4.0)])
    assert rising_edges(grid) == [(0, True)]
    assert widened(grid, hill).Cs.tolist() == Cs


def test_a_tie_between_grids_goes_to_the_first():
    low, first, second = (hill([C], [Kernel()]) for C in (1.0, 16.0, 256.0))
    assert best_grid([low, first, second]) is first
