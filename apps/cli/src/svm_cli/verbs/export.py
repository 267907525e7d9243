"""`svm export`: a LIBSVM model with its preprocessing beside it, or an ONNX graph."""

import copy
import json
import re
from argparse import Namespace
from collections.abc import Container
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from svm_estimators import to_libsvm
from svm_estimators.io import atomic_writer
from svm_kernels.kernel import KERNELS

from svm_cli.messages import log
from svm_cli.modelling import Model, Scaling, load_model_file
from svm_cli.reading import category_key
from svm_cli.reporting import print_facts
from svm_cli.verbs.export_onnx import onnx_bytes
from svm_cli.verbs.outputs import prepare_outputs

_RANGE, _JSON = ".range", ".preprocessing.json"


def run(args: Namespace) -> None:
    """Write the formats that were asked for. If one is refused, neither is written."""
    model = load_model_file(args.model)
    with ExitStack() as stack:
        if args.onnx:
            graph = onnx_bytes(model, args.model)
            prepare_outputs([args.onnx, args.libsvm], [args.model])
            stack.enter_context(atomic_writer(args.onnx)).write(graph)
        facts = _write_libsvm(model, args) if args.libsvm else []
    print_facts(facts + ([("ONNX model", str(args.onnx))] if args.onnx else []))


def _write_libsvm(model: Model, args: Namespace) -> list[tuple[str, str]]:
    """Write the model, and beside it whatever its input must go through first."""
    estimator, scaling = model.predictor.estimator, model.predictor.scaling
    if model.predictor.landmarks is not None:
        raise ValueError(
            f"LIBSVM's format cannot hold the Nyström features of {args.model}. Train without "
            "--approximate."
        )
    if any(column.kind == "text" for column in model.schema.columns):
        raise ValueError(f"LIBSVM's format cannot hold the vocabulary and TF-IDF of {args.model}.")
    beside = {}
    zero_based = model.schema.zero_based if args.zero_based is None else args.zero_based
    if zero_based and (model.schema.columns or model.schema.precomputed):
        raise ValueError(f"{args.model} takes no LIBSVM features, so it has no index base.")
    if isinstance(scaling, Scaling):
        if zero_based and model.indices[0] == 0 and scaling.centre[:1].any():
            model, scaling = _without_centring_feature_0(model, scaling)
        estimator = _in_libsvm_terms(model)
        if model.schema.columns:
            beside[_JSON] = _description(
                model, scaling, getattr(estimator, "classes_", [-1, 1] * model.schema.one_class)
            )
        elif scaling.centre.any() or not np.isin(scaling.factor, (0, 1)).all():
            beside[_RANGE] = _ranges(model, scaling, first_index=0 if zero_based else 1)
    elif model.history is not None:
        estimator = _in_libsvm_terms(model)
    paths = {_beside(args.libsvm, suffix): text for suffix, text in beside.items()}
    prepare_outputs([args.libsvm, *paths], [args.model])
    with ExitStack() as stack:  # These files appear only once the model has been written.
        for path, text in paths.items():
            stack.enter_context(atomic_writer(path, text=True)).write(text)
        to_libsvm(estimator, args.libsvm, zero_based=zero_based)
    mention_preprocessing(args.libsvm, written=beside)
    return [("LIBSVM model", str(args.libsvm)), *(("Preprocessing", str(p)) for p in paths)]


def mention_preprocessing(path: Path, written: Container[str] = (_RANGE, _JSON)) -> None:
    """Warn if files beside a LIBSVM model say that it does not take raw data, rightly or not."""
    needs = {
        _RANGE: f"data that has been scaled by `svm-scale -r {_beside(path, _RANGE)}`",
        _JSON: f"the features that {_beside(path, _JSON)} describes, not the table",
    }
    for suffix, need in needs.items():
        if (file := _beside(path, suffix)).exists():
            stale = f"{file} belongs to an earlier model. Delete it: {path} does not use it."
            log.warning(f"{path} takes {need}." if suffix in written else stale)


def _beside(path: Path, suffix: str) -> Path:
    return path.parent / (path.name + suffix)


