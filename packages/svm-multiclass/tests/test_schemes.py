from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from svm_multiclass import OneVsOne, OneVsRest, fit_ensemble


def nearest_mean(X, signs):
    negative, positive = X[signs < 0].mean(axis=0), X[signs > 0].mean(axis=0)
    return lambda new: (new - (negative + positive) / 2) @ (positive - negative)


@pytest.mark.parametrize("scheme", [OneVsOne, OneVsRest])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_any_binary_learner_handles_many_classes(scheme, n_classes):
    codes = np.arange(60) % n_classes
    X = 10 * np.eye(5)[codes] + np.random.default_rng(0).normal(size=(60, 5))
    y = np.array(list("edcba"))[codes]
    model = fit_ensemble(nearest_mean, X, y, scheme)
    assert_array_equal(model.predict(X), y)
    assert_array_equal(model.classes[model.scores(X).argmax(axis=1)], y)
    assert model.decisions(X).shape == (60, scheme(n_classes).n_machines)


def test_votes_equal_a_plain_count():
    decisions, expected = np.random.default_rng(0).normal(size=(50, 15)), np.zeros((50, 6))
    for machine, pair in enumerate(combinations(range(6), 2)):
        for row in range(50):
            expected[row, pair[int(decisions[row, machine] > 0)]] += 1
    assert_array_equal(OneVsOne(6).votes(decisions), expected)
    assert_array_equal(OneVsOne(6).scores(decisions).round(), expected)


def test_a_cycle_of_votes_goes_to_the_first_class_or_the_most_confident():
    cycle = np.array([[1.0, -1.0, 5.0]])
    assert OneVsOne(3).winners(cycle) == [0]
    assert OneVsOne(3).scores(cycle).argmax() == 2


@pytest.mark.parametrize("scheme", [OneVsOne(2), OneVsOne(4), OneVsRest(2), OneVsRest(4)], ids=str)
def test_packed_weights_sum_to_each_machines_own(scheme):
    random = np.random.default_rng(0)
    codes, values = np.arange(30) % (scheme.n_classes + 1) - 1, random.normal(size=30)
    problems = scheme.problems(codes)
    assert all((codes[rows] >= 0).all() for rows, _ in problems)
    weights = [random.normal(size=len(rows)) for rows, _ in problems]
    table = problems.pack(np.concatenate(weights))
    sums = np.array([table @ (values * (codes == k)) for k in range(scheme.n_classes)])
    expected = [w @ values[rows] for w, (rows, _) in zip(weights, problems, strict=True)]
    assert_allclose(scheme.combine(sums), expected)


@pytest.mark.parametrize(("y", "cause"), [([1, 1], "two classes"), ([1, 2, 3], "2 rows")])
def test_bad_labels_are_refused(y, cause):
    with pytest.raises(ValueError, match=cause):
        fit_ensemble(nearest_mean, np.eye(2), y)


@pytest.mark.parametrize("scheme", [OneVsOne(2), OneVsOne(4), OneVsRest(2), OneVsRest(4)], ids=str)
def test_no_error_within_the_bounds_changes_a_clear_winner(scheme):
    random = np.random.default_rng(0)
    sums = random.normal(size=(scheme.n_classes, scheme.machines_per_row, 2000))
    errors = random.uniform(0, 0.3, (scheme.n_classes, 2000))
    decisions = scheme.combine(sums).T
    clear = scheme.is_clear(decisions, errors)
    assert 0.1 < clear.mean() < 0.9
    for _ in range(20):
        moved = scheme.combine(sums + random.choice([-1, 1], sums.shape) * errors[:, None]).T
        assert_array_equal(scheme.winners(moved)[clear], scheme.winners(decisions)[clear])
        assert_array_equal(scheme.scores(moved).argmax(1)[clear], scheme.winners(decisions)[clear])


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_row_has_the_same_scores_alone_as_in_a_batch(order):
    scheme = OneVsOne(20)
    decisions = np.random.default_rng(0).normal(size=(9, scheme.n_machines)).copy(order)
    alone = [scheme.scores(row[None])[0] for row in decisions]
    assert np.array_equal(alone, scheme.scores(decisions))
