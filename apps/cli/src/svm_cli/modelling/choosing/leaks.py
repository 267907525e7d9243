"""Find the columns that give the label away, and the words that give a person away."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import bdtr
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import log, quoted
from svm_cli.reading.dataset import Dataset

# A reason may be recorded for only some of those who leave. Gaps in only a part of a class,
# though, are like any other category.
_LEAST_FILLED, _LEAST_EMPTY = 0.3, 0.8
_MOST_EXCEPTIONS, _CHANCE = 0.1, 1e-6
_LEAST_PAIRS, _MOST_ROWS, _MOST_DOUBT_LEFT = 30, 10_000, 0.02


def without_telling_gaps(dataset: Dataset, chosen: set[str]) -> Dataset:
    """Leave out each column that is filled, or empty, almost only in the rows of one class."""
    y, reasons = dataset.y, {}
    if not dataset.schema.classes:  # An amount is often 0 unless something has happened.
        amounts, counts = np.unique(y, return_counts=True)
        y = (y == amounts[counts.argmax()]).astype(np.int64)
    for column, values in dataset.by_column():
        if column.name in chosen or not (is_empty := np.isnan(values)).any():
            continue
        if _tells(is_empty, y, _LEAST_EMPTY) or _tells(~is_empty, y, _LEAST_FILLED):
            flag = "--numeric" if column.is_measured else "--categorical"
            log.warning(
                f"Left out column {quoted(column.name)}: whether it is empty gives the label away. "
                f"If that will be known when you predict, pass {flag} {quoted(column.name)}."
            )
            reasons[column.name] = "its gaps give the label away"
    return dataset.without(reasons)


def _tells(is_marked: NDArray[np.bool_], y: NDArray[Any], least_share: float) -> bool:
    """Whether a mark is on much of one class, and by more than chance on few other rows.

    The more of the class has it, the more exceptions pass as slips in the records.
    """
    sizes, marked = np.bincount(y), np.bincount(y, is_marked).astype(np.int64)
    n_others, exceptions = len(y) - sizes, marked.sum() - marked
    shares = marked / sizes.clip(1)
    is_telling = (shares >= least_share) & (exceptions <= _MOST_EXCEPTIONS * shares**2 * n_others)
    is_telling &= marked >= 1.5 * exceptions
    return bool((is_telling & (bdtr(exceptions, n_others, is_marked.mean()) < _CHANCE)).any())


def without_private_words(dataset: Dataset, ids: list[Indices]) -> Dataset:
    """Drop the words that only one group or id has, however many rows it has them in."""
    owners = ids if dataset.groups is None else [*ids, dataset.groups]
    columns, blocks, reasons = list(dataset.schema.columns), [], {}
    texts = [at for at, column in enumerate(columns) if column.words]
    for at, counts in zip(texts, dataset.features.word_counts, strict=True):
        column, is_kept = columns[at], np.ones(counts.shape[1], bool)
        for groups in owners:
            members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
            is_kept &= (members @ counts > 0).sum(axis=0) > 1
        if is_kept.any():
            columns[at] = replace(column, words=tuple(compress(column.words, is_kept)))
        else:
            reasons[column.name] = "no word is in two groups"
        blocks.append(counts[:, is_kept])
    schema = replace(dataset.schema, columns=tuple(columns))
    features = replace(dataset.features, word_counts=tuple(blocks))
    return replace(dataset, schema=schema, features=features).without(reasons)


def deciding_columns(dataset: Dataset) -> list[str]:
    """Name the columns whose values alone decide the label, unless there are no others."""
    rows = np.random.default_rng(0).permutation(len(dataset.y))[:_MOST_ROWS]
    names = [
        column.name
        for column, values in dataset.by_column()
        if column.kind != "text"
        and _decides(values[rows], dataset.y[rows], column.is_measured, not dataset.schema.classes)
    ]
    if {column.name for column in dataset.schema.columns} <= set(names):
        return []
    for name in names:
        log.warning(
            f"Column {quoted(name)} gives the label away. If it will not be known when you "
            f"predict, go by the scores without it, and train again with --ignore {quoted(name)}."
        )
    return names


def _decides(values: Floats, y: NDArray[Any], is_ordered: bool, is_regression: bool) -> bool:
    """Whether rows with the same value, or the next number, have nearly always the same label."""

    def doubt(some: NDArray[Any], others: NDArray[Any]) -> float:
        return float(np.mean((some - others) ** 2 if is_regression else some != others))

    order = np.argsort(values, kind="stable")
    steps = np.diff(np.nan_to_num(values[order], nan=-np.inf).clip(-1e300))
    is_pair = (steps == 0) | (is_ordered and np.mean(steps == 0) < 0.9)
    if is_pair.sum() < max(_LEAST_PAIRS, len(y) / 2):
        return False
    left = doubt(y[order][1:][is_pair], y[order][:-1][is_pair])
    return left < _MOST_DOUBT_LEFT * doubt(y[1:], y[:-1])
