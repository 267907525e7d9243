"""A model file as an object for Python, which answers as `svm predict` does."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import Floats

from svm_cli.explaining import strongest_reasons
from svm_cli.messages import warning_in_python
from svm_cli.modelling.model import CommandModel
from svm_cli.options import Notation
from svm_cli.predicting.familiarity import check_familiar
from svm_cli.predicting.libsvm_rows import matrix_rows_for
from svm_cli.predicting.new_rows import table_rows_for
from svm_cli.reading.features import Features
from svm_cli.reading.files.formats import frame_table
from svm_cli.reading.files.libsvm import kernel_features
from svm_cli.reading.files.records import Expected


class SavedModel:
    """What `svm_cli.load_model` returns.

    Its methods take a data frame, whose columns are matched by name and read by the command's
    rules. A model of LIBSVM data takes an array or a sparse matrix, whose column 0 is the first
    feature.

    Attributes
    ----------
    classes_ : the classes, in the order of `predict_proba`; empty for regression. They are
        numbers or booleans if Python spells them as the training file did, and otherwise text.
    """

    def __init__(self, model: CommandModel, extrapolate: bool) -> None:
        self._model, self._extrapolate = model, extrapolate
        self.classes_ = _as_values(model.schema.classes)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class or target, by the model's threshold if it has one."""
        answers = self._model.predictor.predict(self._features(X))
        return self.classes_[answers] if len(self.classes_) else answers

    def predict_proba(self, X: Any) -> Floats:
        """Return the columns of `svm predict --probabilities`."""
        if (table := self._model.probabilities(self._features(X))) is None:
            raise ValueError("The model gives no probabilities: it is no calibrated classifier.")
        return table

    def decision_function(self, X: Any) -> Floats:
        """Return the column, or the columns, of `svm predict --scores`."""
        return self._model.predictor.scores(self._features(X))

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Return the columns `low` and `high` of `svm predict --interval level`."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level}.")
        return np.column_stack(self._model.interval(self.predict(X), level))

    def reasons(self, X: Any, k: int = 3) -> pd.DataFrame:
        """Return the columns of `svm predict --reasons k`: `reason_1`, `effect_1` and so on."""
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}.")
        features = self._features(X)
        with warning_in_python():
            columns = strongest_reasons(self._model, features, k)
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def _features(self, X: Any) -> Features:
        model, columns = self._model, self._model.schema.columns
        with warning_in_python():
            if not columns:
                features = self._matrix_features(X)
                check_familiar(model, features, Path("The matrix"), [], self._extrapolate)
                return features
            X = X.to_pandas() if hasattr(X, "to_pandas") else X  # such as a frame of polars
            if not isinstance(X, pd.DataFrame):
                raise TypeError(f"The model takes a data frame, not {type(X).__name__}.")
            if not any(column.name in X.columns for column in columns) and X.columns.equals(
                pd.RangeIndex(X.shape[1])
            ):
                X = X.rename(columns=lambda position: position + 1)  # It was read without a header.
            expected = Expected(as_text=[each.name for each in columns if not each.is_measured])
            table = frame_table(Path("The data frame"), X, expected)
            return table_rows_for(model, table, Notation(), self._extrapolate)

    def _matrix_features(self, X: Any) -> Features:
        rows = sparse.csr_array(
            X if sparse.issparse(X) else np.asarray(X, float), dtype=float, copy=True
        )
        if rows.ndim != 2 or not (rows.shape[0] and np.isfinite(rows.data).all()):
            raise ValueError(
                "The model takes a matrix of finite numbers, with a row for each case."
            )
        model = self._model
        width = model.indices[-1] + 1 if len(model.indices) else model.machine.n_features_in_
        if not model.schema.precomputed:
            if rows.shape[1] < width and not sparse.issparse(X):  # Sparse rows may end early.
                raise ValueError(f"The model takes {width:,} columns, and X has {rows.shape[1]:,}.")
            return matrix_rows_for(model, rows)
        if rows.shape[1] < width:
            raise ValueError(f"The model takes each row's kernel with {width:,} training rows.")
        numbers = sparse.csr_array((rows.shape[0], 1))
        return kernel_features(sparse.hstack([numbers, rows], format="csr"))


def _as_values(classes: tuple[str, ...]) -> NDArray[Any]:
    """Undo `str`, where that loses nothing.

    >>> [_as_values(classes).tolist() for classes in (("-1", "1"), ("0.5", "1.0"), ("007", "8"))]
    [[-1, 1], [0.5, 1.0], ['007', '8']]
    """
    for convert in (int, float, lambda name: name == "True"):
        with suppress(ValueError):
            values = [convert(name) for name in classes]
            if tuple(map(str, values)) == classes:
                return np.array(values)
    return np.array(classes, object)
