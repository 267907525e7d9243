"""Find the columns of new rows that are unlike anything the model was trained on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from svm_kernels.arrays import Floats

from svm_cli.messages import counted, listed, log, quoted
from svm_cli.modelling.model import CommandModel
from svm_cli.reading.cells import category_key
from svm_cli.reading.dataset import measurement_names
from svm_cli.reading.features import Features
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Cells

_SIZEABLE = 20  # Fewer odd cells than this may just be odd cases.
_NEARLY_ALL, _FAR_IN_SPANS, _FAR_IN_RATIO = 0.9, 1.5, 5
_FEW_CATEGORIES = 10


def check_familiar(
    model: CommandModel, features: Features, path: Path, texts: Sequence[Cells], extrapolate: bool
) -> None:
    """Stop at such a column, unless the model may `extrapolate` or is there to find the unusual.

    `texts` holds the cells of each column of categories.
    """
    problems = []
    names = measurement_names(model.schema, model.indices)
    for name, values, (low, high) in zip(names, features.dense.T, model.spans, strict=False):
        values = values[~np.isnan(values) & (values != 0)]  # Zero is the same in every unit.
        if len(values) and _lie_far_outside(values, low, high):
            problem = (
                f"Column {quoted(name)} lies around {np.median(values):.6g}, far from the "
                f"{low:.6g} to {high:.6g} of training."
            )
            problems.append((problem, len(values) >= _SIZEABLE))
    categorical = [column for column in model.schema.columns if column.kind == "category"]
    for column, cells in zip(categorical, texts, strict=True):
        problems += _new_categories(column, cells)
    measured = [column for column in model.schema.columns if column.is_measured]
    are_empty = [bool(np.isnan(values).all()) for values in features.dense.T[: len(measured)]]
    are_empty += [not any(map(category_key, cells.texts[1])) for cells in texts]
    for column, is_empty in zip([*measured, *categorical], are_empty, strict=True):
        if is_empty and column.filled_share * len(features) >= _SIZEABLE:
            was = f"training had it in {column.filled_share:.0%} of the rows"
            problems.append((f"Column {quoted(column.name)} is empty, and {was}.", True))
    for problem, is_grave in problems:
        if is_grave and not (extrapolate or model.schema.one_class):
            raise ValueError(
                f"{path}: {problem} The model cannot judge that. Write the column as in "
                "training, or pass --extrapolate."
            )
        log.warning(problem)


def _lie_far_outside(values: Floats, low: float, high: float) -> bool:
    if np.mean((values < low) | (values > high)) < _NEARLY_ALL or low == high:
        return False
    middle = float(np.median(values))
    is_far_smaller = abs(middle) * _FAR_IN_RATIO < max(low, -high)
    return is_far_smaller or max(low - middle, middle - high) > _FAR_IN_SPANS * (high - low)


def _new_categories(column: Column, cells: Cells) -> list[tuple[str, bool]]:
    codes, texts = cells.texts
    is_new = np.array(column.positions(texts, cells.notation.decimal)) < 0
    if is_new[codes].mean() <= 2 * column.rare_share:  # Training had as many of their own kind.
        return []
    seen = "saw once or never" if column.rare_share else "never saw"
    problem = (
        f"Column {quoted(column.name)} has categories that training {seen} "
        f"({listed([texts[code] for code in np.flatnonzero(is_new)], 3)}) in "
        f"{counted(int(is_new[codes].sum()), 'row')}, which count as none of the known ones."
    )
    is_filled = np.array([bool(category_key(text)) for text in texts])
    counts, is_new = np.bincount(codes)[is_filled], is_new[is_filled]
    if counts.sum() < _SIZEABLE or not column.is_settled:
        return [(problem, False)]
    share = counts[is_new].sum() / counts.sum() - column.rare_share
    is_recoded = len(column.categories) <= _FEW_CATEGORIES and is_new.mean() > 0.5 and share > 0.25
    return [(problem, share > 0.5 or is_recoded)]