def _in_libsvm_terms(model: Model) -> Any:
    """Give the estimator the file's own labels, if they are integers, and its feature numbers."""
    estimator = copy.copy(model.predictor.estimator)
    if (threshold := model.predictor.threshold) is not None:
        estimator = threshold.built_into(estimator)
    keys = [] if model.schema.one_class else [category_key(name) for name in model.schema.classes]
    if keys and len(set(keys)) == len(keys) and all(re.fullmatch(r"-?\d{1,9}", k) for k in keys):
        estimator.classes_ = np.array([int(key) for key in keys])
    elif keys and not model.schema.columns:
        raise ValueError("LIBSVM's models have only integer labels, and this one has others.")
    if model.schema.precomputed:  # The training rows get their numbers in the file.
        estimator.support_ = model.indices[estimator.support_]
        estimator.n_features_in_ = int(model.indices[-1]) + 1
    elif len(model.indices):
        name = "support_vectors_" if hasattr(estimator, "support_") else "coef_"
        old, width = getattr(estimator, name), int(model.indices[-1]) + 1
        vectors = sparse.csr_array(old[None] if old.ndim == 1 else old)
        parts = vectors.data, model.indices[vectors.indices], vectors.indptr
        new = sparse.csr_array(parts, shape=(vectors.shape[0], width))
        setattr(estimator, name, new.toarray()[0] if old.ndim == 1 else new)
        estimator.n_features_in_ = width
    return estimator


def _without_centring_feature_0(model: Model, scaling: Scaling) -> tuple[Model, Scaling]:
    """Move feature 0's centre into the machine: svm-scale skips it in a row that lacks it."""
    estimator = copy.deepcopy(model.predictor.estimator)
    shift, kernel = (
        scaling.centre[0] * scaling.factor[0],
        KERNELS[getattr(estimator, "kernel", "linear")],
    )
    if kernel.is_linear:
        estimator.intercept_ = estimator.intercept_ - shift * np.atleast_2d(estimator.coef_)[:, 0]
    elif kernel.ignores_shifts:
        estimator.support_vectors_[:, 0] += shift
    else:
        log.warning("svm-scale skips an absent feature 0, so give it rows that spell out 0:0.")
        return model, scaling
    scaling = replace(scaling, centre=np.concatenate([[0.0], scaling.centre[1:]]))
    return replace(model, predictor=replace(model.predictor, estimator=estimator)), scaling


def _centres(scaling: Scaling) -> list[float]:
    centres: list[float] = scaling.centre.tolist()
    return centres + [0.0] * (len(scaling.factor) - len(centres))


def _ranges(model: Model, scaling: Scaling, first_index: int) -> str:
    """svm-scale maps each feature's two ends to 0 and 1, and drops features that are not listed."""
    features = zip(model.indices.tolist(), _centres(scaling), scaling.factor.tolist(), strict=True)
    lines = (
        f"{j + first_index} {low!r} {low + 1 / factor!r}\n" for j, low, factor in features if factor
    )
    is_0_unused = first_index == 0 and not (model.indices[0] == 0 and scaling.factor[0])
    return "x\n0 1\n" + "0 0 0\n" * is_0_unused + "".join(lines)  # It drops 0 only if told to.


def _description(model: Model, scaling: Scaling, labels: Any) -> str:
    measured = [column for column in model.schema.columns if column.is_measured]
    features: list[dict[str, Any]] = [
        {"column": column.name, "kind": column.kind, "fill": fill}
        for column, fill in zip(measured, scaling.fill.tolist(), strict=True)
    ]
    features += [
        {"column": column.name, "kind": "category", "category": category}
        for column in model.schema.columns
        if column.kind == "category"
        for category in column.categories
    ]
    scaled = zip(features, _centres(scaling), scaling.factor.tolist(), strict=True)
    document = {
        "labels": dict(zip(map(int, labels), model.schema.classes, strict=True)),
        "features": [
            {"index": index, **feature, "centre": centre, "factor": factor}
            for index, (feature, centre, factor) in enumerate(scaled, 1)
        ],
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"
