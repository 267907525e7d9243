"""The strongest weights of a linear model, named by column, category or word."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import dense_rows
from svm_multiclass import OneVsOne

from svm_cli.explaining import pair_shares
from svm_cli.modelling.model import CommandModel
from svm_cli.reading.dataset import measurement_names
from svm_cli.reporting.effects import answer_names

_MOST, _MOST_CLASSES = 10, 50


class Evidence(NamedTuple):
    """The features that speak most for one answer, each with its weight."""

    answer: str
    weights: list[tuple[str, float]]


def strongest_weights(model: CommandModel, is_printable: NDArray[np.bool_]) -> list[Evidence]:
    """Return nothing unless the model is linear. `is_printable` covers categories and words."""
    if model.kernel_name != "linear":
        return []
    fitted, answers, names = model.machine.model_, answer_names(model), _feature_names(model)
    table = dense_rows(fitted.coef, slice(None))
    table = table * np.concatenate([np.ones(len(names) - len(is_printable)), is_printable])
    if len(answers) == 2:
        table = np.vstack([-table, table])
    elif isinstance(fitted.classes.scheme, OneVsOne):
        table = -pair_shares(len(answers)).T @ table  # Here the later of a pair is positive.
    return [
        Evidence(answer, [(names[j], line[j]) for j in np.argsort(-line)[:_MOST] if line[j] > 0])
        for answer, line in zip(answers[:_MOST_CLASSES], table, strict=False)
    ]


def _feature_names(model: CommandModel) -> list[str]:
    columns = model.schema.columns
    names = measurement_names(model.schema, model.indices)
    names += [f"{c.name} = {value or '(missing)'}" for c in columns for value in c.categories]
    is_alone = sum(column.kind == "text" for column in columns) == 1
    return names + [
        f"“{word}”" if is_alone else f"“{word}” in {c.name}" for c in columns for word in c.words
    ]
