import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from svm_datasets import blobs, digits, moons, rings, tumours, worked_example


def test_the_worked_example_has_its_hand_solution():
    X, y = worked_example(ninth_point=True)
    assert (X @ [1, 2] - 5).tolist() == [-3, -1, -1, -2, 1, 4, 2, 2, 0]
    assert y.tolist() == [-1] * 4 + [1] * 4 + [-1]
    assert_array_equal(worked_example()[0], X[:8])


@pytest.mark.parametrize("generator", [moons, rings, blobs])
def test_the_seed_decides_the_rows(generator):
    assert_array_equal(generator(seed=3)[0], generator(seed=3)[0])
    assert not np.array_equal(generator(seed=3)[0], generator(seed=4)[0])


def test_the_generators_have_their_shapes():
    X, y = moons(noise=0)
    assert_allclose(np.linalg.norm(X - np.outer(y > 0, [1, 0.5]), axis=1), 1)
    X, y = rings(noise=0)
    assert_allclose(np.linalg.norm(X, axis=1), np.where(y > 0, 1, 0.4))
    X, y = blobs(4000, 4)
    assert_allclose(
        [X[y == k].mean(axis=0) for k in range(4)], [[2, 0], [0, 2], [-2, 0], [0, -2]], atol=0.12
    )


def test_the_real_data_has_its_labels():
    X, y = tumours()
    assert (X.shape, np.count_nonzero(y == 1), np.count_nonzero(y == -1)) == ((569, 30), 212, 357)
    X, y = digits()
    assert (X.shape, set(y)) == ((1797, 64), set(range(10)))
