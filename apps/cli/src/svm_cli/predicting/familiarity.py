"""Compare new rows with the training rows: they may be the same, or too unlike them to judge."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np
from pandas.util import hash_array
from svm_kernels.arrays import Floats

from svm_cli.messages import counted, listed, log, quoted
from svm_cli.modelling.model import CommandModel
from svm_cli.reading.cells import category_key
from svm_cli.reading.dataset import measurement_names
from svm_cli.reading.features import Features
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Cells

Problem = tuple[str, bool]  # What is odd about a column, and whether that is grave.
_SIZEABLE = 20  # Fewer odd cells than this may just be odd cases.
_NEARLY_ALL, _FAR_IN_SPANS, _FAR_IN_RATIO = 0.9, 1.5, 5
_FEW_CATEGORIES = 10


def rows_digest(features: Features, y: np.ndarray) -> str:
    """Return the same text for the same rows and labels, in whatever order. It reveals none."""
    hashes = hash_array(y.astype(float))
    for values in features.dense.T:
        hashes = hash_array(hashes) + hash_array(values)
    for block in (features.sparse, *features.word_counts):
        entries = hash_array(hash_array(block.data) + block.indices.astype(np.uint64))
        totals = np.concatenate([np.zeros(1, np.uint64), entries.cumsum()])
        hashes = hash_array(hashes) + np.diff(totals[block.indptr])
    return sha256(np.sort(hashes).tobytes()).hexdigest()


def check_familiar(
    model: CommandModel, features: Features, path: Path, texts: Sequence[Cells], extrapolate: bool
) -> None:
    """Stop at an odd column, unless the model may `extrapolate` or is there to find the unusual.

    `texts` holds the cells of each column of categories.
    """
    for problem, is_grave in _problems(model, features, texts):
        if is_grave and not (extrapolate or model.schema.one_class):
            raise ValueError(
                f"{path}: {problem} The model cannot judge that. Write the column as in "
                "training, or pass --extrapolate."
            )
        log.warning(problem)


def _problems(model: CommandModel, features: Features, texts: Sequence[Cells]) -> Iterator[Problem]:
    names, columns = measurement_names(model.schema, model.indices), model.schema.columns
    for name, values, (low, high) in zip(names, features.dense.T, model.spans, strict=False):
        values = values[~np.isnan(values) & (values != 0)]  # Zero is the same in every unit.
        if len(values) and _lie_far_outside(values, low, high):
            where = f"around {np.median(values):.6g}, far from the {low:.6g} to {high:.6g}"
            yield f"Column {quoted(name)} lies {where} of training.", len(values) >= _SIZEABLE
    measured = (column for column in columns if column.is_measured)
    empty = [c for c, own in zip(measured, features.dense.T, strict=False) if np.isnan(own).all()]
    for column, cells in zip((c for c in columns if c.kind == "category"), texts, strict=True):
        yield from _new_categories(column, cells)
        empty += [] if any(map(category_key, cells.texts[1])) else [column]
    for column in empty:
        if column.filled_share * len(features) >= _SIZEABLE:
            was = f"training had it in {column.filled_share:.0%} of the rows"
            yield f"Column {quoted(column.name)} is empty, and {was}.", True
        if column.is_measured and len(features) > 1:
            yield f"Column {quoted(column.name)} is empty; its median stands in.", False


def _lie_far_outside(values: Floats, low: float, high: float) -> bool:
    if np.mean((values < low) | (values > high)) < _NEARLY_ALL or low == high:
        return False
    middle = float(np.median(values))
    is_far_smaller = abs(middle) * _FAR_IN_RATIO < max(low, -high)
    return is_far_smaller or max(low - middle, middle - high) > _FAR_IN_SPANS * (high - low)


def _new_categories(column: Column, cells: Cells) -> Iterator[Problem]:
    codes, texts = cells.texts
    is_new = np.array(column.positions(texts, cells.notation.decimal)) < 0
    if is_new[codes].mean() <= 2 * column.rare_share:  # Training had as many of their own kind.
        return
    seen = "saw once or never" if column.rare_share else "never saw"
    problem = (
        f"Column {quoted(column.name)} has categories that training {seen} "
        f"({listed([texts[code] for code in np.flatnonzero(is_new)], 3)}) in "
        f"{counted(int(is_new[codes].sum()), 'row')}, which count as none of the known ones."
    )
    is_filled = np.array([bool(category_key(text)) for text in texts])
    counts, is_new = np.bincount(codes)[is_filled], is_new[is_filled]
    share = counts[is_new].sum() / max(1, counts.sum()) - column.rare_share
    are_mostly_new = len(column.categories) <= _FEW_CATEGORIES and 2 * is_new.sum() > len(is_new)
    is_recoded = share > (0.25 if are_mostly_new else 0.5)
    yield problem, is_recoded and counts.sum() >= _SIZEABLE and column.is_settled
