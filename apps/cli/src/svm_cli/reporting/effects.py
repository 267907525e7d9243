"""How far each column moves the model's answers, and which of its values speak for which answer."""

from dataclasses import dataclass

import numpy as np
from svm_kernels.arrays import Floats, Indices, dense_rows
from svm_multiclass import OneVsOne

from svm_cli.explaining import column_effects, feature_sources, pair_shares
from svm_cli.modelling.job import Budget
from svm_cli.modelling.model import CommandModel
from svm_cli.reading.cells import is_number
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.rules import Column
from svm_cli.reporting.columns import ColumnCells, Levels

_MOST_COLUMNS, _MOST_WORDS, _LEAST_IN_LEVEL = 12, 10, 3
_LEAST_ROWS, _MOST_ROWS = 30, 400
_MOST_WORK = 1.5e9  # rows × background rows × entries of the support vectors: a few seconds
_CLEAR = 0.4  # A level's mean effect is named from this share of its column's usual effect.


@dataclass(frozen=True)
class Effect:
    """A column's share of all effects, and for each answer the levels that speak for it."""

    column: str
    share: float
    directions: dict[str, list[str]]


def strongest_effects(
    model: CommandModel, dataset: Dataset, columns: list[ColumnCells], budget: Budget
) -> list[Effect]:
    """Explain a sample of the rows. Raise `ValueError`, with the reason, if that cannot be done."""
    rows = np.random.default_rng(0).permutation(len(dataset.y))[: _affordable_rows(model)]
    batches = []
    for batch in column_effects(model, dataset.features[rows], most_rows=_LEAST_ROWS):
        batches.append(batch.astype(np.float32))
        if not budget.seconds:
            break
    values = np.concatenate(batches)
    values, rows = values - values.mean(axis=0), rows[: len(values)]
    if values.shape[2] == 1:
        threshold = model.predictor.threshold
        values = values * ([1, -1] if threshold and threshold.positive == 0 else [-1, 1])
    sizes = values.max(axis=2).mean(axis=0)
    names, sources = feature_sources(model, dataset.features)
    effects = []
    for at in np.argsort(-sizes, kind="stable")[: min(_MOST_COLUMNS, np.count_nonzero(sizes))]:
        own = [each for each in columns if each.column.name == names[at]] or [_feature(dataset, at)]
        if own[0].column.kind == "text":
            found = _strongest_words(model, own[0].shown, np.flatnonzero(sources == at))
        else:
            levels = {name: is_in[rows] for each in own for name, is_in in each.levels().items()}
            found = _clear_levels(values[:, at] / sizes[at], levels)
        directions = {a: texts for a, texts in zip(_answers(model), found, strict=False) if texts}
        effects.append(Effect(names[at], float(sizes[at] / sizes.sum()), directions))
    return effects


def _answers(model: CommandModel) -> tuple[str, ...]:
    """Name the classes, or the two ways in which a regression can move."""
    classes = tuple(f"class {name}" if is_number(name) else name for name in model.schema.classes)
    return classes or ("a lower value", "a higher value")


def _affordable_rows(model: CommandModel) -> int:
    fitted, landmarks = model.machine.model_, model.predictor.landmarks
    vectors = landmarks.rows if landmarks else getattr(fitted, "vectors", np.empty(0))
    work = 0 if model.background is None else model.background.shape[0] * vectors.size
    width = len(model.schema.columns or model.indices) * len(_answers(model))  # of the result
    return int(np.clip(_MOST_WORK / max(work, 100 * width, 1), _LEAST_ROWS, _MOST_ROWS))


def _feature(dataset: Dataset, at: int) -> ColumnCells:
    """Take a feature of LIBSVM data as a column."""
    dense, sparse = dataset.features.dense, dataset.features.sparse
    cells = dense[:, at] if dense.size else sparse[:, [at]].toarray()[:, 0]
    return ColumnCells(Column("", "number"), cells, {})


def _clear_levels(values: Floats, levels: Levels) -> list[list[str]]:
    """List, for each answer, the levels whose rows are clearly moved towards it."""
    found: list[list[str]] = [[] for _ in values.T]
    for level, is_in in levels.items():
        if is_in.sum() >= _LEAST_IN_LEVEL and (means := values[is_in].mean(axis=0)).max() >= _CLEAR:
            found[means.argmax()].append(level)
    return found


def _strongest_words(model: CommandModel, shown: dict[str, int], own: Indices) -> list[list[str]]:
    """List the words of a linear model that weigh most for each answer."""
    if model.kernel_name != "linear":
        return []
    words, fitted = list(shown), model.machine.model_
    table = dense_rows(fitted.coef, slice(None))[:, own[list(shown.values())]]
    if len(table) == 1:
        table = np.vstack([-table, table])
    elif isinstance(fitted.classes.scheme, OneVsOne):  # Here the later of a pair is positive.
        table = -pair_shares(len(model.schema.classes)).T @ table
    return [[f"“{words[j]}”" for j in np.argsort(-w)[:_MOST_WORDS] if w[j] > 0] for w in table]
