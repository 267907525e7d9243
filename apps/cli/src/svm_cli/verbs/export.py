"""`svm export`: a LIBSVM model with its preprocessing beside it, or an ONNX graph."""

import json
import re
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from svm_estimators import to_libsvm
from svm_kernels.kernel import KERNELS
from svm_models import KernelModel
from svm_runtime import atomic_writer

from svm_cli.messages import log
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.model_file import load_model_file
from svm_cli.modelling.ranges import RANGE_SUFFIX
from svm_cli.modelling.scaling import Scaling
from svm_cli.reading.cells import category_key
from svm_cli.reading.rules import CYCLES
from svm_cli.reporting.facts import print_facts
from svm_cli.verbs.outputs import prepare_outputs

_JSON = ".preprocessing.json"


def run(args: Namespace) -> None:
    """Write the formats that were asked for. If one is refused, neither is written."""
    model = load_model_file(args.model, with_ranges=False)
    if model.history is None and (ranges := Path(f"{args.model}{RANGE_SUFFIX}")).exists():
        raise ValueError(
            f"An export would lack the scaling in {ranges}. Export the model of `svm train`, or "
            "move that file away to export the bare machine."
        )
    with ExitStack() as stack:
        if args.onnx:
            if not (find_spec("onnx") and find_spec("onnxruntime")):
                raise ValueError("--onnx needs an extra: pip install 'svm-cli[onnx]'")
            from svm_cli.verbs.export_onnx import onnx_bytes

            _refuse_what_it_cannot_hold("--onnx", model, args.model)
            graph = onnx_bytes(model)
            prepare_outputs([args.onnx, args.libsvm], [args.model])
            stack.enter_context(atomic_writer(args.onnx)).write(graph)
        facts = _write_libsvm(model, args) if args.libsvm else []
    print_facts(facts + ([("ONNX model", str(args.onnx))] if args.onnx else []))


def _refuse_what_it_cannot_hold(form: str, model: CommandModel, path: Path) -> None:
    targets, kernel = model.predictor.targets, KERNELS.get(model.kernel_name)
    instead = "Export it with --onnx, or train with --kernel rbf"
    if model.predictor.landmarks is not None:
        lacking, advice = "the Nyström features", "Train without --approximate"
    elif any(column.kind == "text" for column in model.schema.columns):
        lacking, advice = "the vocabulary and TF-IDF", "Train without --text"
    elif form == "--onnx" or model.history is None:
        return
    elif targets.is_log:
        lacking, advice = "the logarithmic target", f"{instead}, and without --log-target"
    elif (targets.low, targets.high) != (None, None):
        lacking, advice = "the bounds on the prediction", instead
    elif kernel is not None and kernel.libsvm_name is None:
        lacking, advice = f"the {model.kernel_name} kernel", instead
    else:
        return
    raise ValueError(f"{form} cannot hold {lacking} of {path}. {advice}.")


def _write_libsvm(model: CommandModel, args: Namespace) -> list[tuple[str, str]]:
    """Write the model, and beside it whatever its input must go through first."""
    estimator, scaling = model.predictor.estimator, model.predictor.scaling
    _refuse_what_it_cannot_hold("LIBSVM's format", model, args.model)
    beside = {}
    zero_based = model.schema.zero_based if args.zero_based is None else args.zero_based
    if zero_based and (model.schema.columns or model.schema.precomputed):
        raise ValueError(f"{args.model} takes no LIBSVM features, so it has no index base.")
    if isinstance(scaling, Scaling):
        if zero_based and model.indices[0] == 0 and scaling.centre[:1].any():
            model, scaling = _uncentred_feature_0(model, scaling)
        estimator = _in_libsvm_terms(model)
        if model.schema.columns:
            labels = [-1, 1] if model.schema.one_class else getattr(estimator, "classes_", [])
            beside[_JSON] = _description(model, scaling, labels)
        elif model.schema.left_out or scaling.centre.any() or set(scaling.factor) - {0, 1}:
            beside[RANGE_SUFFIX] = _ranges(model, scaling, first_index=0 if zero_based else 1)
    elif model.history is not None:
        estimator = _in_libsvm_terms(model)
    paths = {Path(f"{args.libsvm}{suffix}"): text for suffix, text in beside.items()}
    for suffix in {RANGE_SUFFIX, _JSON} - beside.keys():
        if (stale := Path(f"{args.libsvm}{suffix}")).exists():
            raise ValueError(
                f"{stale} belongs to an earlier model, and would be taken for this one's. Delete "
                "it, or choose another name."
            )
    prepare_outputs([args.libsvm, *paths], [args.model])
    with ExitStack() as stack:  # These files appear only once the model has been written.
        for path, text in paths.items():
            stack.enter_context(atomic_writer(path, text=True)).write(text)
        to_libsvm(estimator, args.libsvm, zero_based=zero_based)
    mention_preprocessing(args.libsvm)
    if RANGE_SUFFIX in beside:
        log.warning(f"svm-predict needs data scaled by `svm-scale -r {args.libsvm}{RANGE_SUFFIX}`.")
    return [("LIBSVM model", str(args.libsvm)), *(("Preprocessing", str(p)) for p in paths)]


