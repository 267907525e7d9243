"""No split parts a group, shows a model the copy of a test row, or looks ahead."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.model_selection import KFold
from svm_selection import Split, Splitter, copies_in


def in_order(n_rows):
    return [Split(*sides) for sides in KFold(5).split(np.empty(n_rows))]


@pytest.mark.parametrize("seed", range(24))
def test_every_split_respects_groups_times_and_copies(seed):
    random, n_rows, is_regression = np.random.default_rng(seed), 300, seed % 3 == 0
    groups = random.integers(random.integers(8, 60), size=n_rows) if seed & 1 else None
    times = random.integers(random.integers(8, 99), size=n_rows) * 1.0 if seed & 2 else None
    copies = random.integers(random.choice([200, 9000]), size=n_rows) if seed & 4 else None
    y = random.normal(size=n_rows) if is_regression else random.integers(3, size=n_rows)
    rows = Splitter(y, is_regression, groups, times, copies, seed)
    forwards = rows.test_splits() + rows.folds() + rows.amended(in_order(n_rows))
    assert len(forwards) > 6
    for train, test in forwards:
        assert times is None or times[train].max() < times[test].min()
    for train, test in forwards + rows.calibration_splits():
        for labels in groups, copies:
            assert labels is None or not set(labels[train]) & set(labels[test])
    tested = np.concatenate([split.test for split in rows.calibration_splits()])
    assert_array_equal(np.sort(tested), np.arange(n_rows))


def test_groups_are_dealt_so_that_each_fold_has_its_share_of_a_rare_class():
    groups = np.arange(50).repeat(4)
    y = (groups < 5).astype(int)
    folds = Splitter(y, groups=groups).folds()
    assert [np.bincount(y[test]).tolist() for _, test in folds] == [[36, 4]] * 5


def test_a_row_that_all_groups_share_does_not_join_them():
    groups, copies = np.arange(100) // 10, np.where(np.arange(100) % 10, np.arange(100), 0)
    assert len(Splitter(np.arange(100) % 2, groups=groups, copies=copies).folds()) == 5


def test_only_copies_leave_the_folds_that_were_given():
    y, copies = np.random.default_rng(0).normal(size=50), np.append(np.arange(49), 3)
    for found, given in zip(Splitter(y, True).amended(in_order(50)), in_order(50), strict=True):
        assert_array_equal(found.test, given.test)
    amended = Splitter(y, True, copies=copies).amended(in_order(50))
    for found, given in zip(amended, in_order(50), strict=True):
        assert set(found.test) ^ set(given.test) <= {3, 49}
        assert (3 in found.test) == (49 in found.test)


@pytest.mark.parametrize("y", [np.arange(100.0), -(np.arange(100) // 7), np.arange(100) % 50])
def test_rows_that_are_sorted_by_their_target_are_shuffled(y):
    for _, test in Splitter(y, True).amended(in_order(100)):
        assert abs(y[test].mean() - y.mean()) < 0.2 * y.std()


def test_a_sample_keeps_proportions_and_rare_classes():
    y = np.repeat([0, 1, 2, 3], [7000, 2970, 27, 3])
    assert np.bincount(y[np.unique(Splitter(y).sample(1000))]).tolist() == [700, 297, 10, 3]


def test_groups_of_another_length_are_refused():
    with pytest.raises(ValueError, match="groups needs one value for each of the 3 rows"):
        Splitter(np.zeros(3, int), groups=np.arange(2))


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
def test_copies_are_found_in_any_form(form):
    X = np.array([[0.0, 1.5], [2.0, 0.0], [-0.0, 1.5], [0.0, 2.0]])
    assert copies_in(form(X)).tolist() == [0, 1, 0, 2]
    assert copies_in(form(X[1:])) is None
    assert copies_in(["ab", "c", "ab"]).tolist() == [0, 1, 0]


def test_coarse_rows_that_repeat_by_chance_are_no_copies():
    random = np.random.default_rng(0)
    assert copies_in(random.integers(2, size=(500, 3))) is None
    assert copies_in(random.integers(4, size=(50, 8)).repeat(10, axis=0)).max() == 49


def test_copies_are_found_among_points_of_any_kind():
    long, other, function = np.zeros(5000), np.zeros(5000), lambda: 0
    other[2500] = 1  # The two print alike.
    points = [long, other, [1, 2], long.copy(), [1, 2], function, lambda: 0, function]
    assert copies_in(points).tolist() == [0, 1, 2, 0, 2, 3, 4, 3]
