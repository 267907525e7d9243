"""`svm_calibration.couple`, compiled, and straight from the exponents of Platt's sigmoids.

It takes the same steps and stops where LIBSVM does, so the two differ only by rounding.
"""

import math

import numpy as np
from svm_kernels.arrays import Floats
from svm_runtime import compiled, compiled_sum, for_slices

_NEVER_CERTAIN = 1e-7
_PAIRS_PER_CALL = 2**20  # Ctrl-C is noticed between calls.


def coupled_probabilities(exponents: Floats, n_classes: int) -> Floats:
    """Return each class's probability. A pair's later class wins with 1 / (1 + exp(exponent))."""
    with np.errstate(over="ignore"):
        odds = np.exp(exponents, order="C")
    found, step = np.empty((len(odds), n_classes)), 1 + _PAIRS_PER_CALL // odds.shape[1]
    if len(odds) <= step:
        _couple_rows(odds, found)
    else:
        for_slices(lambda rows: _couple_rows(odds[rows], found[rows]), len(odds), step, 1)
    return found


@compiled
def _couple_rows(odds: Floats, found: Floats) -> None:
    n_classes = found.shape[1]
    form, gradient = np.empty((n_classes, n_classes)), np.empty(n_classes)
    for row in range(len(odds)):
        for i in range(n_classes):
            form[i, i] = 0.0
        pair, earlier, later = 0, 0.5, 0.5
        for i in range(n_classes):
            for j in range(i + 1, n_classes):
                later = min(max(1 / (1 + odds[row, pair]), _NEVER_CERTAIN), 1 - _NEVER_CERTAIN)
                earlier = 1 - later
                form[i, j] = form[j, i] = -later * earlier
                form[i, i] += later * later
                form[j, j] += earlier * earlier
                pair += 1
        if n_classes == 2:  # The one pair is the answer.
            found[row, 0], found[row, 1] = earlier, later
        else:
            _minimise(form, found[row], gradient)


@compiled_sum
def _minimise(form: Floats, p: Floats, gradient: Floats) -> None:
    """Minimise pᵀQp with Σp = 1, one class at a time. At the optimum each entry of Qp is pᵀQp."""
    n = len(p)
    for k in range(n):
        p[k] = 1 / n
    for _ in range(max(1000, n)):
        level = worst = 0.0
        for k in range(n):
            total = 0.0
            for j in range(n):
                total += form[k, j] * p[j]
            gradient[k] = total
            level += p[k] * total
        for k in range(n):
            worst = max(worst, math.fabs(gradient[k] - level))
        if worst < 0.005 / n:
            return
        for k in range(n):
            change = (level - gradient[k]) / form[k, k]
            shrink = 1 / (1 + change)
            level = (level + change * (change * form[k, k] + 2 * gradient[k])) * shrink * shrink
            p[k] += change
            for j in range(n):
                gradient[j] = (gradient[j] + change * form[k, j]) * shrink
                p[j] *= shrink
