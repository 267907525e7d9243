"""The table of routes in docs/architecture.md, and the one budget for kernel values."""

import math

import numpy as np
import pytest
from scipy import sparse
from svm_kernels import Kernel, gram_of
from svm_solvers.smo.route import Route, Shape, choose_route, memory_for, room_for

MB = 2**20
DATA = {
    "narrow": lambda X: gram_of(Kernel(), X[:, :10]),
    "wide": lambda X: gram_of(Kernel(gamma=0.01), X),
    "sparse": lambda X: gram_of(Kernel(), sparse.csr_array(X * (X > 2))),
    "linear": lambda X: gram_of(Kernel("linear"), X[:, :10]),
    "precomputed": lambda X: gram_of("precomputed", X @ X.T),
}


@pytest.mark.parametrize(
    ("data", "n_variables", "n_fits", "cache_bytes", "route"),
    [
        ("narrow", 2048, 1, 200 * MB, Route.TILE_ON_DEMAND),
        ("narrow", 2049, 1, 200 * MB, Route.RECOMPUTED_ROWS),
        ("narrow", 2049, 5, 200 * MB, Route.RECOMPUTED_ROWS),
        ("narrow", 2049, 25, 200 * MB, Route.HELD_MATRIX),
        ("narrow", 8193, 25, 900 * MB, Route.RECOMPUTED_ROWS),
        ("wide", 80, 1, 200 * MB, Route.TILE_ON_DEMAND),
        ("wide", 600, 25, 200 * MB, Route.WHOLE_TILE),
        ("wide", 601, 1, 200 * MB, Route.CACHED_ROWS),
        ("wide", 601, 1, 0, Route.RECOMPUTED_ROWS),
        ("wide", 5000, 5, 200 * MB, Route.HELD_MATRIX),
        ("wide", 5000, 5, 50 * MB, Route.CACHED_ROWS),
        ("sparse", 10, 1, 200 * MB, Route.WHOLE_TILE),
        ("linear", 2048, 1, 200 * MB, Route.TILE_ON_DEMAND),
        ("linear", 2049, 25, 200 * MB, Route.INTERIOR_POINT_START),
        ("precomputed", 600, 1, 200 * MB, Route.WHOLE_TILE),
        ("precomputed", 5000, 25, 200 * MB, Route.RECOMPUTED_ROWS),
    ],
)
def test_the_route_follows_the_shape(data, n_variables, n_fits, cache_bytes, route):
    gram = DATA[data](np.random.default_rng(0).normal(size=(700, 200)))
    assert choose_route(Shape.of(gram, n_variables, n_fits), cache_bytes) is route


def test_a_regression_on_few_rows_is_one_tile():
    gram = DATA["wide"](np.random.default_rng(0).normal(size=(600, 200)))
    assert choose_route(Shape.of(gram, 1200), 200 * MB) is Route.WHOLE_TILE


def test_programs_side_by_side_stay_within_the_budget():
    wide, narrow = Shape(1024, value_cost=200), Shape(1024, value_cost=30)
    assert memory_for(wide, 200 * MB) == 4 * MB
    assert memory_for(wide, MB) == MB
    assert room_for(wide, 200 * MB) == 50
    assert room_for(wide, 200 * MB, sharers=2) == 25
    assert room_for(wide, MB, sharers=2) == 1
    assert memory_for(narrow, 200 * MB) == 0
    assert room_for(narrow, MB) == math.inf


@pytest.mark.parametrize(
    ("n_variables", "n_classes", "is_held"),
    [(1000, 2, False), (1700, 3, True), (1800, 3, False), (2400, 20, True), (2500, 20, False)],
)
def test_pairs_of_many_classes_are_held_while_that_takes_few_values(
    n_variables, n_classes, is_held
):
    shape = Shape(n_variables, value_cost=400, n_classes=n_classes)
    assert choose_route(shape, 200 * MB) is (Route.HELD_MATRIX if is_held else Route.CACHED_ROWS)
