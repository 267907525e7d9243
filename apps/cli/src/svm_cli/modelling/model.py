"""A model as the command sees it, and its file: the library's format, with the preprocessing."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from svm_datasets.files import MAX_FEATURE_INDEX
from svm_estimators import SVC, SVR, LinearSVC, LinearSVR, from_libsvm
from svm_estimators.io import (
    Record,
    blaming,
    integer,
    is_archive,
    read_model_file,
    write_model_file,
)
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices

from svm_cli.modelling.nystroem import NystroemMap
from svm_cli.modelling.predictor import Predictor
from svm_cli.modelling.scaling import KernelColumns, Scaling
from svm_cli.modelling.scores import TITLES
from svm_cli.options import MAX_DEGREE, PRECOMPUTED
from svm_cli.reading import Column, Features, Schema

VERSION = 2
Stored = TypeVar("Stored")


@dataclass(frozen=True)
class History:
    """How a model was made, and how it did on `n_tested` rows that its search never saw."""

    data: str
    n_rows: int
    n_tested: int
    n_searched: int
    metric: str
    scores: dict[str, float]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """`indices` are the LIBSVM features in use, from 0. A model from elsewhere has no `history`."""

    schema: Schema
    predictor: Predictor
    indices: Indices
    history: History | None = None

    def predict(self, features: Features) -> NDArray[Any]:
        """Return positions in `schema.classes`, or targets."""
        answers = self.predictor.predict(features)
        if not self.schema.classes:
            return answers
        return np.searchsorted(_labels(self.predictor.estimator), answers)

    def probabilities(self, features: Features) -> Floats | None:
        """Return a column for each class, or None if the model has no probabilities."""
        has_them = self.schema.classes and hasattr(self.predictor.estimator, "predict_proba")
        return self.predictor.probabilities(features) if has_them else None


def save_model_file(model: Model, path: Path) -> None:
    """Write a model that the command trained, atomically."""
    scaling, landmarks = model.predictor.scaling, model.predictor.landmarks
    extras: dict[str, Any] = {
        "version": _version_for(model),
        "schema": msgspec.json.decode(msgspec.json.encode(model.schema)),
        "history": msgspec.json.decode(msgspec.json.encode(model.history)),
        "indices": model.indices,
    }
    if isinstance(scaling, Scaling):
        extras["scaling"] = vars(scaling)
    if landmarks is not None:
        extras["landmarks"] = vars(landmarks) | {"kernel": asdict(landmarks.kernel)}
    write_model_file(path, model.predictor.estimator, {"command": extras})


def _version_for(model: Model) -> int:
    """Return 1 wherever the first release would read the file rightly."""
    return VERSION if model.schema.zero_based or model.schema.precomputed else 1


def load_model_file(path: Path) -> Model:
    """Read a file of the command, of the library's `save_model`, of LIBSVM or of LIBLINEAR."""
    if not is_archive(path):
        with path.open("rb") as file:
            if not re.search(b"svm_type|solver_type", file.read(1000)):
                raise ValueError(f"{path} is not a model file. The model comes before the data.")
        return _from_elsewhere(from_libsvm(path))
    stored = read_model_file(path)
    if "command" not in stored.extras:
        return _from_elsewhere(stored.model)
    with blaming(path):
        return _restored(stored.model, stored.extras.record("command"))


def _labels(estimator: Any) -> NDArray[Any]:
    return np.asarray(estimator.classes_ if is_classifier(estimator) else [-1, 1])


def _from_elsewhere(estimator: Any) -> Model:
    labels = [] if is_regressor(estimator) else _labels(estimator).tolist()
    classes = tuple(str(x).removesuffix(".0") if isinstance(x, float) else str(x) for x in labels)
    columns = tuple(Column(name, "number") for name in getattr(estimator, "feature_names_in_", ()))
    if getattr(estimator, "kernel", None) == PRECOMPUTED and not columns:
        indices = np.arange(estimator.n_features_in_)
        predictor = Predictor(KernelColumns(indices + 1), None, estimator)
        return Model(Schema(None, classes, precomputed=True), predictor, indices)
    zero_based = bool(getattr(estimator, "zero_based_", False))
    schema = Schema(None, classes, columns=columns, zero_based=zero_based)
    return Model(schema, Predictor(None, None, estimator), np.empty(0, np.int64))


def _converted(record: Record, name: str, kind: type[Stored]) -> Stored:
    try:
        return msgspec.convert(record.record(name).fields, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{record.place}.{name} is malformed: {error}") from None


def _restored(estimator: Any, stored: Record) -> Model:
    version = stored.value("version", integer(1, 2**31))
    stored.require(version <= VERSION, "version", f"is {version}, which is newer. Upgrade svm-cli")
    schema, history = _converted(stored, "schema", Schema), _converted(stored, "history", History)
    stored.require(history.n_tested > 0, "history", "has no test rows")
    is_share = 0 <= history.scores.get("accuracy", 0) <= 1
    stored.require(is_share and history.scores.keys() <= TITLES.keys(), "history", "has odd scores")
    kinds = (SVC, LinearSVC) if schema.classes else (SVR, LinearSVR)
    kernel = getattr(estimator, "kernel", "linear")
    fits = type(estimator) in kinds and (kernel == PRECOMPUTED) == schema.precomputed
    stored.require(fits, "schema", "belongs to another kind of estimator")
    if schema.classes:
        fits = estimator.classes_.tolist() == list(range(len(schema.classes)))
        stored.require(fits, "schema", "has other classes than the estimator")
        stored.require(hasattr(estimator, "platt_"), "schema", "needs a calibrated estimator")

    indices = stored.integers("indices", (None,), below=MAX_FEATURE_INDEX + 1)
    stored.require((np.diff(indices) > 0).all(), "indices", "should ascend")
    is_table = schema.label is not None
    fits = is_table == bool(schema.columns) != bool(len(indices))
    stored.require(fits, "schema", "should have a label and columns, or else LIBSVM indices")
    scaling: Scaling | KernelColumns
    if schema.precomputed:
        scaling, width = KernelColumns(indices + 1), len(indices)
    else:
        scaling = _scaling(stored.record("scaling"), schema, len(indices))
        width = len(scaling.factor)
    landmarks = None
    if "landmarks" in stored:
        landmarks = _landmarks(stored.record("landmarks"), width)
        width = len(landmarks.whitening)
    stored.require(width == estimator.n_features_in_, "scaling", "does not fit the estimator")
    if hasattr(estimator, "n_jobs"):
        estimator.n_jobs = None  # --threads spoke of the machine that did the training.
    return Model(schema, Predictor(scaling, landmarks, estimator), indices, history)


def _scaling(stored: Record, schema: Schema, n_indices: int) -> Scaling:
    fill = stored.floats("fill", (None,))
    if schema.columns:
        sizes = [len(each.categories) for each in schema.columns if each.kind == "category"]
        n_dense = len(schema.columns) - len(sizes)
        fits, width = len(fill) == n_dense and all(sizes), n_dense + sum(sizes)
    else:
        fits, width = len(fill) in (0, n_indices), n_indices
    stored.require(fits, "fill", "does not fit the columns")
    return Scaling(fill, stored.floats("centre", fill.shape), stored.floats("factor", (width,)))


def _landmarks(stored: Record, width: int) -> NystroemMap:
    kernel, rows = _converted(stored, "kernel", Kernel), stored.matrix("rows", (None, width))
    stored.require(kernel.degree <= MAX_DEGREE, "kernel", f"has a degree above {MAX_DEGREE}")
    return NystroemMap(kernel, rows, stored.floats("whitening", (rows.shape[0], rows.shape[0])))
