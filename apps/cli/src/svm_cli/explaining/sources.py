"""The column of the file that each of a model's features comes from."""

import numpy as np
import pandas as pd
from svm_kernels.arrays import Indices, Matrix

from svm_cli.modelling.model import CommandModel
from svm_cli.reading.dataset import measurement_names
from svm_cli.reading.features import Features


def feature_sources(model: CommandModel, width: int) -> tuple[list[str], Indices]:
    """Name the columns, and give each of the `width` features its column's position among them."""
    columns = model.schema.columns
    if not columns:
        indices = model.indices if len(model.indices) else np.arange(width)
        return measurement_names(model.schema, indices), np.arange(width)
    names = [column.name for column in columns if column.is_measured]  # A date's parts share one.
    names += [column.name for column in columns for _ in column.categories]
    names += [column.name for column in columns for _ in column.words]
    positions, distinct = pd.factorize(np.array(names, object))
    return distinct.tolist(), positions


def scaled_rows(model: CommandModel, features: Features) -> Matrix:
    """Return the rows as the kernel takes them."""
    if model.predictor.scaling is None:
        return next(model.predictor.matrices(features))
    return model.predictor.scaling.apply(features)
