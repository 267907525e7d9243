"""Splits by their definition."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from svm_selection import (
    stratified_folds,
    stratified_split,
)


def test_the_split_and_the_folds_follow_one_generator_through_the_sorted_classes():
    y = np.array(list("babbabbbabab"))
    random = np.random.default_rng(7)
    a, b = (random.permutation(np.flatnonzero(y == label)) for label in "ab")
    train, test = stratified_split(y, 0.25, 7)
    assert test.tolist() == sorted([*a[:1], *b[:2]])
    assert sorted([*train, *test]) == list(range(12))
    for k, fold in enumerate(stratified_folds(y, 3, 7)):
        assert fold.test.tolist() == sorted([*a[k::3], *b[k::3]])
        assert_array_equal(fold.train, np.setdiff1d(np.arange(12), fold.test))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: stratified_split([0, 1], 1.5), "between 0 and 1"),
        (lambda: stratified_split([0, 1], 0.1), "without rows"),
        (lambda: stratified_folds([0, 1], 1), "at least 2"),
        (lambda: stratified_folds([]), "one label per row"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
