"""A Newton step on a tile's free variables, for where SMO crawls and pivots cannot finish.

At large C the objective is a long, flat valley, and SMO's pairs zigzag along it in a number of
steps that grows with C. Newton's direction follows the valley. Each time that it takes a variable
to a bound, that variable is pinned and the direction is projected to leave it there.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_runtime import single_threaded_blas

MOST_FREE = 2048  # More variables than this take too much time and memory to factorise.


def newton_step(
    tile: NDArray[Any], scores: Floats, beta: Floats, lower: Floats, upper: Floats, groups: Indices
) -> None:
    """Move the free entries of `beta`, in place, if that lowers the objective."""
    free = np.flatnonzero((lower < beta) & (beta < upper))
    if not 3 <= len(free) <= MOST_FREE:
        return
    kernel = tile[np.ix_(free, free)].astype(np.float64)
    start, low, high = beta[free], lower[free], upper[free]
    members = [groups[free] == group for group in np.unique(groups[free])]
    with single_threaded_blas(), np.errstate(all="ignore"):
        inverse = _damped_inverse(kernel, float(np.finfo(tile.dtype).eps))
        if inverse is None:
            return
        end = _follow(inverse, scores[free], start, low, high, members)
        # The damped inverse is huge, so rounding disturbs the sums. The roomiest variable repays.
        for member in members:
            roomiest = np.argmax(np.where(member, np.minimum(end - low, high - end), -1.0))
            end[roomiest] -= (end - start)[member].sum()
        change = end - start
        gain = change @ (scores[free] - 0.5 * (kernel @ change))
    if gain > 0 and ((low <= end) & (end <= high)).all():
        beta[free] = end


def _damped_inverse(kernel: Floats, epsilon: float) -> Floats | None:
    """Invert the kernel plus enough of a ridge to cover its rounding; None if it is indefinite."""
    from scipy.linalg import lapack

    ridge = max(4 * epsilon * np.sqrt(len(kernel)), 1e-11) * kernel.diagonal().max()
    factor, failed = lapack.dpotrf(kernel + ridge * np.eye(len(kernel)), overwrite_a=True)
    if failed:
        return None
    upper_half, _ = lapack.dpotri(factor, overwrite_c=True)
    inverse: Floats = upper_half + np.triu(upper_half, 1).T
    return inverse


def _follow(
    inverse: Floats,
    scores: Floats,
    start: Floats,
    low: Floats,
    high: Floats,
    members: list[NDArray[np.bool_]],
) -> Floats:
    """Follow the Newton direction from bound to bound, and return where it ends."""
    point, direction = start.copy(), inverse @ scores
    loose = np.ones(len(start), bool)
    # With its constraints, the inverse is `inverse − basisᵀ basis`; each one adds a row.
    basis = np.empty_like(inverse)
    used = 0

    def constrain(among: Any) -> bool:
        """Hold the sum of these variables fixed from now on."""
        nonlocal used, direction
        row = inverse[among].sum(axis=0) - basis[:used, among].sum(axis=1) @ basis[:used]
        pivot = row[among].sum()
        if not pivot > 0:
            return False
        direction = (direction - row * (direction[among].sum() / pivot)) * loose
        basis[used] = row / np.sqrt(pivot)
        used += 1
        return used < len(start)

    possible = all(constrain(member) for member in members)
    while possible:
        bound = np.where(direction > 0, high, low)
        fractions = np.where(direction != 0, (bound - point) / direction, np.inf)
        first = int(np.argmin(fractions))
        fraction = min(fractions[first], 1.0)
        point = np.clip(point + fraction * direction, low, high)
        if not fraction < 1.0:
            break
        point[first], loose[first] = bound[first], False
        direction *= 1.0 - fraction
        possible = constrain(slice(first, first + 1))
    return point
