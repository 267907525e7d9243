"""Default grids."""

from svm_selection.search import default_gammas, starting_gammas


def test_gammas_surround_the_scale_unless_the_kernel_has_none():
    assert default_gammas("rbf", 64.0) == [1, 4, 16, 64, 256, 1024]
    assert starting_gammas("poly", 64.0) == [1, 4, 16, 64]
    assert default_gammas("linear", 64.0) == [1]
