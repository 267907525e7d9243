"""The command's model file: the library's format, with the preprocessing."""

import math
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from sklearn.base import is_regressor
from svm_datasets.files import MAX_FEATURE_INDEX
from svm_estimators import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM, from_libsvm
from svm_estimators.io import read_model_file, write_model_file
from svm_kernels import Kernel
from svm_models.files import Record, blaming, integer, is_archive

from svm_cli.messages import log
from svm_cli.modelling.estimators import TargetScale
from svm_cli.modelling.model import CommandModel, FittedSteps, History
from svm_cli.modelling.ranges import RANGE_SUFFIX, read_ranges
from svm_cli.modelling.scaling import KernelColumns, NystroemMap, Scaling
from svm_cli.modelling.scores import SHARES, TITLES
from svm_cli.modelling.threshold import Threshold
from svm_cli.options import MAX_DEGREE, PRECOMPUTED
from svm_cli.reading.dataset import Schema
from svm_cli.reading.labels import NOVELTY_CLASSES
from svm_cli.reading.rules import Column

VERSION = 3
_OLD_CENTURY = 1976  # Versions 1 and 2 took two-digit years to lie within 50 years of their time.
Stored = TypeVar("Stored")


def save_model_file(model: CommandModel, path: Path) -> None:
    """Write a model that the command trained, atomically."""
    scaling, landmarks = model.predictor.scaling, model.predictor.landmarks
    extras: dict[str, Any] = {
        "version": VERSION,
        "schema": msgspec.json.decode(msgspec.json.encode(model.schema)),
        "history": msgspec.json.decode(msgspec.json.encode(model.history)),
        "indices": model.indices,
        "spans": model.spans,
        "errors": model.errors,
        "targets": asdict(model.predictor.targets),
    }
    if isinstance(scaling, Scaling):
        extras["scaling"] = {name: getattr(scaling, name) for name in ("fill", "centre", "factor")}
        if scaling.idf:
            extras["scaling"]["idf"] = np.concatenate(scaling.idf)
    if model.background is not None:
        extras["background"] = model.background
    if model.predictor.threshold is not None:
        extras["threshold"] = asdict(model.predictor.threshold)
    if landmarks is not None:
        extras["landmarks"] = vars(landmarks) | {"kernel": asdict(landmarks.kernel)}
    write_model_file(path, model.predictor.estimator, {"command": extras})


def load_model_file(path: Path, with_ranges: bool = True) -> CommandModel:
    """Read a file of the command, of the library's `save_model`, of LIBSVM or of LIBLINEAR.

    The last two come `with_ranges` if a range file lies beside them.
    """
    model, beside = _read(path), Path(f"{path}{RANGE_SUFFIX}")
    if with_ranges and beside.exists() and not (is_archive(path) or model.schema.precomputed):
        log.info(f"Scaling the rows by {beside}. If they are scaled already, pass --no-scale.")
        model = replace(model, ranges=read_ranges(beside, 0 if model.schema.zero_based else 1))
    if hasattr(model.machine, "decision_function_shape"):  # Scores are shown for each class.
        model.machine.decision_function_shape = "ovr"
    return model


def _read(path: Path) -> CommandModel:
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


def _from_elsewhere(estimator: Any) -> CommandModel:
    labels = [] if is_regressor(estimator) else FittedSteps(None, None, estimator).labels.tolist()
    classes = tuple(str(x).removesuffix(".0") if isinstance(x, float) else str(x) for x in labels)
    target = Column("", "category" if classes else "number", categories=classes)
    columns = tuple(Column(name, "number") for name in getattr(estimator, "feature_names_in_", ()))
    if getattr(estimator, "kernel", None) == PRECOMPUTED and not columns:
        indices = np.arange(estimator.n_features_in_)
        predictor = FittedSteps(KernelColumns(indices + 1), None, estimator)
        return CommandModel(Schema(target, precomputed=True), predictor, indices)
    zero_based = bool(getattr(estimator, "zero_based_", False))
    schema = Schema(target, columns=columns, zero_based=zero_based)
    return CommandModel(schema, FittedSteps(None, None, estimator), np.empty(0, np.int64))


