"""The passes over all active scores that every round makes.

Each works on a range of positions in the active set, so that threads can share it. The ranges'
results are only maxima and counts, which do not depend on where the ranges end.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_runtime import compiled

from svm_solvers.program import FORBIDDEN

# A variable's status is one byte, so that a pass need not read its value, bounds and group.
CAN_RISE, CAN_FALL, SECOND_GROUP = 1, 2, 4
FREE = CAN_RISE | CAN_FALL
PASS_COST = 3  # vector operations, or about as many nanoseconds, for each score


class Scores(NamedTuple):
    """The scores and the status of all variables, with a row for each program."""

    values: Floats
    status: NDArray[np.uint8]
    active: Indices


@compiled
def subtract_and_find_ends(
    scores: Scores, product: Floats, places: Indices, first: int, last: int
) -> Floats:
    """Subtract a product from the scores, and return the ends of the gap by program and group.

    The ends are the highest score that can rise, and minus the lowest that can fall. Position i
    takes column `places[i]` of the product, or column i if `places` is empty. An empty product
    changes nothing.
    """
    ends = np.empty((len(scores.values), 2, 2))
    for fold in range(len(ends)):
        values, status = scores.values[fold], scores.status[fold]
        top0 = top1 = depth0 = depth1 = -np.inf
        for position in range(np.uint64(first), np.uint64(last)):
            k = np.uint64(scores.active[position])
            if len(product):
                values[k] -= product[fold, np.uint64(places[position]) if len(places) else position]
            rising = values[k] - FORBIDDEN[np.uint64(status[k] & CAN_RISE)]
            falling = -values[k] - FORBIDDEN[np.uint64(status[k] & CAN_FALL > 0)]
            if status[k] < SECOND_GROUP:
                top0, depth0 = max(top0, rising), max(depth0, falling)
            else:
                top1, depth1 = max(top1, rising), max(depth1, falling)
        ends[fold, 0, 0], ends[fold, 0, 1] = top0, depth0
        ends[fold, 1, 0], ends[fold, 1, 1] = top1, depth1
    return ends


@compiled
def measure_violations(
    scores: Scores,
    middles: Floats,
    violations: Floats,
    can_increase: NDArray[np.bool_],
    settled_below: float,
    first: int,
    last: int,
) -> tuple[int, int]:
    """Fill in the violations and their directions; count the violators and the settled."""
    for fold in range(len(middles)):
        values, status = scores.values[fold], scores.status[fold]
        for position in range(np.uint64(first), np.uint64(last)):
            k = np.uint64(scores.active[position])
            height = values[k] - middles[fold, np.uint64(status[k] >= SECOND_GROUP)]
            up = height - FORBIDDEN[np.uint64(status[k] & CAN_RISE)]
            down = -height - FORBIDDEN[np.uint64(status[k] & CAN_FALL > 0)]
            if fold == 0 or max(up, down) > violations[position]:
                violations[position], can_increase[position] = max(up, down), up > down
    n_violators = n_settled = 0
    for position in range(np.uint64(first), np.uint64(last)):
        n_violators += violations[position] > 0
        n_settled += violations[position] < settled_below
    return n_violators, n_settled
