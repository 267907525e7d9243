"""The figures that LIBSVM prints for a fit."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from svm_kernels.arrays import dense

from svm_libsvm_tools.arguments import SvmType, Training
from svm_libsvm_tools.problem import TrainingFile

_AT_BOUND = 1 - 1e-9  # of a multiplier's bound


def describe_fit(model: Any, problem: TrainingFile, training: Training) -> Iterator[str]:
    """Yield each machine's steps, dual objective, rho and counts of support vectors."""
    kind, n_classes = training.svm_type, len(model.n_support_)
    table = dense(model.dual_coef_)
    pairs = np.array(list(combinations(range(n_classes), 2)) or [(0, 0)])
    evaluate = model.predict if kind.is_regression else model.decision_function
    # Each class's support vectors have one row of the table for each machine that they are in.
    blocks = []
    for code, (start, end) in enumerate(pairwise([0, *np.cumsum(model.n_support_)])):
        machines = np.flatnonzero((pairs == code).any(axis=1))
        blocks.append((machines, table[:, start:end], model.support_[start:end]))
    largest = np.zeros(len(pairs))
    for machines, beta, _ in blocks:
        largest[machines] = np.maximum(largest[machines], np.abs(beta).max(axis=1, initial=0))

    objectives, n_used, n_bound = np.zeros((3, len(pairs)))
    for code, (machines, beta, rows) in enumerate(blocks):
        if not len(rows):
            continue
        sums = (evaluate(problem.X[rows]).reshape(len(rows), -1) - model.intercept_)[:, machines].T
        price = {SvmType.C_SVC: -1.0, SvmType.EPSILON_SVR: training.epsilon}.get(kind, 0.0)
        targets = problem.y[rows] if kind.is_regression else 0.0
        objectives[machines] += (beta * (sums / 2 - targets) + price * np.abs(beta)).sum(axis=1)
        bound: Any = getattr(model, "C", 1.0)
        if kind == SvmType.NU_SVC:
            bound = largest[machines, None]
        elif kind == SvmType.C_SVC:
            bound = training.C * model.class_weight_[code]
        n_used[machines] += np.count_nonzero(beta, axis=1)
        n_bound[machines] += (np.abs(beta) >= _AT_BOUND * bound).sum(axis=1)

    rhos = model.intercept_ if n_classes == 2 else -model.intercept_
    for machine, n_steps in enumerate(np.atleast_1d(model.n_iter_)):
        yield f"optimization finished, #iter = {n_steps}"
        yield f"obj = {objectives[machine]:f}, rho = {rhos[machine]:f}"
        yield f"nSV = {n_used[machine]:.0f}, nBSV = {n_bound[machine]:.0f}"
    if kind.has_classes:
        yield f"Total nSV = {len(model.support_)}"
