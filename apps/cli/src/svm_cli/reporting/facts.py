"""What there is to say about a model, for `svm inspect`, the end of `svm train` and the report."""

from collections.abc import Iterable
from typing import Any

from svm_console import printable
from svm_kernels.kernel import KERNELS

from svm_cli.messages import counted
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.scores import class_details, score_lines

Facts = list[tuple[str, str]]
KIND_TITLES = {"number": "Numbers", "date": "Dates", "category": "Categories", "text": "Text"}
_MOST_LISTED = 20


def model_facts(model: CommandModel) -> Facts:
    """Describe the data and the machine."""
    schema, history = model.schema, model.history
    facts = [("Data", f"{history.data}, {counted(history.n_rows, 'row')}")] if history else []
    if schema.label is not None:
        facts.append(("Label", schema.label))
    if schema.classes:
        facts.append(("Classes", _joined(schema.classes)))
    for kind, title in KIND_TITLES.items():
        if names := [column.name for column in schema.columns if column.kind == kind]:
            facts.append((title, _joined(names)))
    if schema.left_out:
        facts.append(("Left out", _joined(f"{c.name} ({c.reason})" for c in schema.left_out)))
    if not schema.columns:
        n_features = len(model.indices) or model.predictor.estimator.n_features_in_
        form = "LIBSVM's format, zero-based" if schema.zero_based else "LIBSVM's format"
        what = "Kernel columns" if schema.precomputed else "Features"
        facts.append((what, f"{n_features:,}, in {form}"))
    return facts + _machine_facts(model)


def score_facts(model: CommandModel) -> Facts:
    """Give the scores from training, if the command trained the model."""
    if (history := model.history) is None:
        return []
    tested = f"{counted(history.n_tested, 'row')} that played no part in their model's search"
    if model.schema.group is not None:
        tested += f", in groups of {model.schema.group} that it never saw"
    if model.schema.time is not None:
        tested += f", the latest by {model.schema.time}"
    return [
        *([("Split", history.split)] if history.split else []),
        ("Tested on", tested),
        *score_lines(history.scores, history.n_tested, history.n_tested_groups),
    ]


def json_facts(model: CommandModel) -> dict[str, Any]:
    """Return the facts for `svm inspect --json`. What a model lacks is null."""
    schema, history, threshold = model.schema, model.history, model.predictor.threshold
    scores = None
    if history is not None:
        groups = {"groups": history.n_tested_groups} if history.n_tested_groups else {}
        details = class_details(schema.classes, history.confusion) if history.confusion else {}
        scores = {"rows": history.n_tested, **groups, **history.scores, **details}
    return {
        "data": history and history.data,
        "rows": history and history.n_rows,
        "label": schema.label,
        "classes": schema.classes,
        "columns": [{"name": column.name, "kind": column.kind} for column in schema.columns],
        "left_out": [vars(column) for column in schema.left_out],
        "group": schema.group,
        "time": schema.time,
        "zero_based": schema.zero_based,
        **_settings(model),
        "positive": threshold and schema.classes[threshold.positive],
        "threshold": threshold and threshold.value,
        "metric": history.metric if history and history.n_searched else None,
        "scores": scores,
        "warnings": history.warnings if history else [],
    }


def print_facts(facts: Facts) -> None:
    """Print titles and values in two columns."""
    width = max(len(title) for title, _ in facts)
    for title, text in facts:
        print(f"{title:{width}}  {printable(text)}")


def _joined(texts: Iterable[str]) -> str:
    texts = list(texts)
    n_more = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {n_more:,} more" if n_more > 0 else "")


def _settings(model: CommandModel) -> dict[str, Any]:
    machine, landmarks, kernel = model.machine, model.predictor.landmarks, model.kernel_name
    parameters = KERNELS[kernel].parameters if kernel in KERNELS else ()
    owner = landmarks.kernel if landmarks else machine
    is_ours = model.history is not None  # A LIBSVM file holds neither C nor ν.
    return {
        "estimator": type(machine).__name__,
        "kernel": kernel,
        "C": machine.C if is_ours and not model.schema.one_class else None,
        "nu": machine.nu if model.schema.one_class else None,
        "gamma": owner.gamma if "gamma" in parameters else None,
        "degree": owner.degree if "degree" in parameters else None,
        "balanced": getattr(machine, "class_weight", None) == "balanced",
        "components": len(landmarks.whitening) if landmarks else None,
        "support_vectors": len(machine.support_) if hasattr(machine, "support_") else None,
        "probabilities": hasattr(machine, "predict_proba"),
    }


def _machine_facts(model: CommandModel) -> Facts:
    settings, classes = _settings(model), model.schema.classes
    parts = [settings["estimator"], f"{settings['kernel']} kernel"]
    if settings["components"]:
        parts[0] += f" on {settings['components']:,} Nyström features"
    for name in ("C", "nu", "gamma"):
        if (value := settings[name]) is not None:
            parts.append(f"{name} = {value if isinstance(value, str) else format(value, '.4g')}")
    if settings["degree"] is not None:
        parts.append(f"degree {settings['degree']}")
    if settings["balanced"]:
        parts.append("balanced classes")
    facts = [("Model", ", ".join(parts))]
    if settings["support_vectors"] is not None:
        facts.append(("Support vectors", f"{settings['support_vectors']:,}"))
    if classes:
        facts.append(("Probabilities", "yes" if settings["probabilities"] else "no"))
    if (threshold := model.predictor.threshold) is not None:
        rule = f"{classes[threshold.positive]} from a score of {threshold.value:.4g} up"
        facts.append(("Threshold", f"{rule}, for {threshold.aim}"))
    if (history := model.history) and history.n_searched:
        sample = "a stratified sample of " if history.is_search_sampled else ""
        rows = counted(history.n_searched, "row")
        facts.append(("Search", f"for {history.metric}, on {sample}{rows}"))
    return facts
