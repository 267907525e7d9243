"""The strongest weights of a linear model, named by column, category or word."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats

from svm_cli.modelling.model import CommandModel
from svm_cli.reading.dataset import measurement_names

_MOST_WEIGHTS, _MOST_PER_CLASS, _MOST_CLASSES = 15, 10, 50


class Evidence(NamedTuple):
    """The features that speak most for one answer, each with its weight."""

    answer: str
    weights: list[tuple[str, float]]


def strongest_weights(model: CommandModel) -> list[Evidence]:
    """Return nothing unless the model is linear in the scaled features."""
    if model.kernel_name != "linear":
        return []
    classes, machine = model.schema.classes, model.machine
    table = np.atleast_2d(
        machine.coef_.toarray() if sparse.issparse(machine.coef_) else machine.coef_
    )
    if len(classes) <= 2:
        answers, table = classes or ("a lower value", "a higher value"), np.vstack([-table, table])
    else:
        answers = classes
        table = _by_class(table, len(classes)) if hasattr(machine, "support_") else table
    names, most = _feature_names(model), _MOST_WEIGHTS if len(answers) == 2 else _MOST_PER_CLASS
    return [
        Evidence(
            answer, [(names[j], float(line[j])) for j in np.argsort(-line)[:most] if line[j] > 0]
        )
        for answer, line in zip(answers[:_MOST_CLASSES], table, strict=False)
    ]


def _by_class(pairs: Floats, n_classes: int) -> Floats:
    """Average each class's one-vs-one machines, in which the earlier class is positive."""
    table = np.zeros((n_classes, pairs.shape[1]))
    earlier, later = np.triu_indices(n_classes, 1)
    np.add.at(table, earlier, pairs)
    np.subtract.at(table, later, pairs)
    return table / (n_classes - 1)


def _feature_names(model: CommandModel) -> list[str]:
    columns = model.schema.columns
    names = measurement_names(model.schema, model.indices)
    names += [f"{c.name} = {value or '(missing)'}" for c in columns for value in c.categories]
    is_alone = sum(column.kind == "text" for column in columns) == 1
    return names + [
        f"“{word}”" if is_alone else f"“{word}” in {c.name}" for c in columns for word in c.words
    ]
