"""Cross-validation on the folds that LIBSVM draws under Linux, so that the scores are the same."""

from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
from svm_kernels.arrays import Floats, Indices

from svm_libsvm_tools.arguments import Training
from svm_libsvm_tools.problem import TrainingFile, classes_of, fit, has_one_label


def held_out_predictions(problem: TrainingFile, training: Training, n_folds: int) -> Floats:
    """Predict each row by the model of the other folds."""
    y, predictions = problem.y, np.empty(len(problem.y))
    is_stratified = training.svm_type.has_classes and n_folds < len(y)
    folds = _folds(classes_of(y)[1] if is_stratified else np.zeros(len(y), np.int64), n_folds)
    for number, held_out in enumerate(folds):
        if not len(held_out):
            continue
        rows = np.concatenate(folds[:number] + folds[number + 1 :])
        if not len(rows):
            raise ValueError("Cross-validation needs more rows than this, or more of each label.")
        if has_one_label(y[rows], training):
            predictions[held_out] = int(y[rows[0]])
            continue
        model = fit(problem.rows_against(rows, rows), y[rows], training)
        X = problem.rows_against(held_out, rows)
        if hasattr(model, "predict_proba"):
            predictions[held_out] = model.classes_[model.predict_proba(X).argmax(axis=1)]
        else:
            predictions[held_out] = model.predict(X)
    return predictions


def _folds(codes: Indices, n_folds: int) -> list[Indices]:
    """Shuffle each class in turn, and give each fold an equal stretch of it."""
    random, parts = c_random(), []
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes == code).tolist()
        for i in range(len(rows)):
            j = i + next(random) % (len(rows) - i)
            rows[i], rows[j] = rows[j], rows[i]
        ends = [fold * len(rows) // n_folds for fold in range(n_folds + 1)]
        parts.append([np.array(rows[start:end], np.int64) for start, end in pairwise(ends)])
    return [np.concatenate(stretches) for stretches in zip(*parts, strict=True)]


def c_random() -> Iterator[int]:
    """Yield what `rand()` of the GNU C library returns in a program that never seeds it.

    It is the additive generator r[i] = r[i − 31] + r[i − 3], whose first 310 values are dropped.

    >>> next(c_random())
    1804289383
    """
    seeds = [pow(16807, i, 2**31 - 1) for i in range(31)]
    last = deque(seeds + seeds[:3], maxlen=31)

    def advance() -> int:
        last.append((last[-31] + last[-3]) % 2**32)
        return last[-1] >> 1

    return islice(iter(advance, None), 310, None)
