"""Line up the indices of LIBSVM data with a model's features. The index base is the model's."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from svm_datasets.files import LibsvmRows
from svm_estimators.io import is_imported, steps_of

from svm_cli.messages import counted, log
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.scaling import Scaling
from svm_cli.options import Dialect
from svm_cli.reading.features import Features
from svm_cli.reading.files import libsvm


def libsvm_rows_for(
    model: CommandModel, path: Path, rows: LibsvmRows, dialect: Dialect
) -> Features:
    """Return a file's rows as the model takes them. A flag overrules the model's index base."""
    if np.isnan(rows.labels).all() and (np.diff(rows.lines) > 1).any():
        log.warning(f"{path} has lines with nothing on them. They get no prediction.")
    if model.schema.precomputed:
        return _kernel_rows(model, path, rows, dialect)
    if not libsvm.why_no_kernel(rows):
        raise ValueError(f"{path} is a precomputed kernel, and the model takes features.")
    estimator = model.predictor.estimator
    if is_imported(estimator) and not model.schema.zero_based:
        return matrix_rows_for(model, _for_model_without_index_0(estimator, path, rows, dialect))
    zero_based = model.schema.zero_based if dialect.zero_based is None else dialect.zero_based
    return matrix_rows_for(model, libsvm.from_first_index(path, rows, zero_based, dialect))


def matrix_rows_for(model: CommandModel, X: Any) -> Features:
    """Fit a CSR array of any width, whose column 0 is the first feature, to the model."""
    estimator, scaling = model.predictor.estimator, model.predictor.scaling
    X = X if model.ranges is None else model.ranges.apply(X)
    if isinstance(scaling, Scaling):
        counter = [0] if model.schema.left_out else []
        _mention_unknown(np.setdiff1d(X.indices[X.data != 0], np.append(counter, model.indices)))
        return libsvm.libsvm_features(X, model.indices, as_dense=len(scaling.fill) > 0)
    if is_imported(estimator):  # It takes any width, and counts new features in.
        X.resize(X.shape[0], max(1, X.shape[1]))
    else:
        _mention_unknown(np.unique(X.indices[X.indices >= estimator.n_features_in_]))
        X.resize(X.shape[0], estimator.n_features_in_)
    is_centred = any(getattr(step, "with_mean", False) for step in steps_of(estimator))
    return Features(np.empty((X.shape[0], 0)), X.toarray() if is_centred else X)


def _mention_unknown(indices: Any) -> None:
    if len(indices):
        log.warning(f"Ignored {counted(len(indices), 'feature')} that training never saw.")


def _for_model_without_index_0(
    estimator: Any, path: Path, rows: LibsvmRows, dialect: Dialect
) -> Any:
    """Such a model is one-based, or else none of its vectors happened to use feature 0."""
    X, line = rows.from_index(1), rows.line_with_index_0
    if dialect.zero_based or (line and dialect.zero_based is None):
        if X.shape[1] == estimator.n_features_in_:
            log.warning(
                "The model has no index 0, but ends at the same index as the data, so indices are "
                "matched as written, as svm-predict matches them."
            )
        elif dialect.zero_based:
            log.warning(
                "The model has no index 0, so index 0 of the data is taken as its index 1. If it "
                "was trained on files numbered like this one, pass --one-based."
            )
            return rows.from_index(0)
        else:
            raise ValueError(
                f"{path}, line {line} has an index 0, and the model has none. Pass --zero-based if "
                "that is the model's index 1, or --one-based to match the indices as written."
            )
    if line:  # It is one more feature that the model never saw.
        X.resize(X.shape[0], max(X.shape[1], estimator.n_features_in_))
        return sparse.hstack([X, rows.by_index[:, :1]], format="csr")
    return X


def _kernel_rows(model: CommandModel, path: Path, rows: LibsvmRows, dialect: Dialect) -> Features:
    """Index j holds the kernel with training row j. Index 0 only numbers the row."""
    X, width = rows.by_index, int(model.indices[-1]) + 2
    has_fractions = (libsvm.row_numbers(rows) % 1).any()
    if dialect.zero_based and (has_fractions or X.shape[1] == width - 1):
        # This is a bare kernel matrix, as scikit-learn writes it.
        X = sparse.hstack([sparse.csr_array((X.shape[0], 1)), X], format="csr")
    elif has_fractions:
        advice = " Pass --zero-based if it is a kernel value." if dialect.zero_based is None else ""
        raise ValueError(
            f"{path}: in a precomputed kernel index 0 is the row's number, but here it has "
            f"fractions.{advice}"
        )
    support = getattr(model.predictor.estimator, "support_", slice(None))
    needed = int(model.indices[support].max(initial=0)) + 1
    if X.shape[1] <= needed:
        raise ValueError(
            f"The model has a precomputed kernel, and needs each row's value with training rows 1 "
            f"to {needed:,}. The indices of {path} end at {X.shape[1] - 1:,}."
        )
    X.resize(X.shape[0], width)
    return libsvm.kernel_features(X)