def mention_preprocessing(path: Path) -> None:
    """Warn if a file beside a LIBSVM model says that it was trained on a table."""
    if (description := Path(f"{path}{_JSON}")).exists():
        log.warning(f"{path} takes the features that {description} describes, not the table.")


def _in_libsvm_terms(model: CommandModel) -> Any:
    """Give the estimator the file's own labels, if they are integers, and its feature numbers."""
    fitted = (estimator := model.predictor.estimator).model_
    keys = [] if model.schema.one_class else [category_key(name) for name in model.schema.classes]
    if keys and len(set(keys)) == len(keys) and all(re.fullmatch(r"-?\d{1,9}", k) for k in keys):
        fitted = replace(fitted, classes=replace(fitted.classes, labels=np.array(keys, np.int64)))
    elif keys and not model.schema.columns:
        raise ValueError("LIBSVM's models have only integer labels, and this one has others.")
    width = int(model.indices.max(initial=-1)) + 1
    if model.schema.precomputed:  # The training rows get their numbers in the file.
        fitted = replace(fitted, support=model.indices[fitted.support], n_rows=width)
    elif width:
        name = "vectors" if isinstance(fitted, KernelModel) else "coef"
        old = sparse.csr_array(getattr(fitted, name))
        parts = old.data, model.indices[old.indices], old.indptr
        fitted = replace(fitted, **{name: sparse.csr_array(parts, shape=(old.shape[0], width))})
    return estimator.with_model(fitted)


def _uncentred_feature_0(model: CommandModel, scaling: Scaling) -> tuple[CommandModel, Scaling]:
    """Move feature 0's centre into the machine: svm-scale skips it in a row that lacks it."""
    estimator, shift = model.predictor.estimator, scaling.centre[0] * scaling.factor[0]
    fitted, kernel = estimator.model_, KERNELS[model.kernel_name]
    if kernel.is_linear:
        fitted = replace(fitted, intercepts=fitted.intercepts - shift * fitted.coef[:, 0])
    elif kernel.ignores_shifts:
        fitted = replace(fitted, vectors=fitted.vectors + shift * np.eye(1, fitted.n_features))
    else:
        log.warning("svm-scale skips an absent feature 0, so give it rows that spell out 0:0.")
        return model, scaling
    scaling = replace(scaling, centre=np.concatenate([[0.0], scaling.centre[1:]]))
    predictor = replace(model.predictor, estimator=estimator.with_model(fitted))
    return replace(model, predictor=predictor), scaling


def _centres(scaling: Scaling) -> list[float]:
    centres: list[float] = scaling.centre.tolist()
    return centres + [0.0] * (len(scaling.factor) - len(centres))


def _ranges(model: CommandModel, scaling: Scaling, first_index: int) -> str:
    """svm-scale maps each feature's two ends to 0 and 1, and drops features that are not listed."""
    features = zip(model.indices.tolist(), _centres(scaling), scaling.factor.tolist(), strict=True)
    lines = (
        f"{j + first_index} {low!r} {low + 1 / factor!r}\n" for j, low, factor in features if factor
    )
    is_0_unused = first_index == 0 and not (model.indices[0] == 0 and scaling.factor[0])
    dropped = "0 0 0\n" if is_0_unused else ""  # It drops feature 0 only if told to.
    return f"x\n0 1\n{dropped}{''.join(lines)}"


def _description(model: CommandModel, scaling: Scaling, labels: Any) -> str:
    measured = [column for column in model.schema.columns if column.is_measured]
    features: list[dict[str, Any]] = [
        {"column": each.name, "kind": each.kind, "fill": fill, "notation": vars(each.notation)}
        | (dict(zip(("shift", "period"), CYCLES[each.part], strict=True)) if each.part else {})
        for each, fill in zip(measured, scaling.fill.tolist(), strict=True)
    ]
    features += [
        {"column": column.name, "kind": "category", "category": category, "spellings": spellings}
        | ({"takes_unknown": True} if at == column.fallback else {})
        for column in model.schema.columns
        for at, (category, spellings) in enumerate(
            zip(column.categories, column.known_spellings(), strict=True)
        )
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