def _converted(record: Record, name: str, kind: type[Stored]) -> Stored:
    try:
        return msgspec.convert(record.record(name).fields, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{record.place}.{name} is malformed: {error}") from None


def _upgraded(stored: Record) -> Record:
    """Give the extras of version 1 or 2 today's form. Their columns' rules stay unsettled."""
    schema, history = stored.record("schema").fields, stored.record("history").fields
    name, classes = schema.get("label") or "", schema.get("classes")
    schema["target"] = {"name": name, "kind": "category" if classes else "number"}
    schema["target"]["categories"] = classes
    for column in stored.record("schema").records("columns"):
        column.fields["notation"] = {"dates": column.fields.get("dates"), "century": _OLD_CENTURY}
    if history.get("is_search_sampled") is None:
        history["is_search_sampled"] = False
        known = _converted(stored, "history", History)
        n_trained = known.n_rows - known.n_tested or known.n_rows
        history["is_search_sampled"] = known.n_searched < n_trained
    stored.fields.update(spans=np.empty((0, 2)), errors=np.empty(0), targets={})
    return stored


def _restored(estimator: Any, stored: Record) -> CommandModel:
    version = stored.value("version", integer(1, 2**31))
    stored.require(version <= VERSION, "version", f"is {version}, which is newer. Upgrade svm-cli")
    stored = _upgraded(stored) if version < 3 else stored
    schema, history = _converted(stored, "schema", Schema), _converted(stored, "history", History)
    _check_history(stored, history, schema)
    kinds: tuple[type, ...] = (SVC, LinearSVC) if schema.classes else (SVR, LinearSVR)
    kinds = (OneClassSVM,) if schema.one_class else kinds
    kernel = getattr(estimator, "kernel", "linear")
    fits = type(estimator) in kinds and (kernel == PRECOMPUTED) == schema.precomputed
    stored.require(fits, "schema", "belongs to another kind of estimator")
    if schema.one_class:
        stored.require(schema.classes == NOVELTY_CLASSES, "schema", "has classes, but no label")
    elif schema.classes:
        fits = estimator.classes_.tolist() == list(range(len(schema.classes)))
        stored.require(fits, "schema", "has other classes than the estimator")
        fits = hasattr(estimator, "predict_proba")
        stored.require(fits, "schema", "needs a calibrated estimator")

    indices = stored.integers("indices", (None,), below=MAX_FEATURE_INDEX + 1)
    stored.require((np.diff(indices) > 0).all(), "indices", "should ascend")
    if schema.columns:
        fits = not len(indices) and (schema.one_class or schema.label is not None)
    else:
        fits = len(indices) > 0 and schema.label is None
    stored.require(fits, "schema", "should have a label and columns, or else LIBSVM indices")
    scaling: Scaling | KernelColumns
    if schema.precomputed:
        scaling, width = KernelColumns(indices + 1), len(indices)
    else:
        scaling = _scaling(stored.record("scaling"), schema, len(indices))
        width = len(scaling.factor) + sum(map(len, scaling.idf))
    background = stored.matrix("background", (None, width)) if "background" in stored else None
    landmarks = None
    if "landmarks" in stored:
        landmarks = _landmarks(stored.record("landmarks"), width)
        width = len(landmarks.whitening)
    stored.require(width == estimator.n_features_in_, "scaling", "does not fit the estimator")
    if hasattr(estimator, "n_jobs"):
        estimator.n_jobs = None  # --threads spoke of the machine that did the training.
    threshold = _converted(stored, "threshold", Threshold) if "threshold" in stored else None
    if threshold is not None:
        is_binary = len(schema.classes) == 2 and not schema.one_class
        fits = is_binary and threshold.positive in (0, 1) and math.isfinite(threshold.value)
        stored.require(fits, "threshold", "needs two classes, one of them, and a finite value")
        estimator = threshold.built_into(estimator)
    targets = _converted(stored, "targets", TargetScale)
    predictor = FittedSteps(scaling, landmarks, estimator, threshold, targets)
    errors, spans = stored.floats("errors", (None,)), stored.floats("spans", (None, 2))
    return CommandModel(schema, predictor, indices, history, spans, background, errors)


def _check_history(stored: Record, history: History, schema: Schema) -> None:
    is_tested = history.n_tested > 0 and history.n_tested_groups >= 0
    stored.require(is_tested, "history", "has no test rows")
    are_shares = all(0 <= history.scores.get(name, 0) <= 1 for name in SHARES)
    are_known = all(name in TITLES and math.isfinite(x) for name, x in history.scores.items())
    stored.require(are_shares and are_known, "history", "has odd scores")
    sizes = {len(history.confusion), *map(len, history.confusion)}
    are_counts = all(0 <= n <= history.n_tested for line in history.confusion for n in line)
    fits = not history.confusion or (sizes == {len(schema.classes)} and are_counts)
    stored.require(fits, "history", "has a confusion matrix that does not fit the classes")


def _scaling(stored: Record, schema: Schema, n_indices: int) -> Scaling:
    fill = stored.floats("fill", (None,))
    if schema.columns:
        sizes = [len(each.categories) for each in schema.columns if each.kind == "category"]
        n_dense = sum(each.is_measured for each in schema.columns)
        fits, width = len(fill) == n_dense and all(sizes), n_dense + sum(sizes)
    else:
        fits, width = len(fill) in (0, n_indices), n_indices
    stored.require(fits, "fill", "does not fit the columns")
    centre, factor = stored.floats("centre", fill.shape), stored.floats("factor", (width,))
    fits = all(bool(each.words) == (each.kind == "text") for each in schema.columns)
    vocabularies = [each.words for each in schema.columns if each.words]
    fits = fits and all(len(set(words)) == len(words) for words in vocabularies)
    stored.require(fits, "idf", "needs distinct words for each column of text, and for no other")
    ends = np.cumsum([len(words) for words in vocabularies])
    idf = np.split(stored.floats("idf", (ends[-1],)), ends[:-1]) if vocabularies else []
    return Scaling(fill, centre, factor, tuple(idf))


def _landmarks(stored: Record, width: int) -> NystroemMap:
    kernel, rows = _converted(stored, "kernel", Kernel), stored.matrix("rows", (None, width))
    stored.require(kernel.degree <= MAX_DEGREE, "kernel", f"has a degree above {MAX_DEGREE}")
    return NystroemMap(kernel, rows, stored.floats("whitening", (rows.shape[0], rows.shape[0])))
