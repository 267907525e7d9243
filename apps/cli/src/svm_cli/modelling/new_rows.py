"""Read a data file the way that a model's training file was read."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from svm_estimators.io import IMPORTED

from svm_cli.messages import counted, log, quoted
from svm_cli.modelling.model import Model
from svm_cli.options import Dialect
from svm_cli.reading import (
    Features,
    Table,
    is_libsvm_data,
    libsvm_features,
    read_libsvm_rows,
    read_table,
    table_features,
)


@dataclass(frozen=True)
class NewRows:
    """`table` holds the file's other columns."""

    features: Features
    table: Table


def read_rows(model: Model, path: Path, dialect: Dialect, as_text: Collection[str] = ()) -> NewRows:
    """Match a table's columns by name, or a LIBSVM file's features by index."""
    if model.schema.columns:
        return _table_rows(model, path, dialect, as_text)
    if not is_libsvm_data(path, if_only_labels=True):
        raise ValueError(f"The model takes data in LIBSVM's format, and {path} is not in it.")
    X, table = read_libsvm_rows(path, dialect)
    if model.predictor.scaling is None:
        X = _fitted_to(model.predictor.estimator, X)
        return NewRows(Features(np.empty((X.shape[0], 0)), X), table)
    _mention_unknown(np.setdiff1d(X.indices[X.data != 0], model.indices))
    as_dense = len(model.predictor.scaling.fill) > 0
    return NewRows(libsvm_features(X, model.indices, as_dense), table)


def _table_rows(model: Model, path: Path, dialect: Dialect, as_text: Collection[str]) -> NewRows:
    if is_libsvm_data(path):
        raise ValueError(f"The model takes a table with named columns, and {path} is LIBSVM data.")
    columns = model.schema.columns
    categorical = [column.name for column in columns if column.kind == "category"]
    table = read_table(path, dialect, [each.name for each in columns], [*categorical, *as_text])
    features = table_features(table, columns, dialect.dates)
    if model.predictor.scaling is None:
        for row, position in np.argwhere(np.isnan(features.dense))[:1]:
            name = columns[position].name
            raise table.error(name, row, "a missing value, which this model cannot fill.")
    elif len(features) > 1:
        measured = [column.name for column in columns if column.kind != "category"]
        for position in np.flatnonzero(np.isnan(features.dense).all(axis=0)):
            log.warning(f"Column {quoted(measured[position])} is empty; its median stands in.")
    return NewRows(features, table)


def _mention_unknown(indices: Any) -> None:
    if len(indices):
        log.warning(f"Ignored {counted(len(indices), 'feature')} that training never saw.")


def _fitted_to(estimator: Any, X: Any) -> Any:
    """Give X the estimator's width. A LIBSVM model takes any, and counts new features in."""
    if type(estimator) not in IMPORTED.values():
        _mention_unknown(np.unique(X.indices[X.indices >= estimator.n_features_in_]))
        X.resize(X.shape[0], estimator.n_features_in_)
    steps = getattr(getattr(estimator, "best_estimator_", estimator), "steps", [])
    is_centred = any(getattr(step, "with_mean", False) for _, step in steps)
    return X.toarray() if is_centred else X
