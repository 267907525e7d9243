"""Labels and probabilities from decision values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from svm_calibration import couple
from svm_models import Classes
from svm_multiclass import OneVsOne


@pytest.mark.parametrize("spread", [0.1, 3, 1000])
@pytest.mark.parametrize("n_classes", [3, 4, 17, 60])
def test_compiled_coupling_equals_its_twin_and_a_row_has_its_batchs_bits(n_classes, spread):
    rng, scheme = np.random.default_rng(n_classes), OneVsOne(n_classes)
    sigmoids = rng.normal([-2, 0], 0.3, (scheme.n_machines, 2))
    decisions = spread * rng.normal(size=(9, scheme.n_machines))
    classes = Classes(np.arange(n_classes), scheme, sigmoids)
    found = classes.probabilities(decisions)
    exponents = (decisions * sigmoids[:, 0] + sigmoids[:, 1]).clip(max=700)
    assert_allclose(found, couple(1 / (1 + np.exp(exponents)), n_classes), atol=1e-10)
    assert_array_equal(classes.probabilities(decisions[4:5]), found[4:5])


def test_a_tie_goes_to_the_first_label_of_the_file():
    circle = np.array([[1.0, -1.0, 1.0]])  # Each class wins one pair.
    labels = np.array(["a", "b", "c"])
    assert Classes(labels, OneVsOne(3)).predictions(circle) == ["a"]
    assert Classes(labels, OneVsOne(3), None, np.array([2, 0, 1])).predictions(circle) == ["c"]
