"""Which of the file's columns moved a model's answers, by exact Shapley values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import exprel
from svm_estimators import shapley_values
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_models import KernelModel
from svm_models.explanation import shapley_values as model_shapley_values
from svm_multiclass import OneVsOne

from svm_cli.messages import log, progress
from svm_cli.modelling.model import CommandModel
from svm_cli.reading.dataset import measurement_names
from svm_cli.reading.features import Features

_MOST_VALUES = 2**22  # in a batch
_MOST_STAND_INS, _N_MADE_UP, _MOST_SAMPLED = 50, 16, 4000


def strongest_reasons(
    model: CommandModel, features: Features, n_reasons: int
) -> dict[str, NDArray[Any]]:
    """Return `reason_1`, the column that moved each row most, its `effect_1`, and so on.

    With three classes or more, an effect is that on the class that is predicted. A regression's
    is in the label's units, even if the machine predicts its logarithm.
    """
    answers, names = model.predictor.predict(features), feature_sources(model, features)[0]
    columns, effects, first = [], [], 0
    with progress("Explaining", len(features), "rows") as advance:
        for values in column_effects(model, features):
            own = answers[first : first + len(values)]
            table = values[np.arange(len(own)), :, own] if values.shape[2] > 1 else values[:, :, 0]
            if model.predictor.targets.is_log:  # Their sum is then the change of the prediction.
                table = table * (own * exprel(-table.sum(axis=1)))[:, None]
            columns.append(np.argsort(-np.abs(table), axis=1, kind="stable")[:, :n_reasons].copy())
            effects.append(np.take_along_axis(table, columns[-1], axis=1))
            first += len(values)
            advance(len(values))
    found = {"reason": np.array(names, object)[np.vstack(columns)], "effect": np.vstack(effects)}
    places = range(min(n_reasons, len(names)))
    return {f"{kind}_{at + 1}": found[kind][:, at] for at in places for kind in found}


def column_effects(
    model: CommandModel, features: Features, most_rows: int = 500
) -> Iterator[Floats]:
    """Yield Shapley values of shape (rows, columns, scores), for one batch of rows after another.

    They have the signs of `svm predict --scores`. A class's value is the mean of its machines'.
    """
    if model.schema.precomputed or len(model.schema.classes) == 1:
        raise ValueError("The model has a precomputed kernel or one label, so it has no reasons.")
    names, players = feature_sources(model, features)
    background = _stand_ins(model, features) if model.background is None else model.background
    classes, threshold = model.machine.model_.classes, model.predictor.threshold
    n_machines = len(model.machine.model_.intercepts)
    step = int(np.clip(_MOST_VALUES // (len(names) * n_machines), 1, most_rows))
    for first in range(0, len(features), step):
        X = _scaled_rows(model, features[first : first + step])
        values = np.atleast_3d(_machine_values(model, X, background, players))
        if n_machines > 1 and isinstance(classes.scheme, OneVsOne):
            values = values @ pair_shares(classes.scheme.n_classes)
        yield -values if threshold and threshold.positive == 0 else values


def feature_sources(model: CommandModel, features: Features) -> tuple[list[str], Indices]:
    """Name the file's columns, and give each feature the position of the one that it comes from."""
    if not (columns := model.schema.columns):
        indices = model.indices if model.history else np.arange(features.sparse.shape[1])
        return measurement_names(model.schema, indices), np.arange(len(indices))
    names = [column.name for column in columns if column.is_measured]  # A date's parts share one.
    names += [column.name for column in columns for _ in column.categories]
    names += [column.name for column in columns for _ in column.words]
    positions, distinct = pd.factorize(np.array(names, object))
    return distinct.tolist(), positions


def _scaled_rows(model: CommandModel, features: Features) -> Matrix:
    """Return the rows as the kernel takes them."""
    scaling = model.predictor.scaling
    return scaling.apply(features) if scaling else next(model.predictor.matrices(features))


def made_up_rows(model: CommandModel, features: Features) -> Matrix:
    """Return the scaled rows that a row is compared with. They are saved, so none is anybody's.

    Each column, on its own, is spread as in these, and texts are empty. A linear model needs only
    the mean, so that is all that it gets.
    """
    random = np.random.default_rng(0)
    sample = features[random.permutation(len(features))[:_MOST_SAMPLED]]
    X = sparse.csr_array(_scaled_rows(model, sample))
    n_rows, width = X.shape
    is_kept = np.arange(width) < width - sum(len(column.words) for column in model.schema.columns)
    if model.kernel_name == "linear":
        return sparse.csr_array([X.mean(axis=0) * is_kept])
    # A feature that is nearly always 0 is so at every rank that is drawn.
    kept = np.flatnonzero(is_kept & (2 * _N_MADE_UP * (X != 0).sum(axis=0) >= n_rows))
    cells = X[:, kept].toarray()
    sources = feature_sources(model, features)[1][kept]
    ranks = (n_rows * (np.arange(_N_MADE_UP) + 0.5) / _N_MADE_UP).astype(int)
    rows = sparse.lil_array((_N_MADE_UP, width))
    for source in np.unique(sources):
        block = cells[:, sources == source]
        drawn = random.permutation(np.lexsort(block.T[::-1])[ranks])
        rows[:, kept[sources == source]] = block[drawn]
    return rows.tocsr()


def _stand_ins(model: CommandModel, features: Features) -> Matrix:
    problem = "The model holds no summary of its training rows"
    if len(features) < 2:
        raise ValueError(f"{problem}, so reasons need several rows to compare with each other.")
    log.warning(f"{problem}, so the reasons compare each row with the others.")
    rows = np.random.default_rng(0).permutation(len(features))[:_MOST_STAND_INS]
    return _scaled_rows(model, features[rows])


def _machine_values(model: CommandModel, X: Matrix, background: Matrix, players: Indices) -> Floats:
    if (landmarks := model.predictor.landmarks) is None:
        return shapley_values(model.predictor.estimator, X, background, groups=players)
    # A linear machine on Nyström features is a kernel machine whose vectors are the landmarks.
    linear, n_vectors = model.machine.model_, len(landmarks.whitening)
    machines = KernelModel(
        kernel=landmarks.kernel,
        support=np.arange(n_vectors),
        n_support=np.array([n_vectors]),
        weights=linear.coef @ landmarks.whitening.T,
        vectors=landmarks.rows,
        n_rows=n_vectors,
        intercepts=linear.intercepts,
    )
    return model_shapley_values(machines, X, background, players)


def pair_shares(n_classes: int) -> Floats:
    """Return the matrix that averages each class's pairs. The earlier of a pair is positive."""
    earlier, later = np.triu_indices(n_classes, 1)
    return np.asarray(np.eye(n_classes)[earlier] - np.eye(n_classes)[later]) / (n_classes - 1)
