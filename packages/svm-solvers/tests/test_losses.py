"""The losses, by hand."""

from numpy.testing import assert_allclose
from svm_solvers.losses import logistic, squared_hinge, zero_one
from svm_solvers.objectives import slacks


def test_the_losses_by_hand():
    margins = [-1, 0, 0.5, 2]
    assert zero_one(margins).tolist() == [1, 1, 0, 0]
    assert squared_hinge(margins).tolist() == [4, 1, 0.25, 0]
    assert_allclose(logistic([0, 2, -1000]), [0.693147, 0.126928, 1000], atol=1e-6)
    assert slacks([[1.0], [3.0]], [-1, 1], [0.5], -1).tolist() == [0.5, 0.5]
