"""The shortest Gauss–Legendre rule on [0, 1] that integrates a polynomial to within rounding.

A rule of n nodes is exact up to degree 2n − 1. Its error is also under 2⁻⁵³ for

- a power of t up to (n / 3.1)²;
- an expectation over up to (n / 4.5)² coins of bias t, of anything between −1 and 1;
- a product of lines that stay between 0 and 1, if their slopes' sizes add up to little enough. The
  error is (n!)⁴ / ((2n + 1) (2n)!³) times a 2n-th derivative, which is at most that sum to the 2n.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, roots_legendre
from svm_kernels.arrays import Floats, Indices
from svm_runtime import inlined


class Rules(NamedTuple):
    """Ever longer rules, end to end, with the highest degree and sum of slopes that each takes."""

    starts: Indices
    nodes: Floats
    weights: Floats
    degrees: Floats
    log_slopes: Floats  # to base 2


@cache
def rules_below(degree: int) -> Rules:
    """Return rules for every polynomial below this degree."""
    sizes = [1]
    while sizes[-1] < 4.5 * degree**0.5:
        sizes.append(sizes[-1] + 1 + sizes[-1] // 12)
    nodes, weights = np.hstack([roots_legendre(size) for size in sizes])
    n = np.array(sizes)
    log_errors = 4 * gammaln(n + 1) - np.log(2 * n + 1) - 3 * gammaln(2 * n + 1)
    log_slopes = (-53 - log_errors / np.log(2)) / (2 * n)
    degrees = np.maximum(2 * n - 1, (n / 4.5) ** 2)
    return Rules(np.append(0, n.cumsum()), (nodes + 1) / 2, weights / 2, degrees, log_slopes)


@inlined
def rule_for(rules: Rules, degree: float, slopes: float, log_size: float) -> tuple[int, int]:
    """Return the start and the end of the shortest rule for 2^log_size times the polynomial."""
    rule, log_slopes = 0, math.log2(slopes)
    while rules.degrees[rule] < degree:
        n = rules.starts[rule + 1] - rules.starts[rule]
        if log_slopes + log_size / (2 * n) <= rules.log_slopes[rule]:
            break
        rule += 1
    return rules.starts[rule], rules.starts[rule + 1]


@inlined
def rule_for_powers(rules: Rules, degree: float) -> tuple[int, int]:
    """Like `rule_for`, for powers of t."""
    rule = 0
    while rules.starts[rule + 1] - rules.starts[rule] < 3.1 * degree**0.5:
        rule += 1
    return rules.starts[rule], rules.starts[rule + 1]
