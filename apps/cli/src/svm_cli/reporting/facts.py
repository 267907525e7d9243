"""What there is to say about a model, for `svm inspect`, the end of `svm train` and the report."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from svm_console import printable
from svm_kernels.kernel import KERNELS

from svm_cli.messages import counted, quoted
from svm_cli.modelling.intervals import Scored
from svm_cli.modelling.model import CommandModel, History
from svm_cli.modelling.scores import ERRORS, TITLES, Confusion, class_scores

Facts = list[tuple[str, str]]
KIND_TITLES = {"number": "Numbers", "date": "Dates", "category": "Categories", "text": "Text"}
_MOST_LISTED = 20
_PLAIN = 1e-9, 1e15  # Outside these sizes an exponent is easier to read than the zeros.
_EXTRAS = {
    "balanced": "balanced classes",
    "column_weights": "learnt column weights",
    "log_target": "fitted to the label's logarithm",
}


def model_facts(model: CommandModel) -> Facts:
    """Describe the data and the machine."""
    schema, history = model.schema, model.history
    facts = [("Data", f"{history.data}, {counted(history.n_rows, 'row')}")] if history else []
    if schema.label is not None:
        facts.append(("Label", schema.label))
    if schema.classes:
        facts.append(("Classes", _joined(schema.classes)))
    for kind, title in KIND_TITLES.items():
        if names := [column.title for column in schema.columns if column.kind == kind]:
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
    """Give the scores from training beside their baselines, if the command trained the model."""
    if (history := model.history) is None:
        return []
    making = "search" if history.n_searched else "fit"
    tested = f"{counted(history.n_tested, 'row')} that played no part in their model's {making}"
    if model.schema.group is not None:
        n_groups = history.n_tested_groups
        tested += f", in {n_groups:,} groups of {model.schema.group} that it never saw"
    if model.schema.time is not None:
        tested += f", the latest by {model.schema.time}"
    split = [("Split", history.split)] if history.split else []
    return [*split, ("Tested on", tested), *score_lines(scored_models(history))]


def scored_models(history: History) -> list[Scored]:
    """List the model's own scores, and then those that it is compared with."""
    return [Scored("This model", history.scores, history.intervals), *history.baselines]


def score_lines(models: Sequence[Scored]) -> Facts:
    """Set out the first model's scores as a table, with a column for each model."""
    columns = []
    for each in models:
        pairs = (score_text(each, name) for name in models[0].scores)
        cells = [each.title, *(f"{score} ({ends})" if ends else score for score, ends in pairs)]
        columns.append([cell.ljust(max(map(len, cells))) for cell in cells])
    titles = ["Score (95% interval)" if models[0].intervals else "Score"]
    titles += [TITLES[name] for name in models[0].scores]
    return [
        (title, "   ".join(line).rstrip()) for title, *line in zip(titles, *columns, strict=True)
    ]


def json_scores(
    own: Scored, n_rows: int, n_groups: int, classes: Sequence[str], confusion: Confusion
) -> dict[str, Any]:
    """Return the object of `svm evaluate --json`, which `svm inspect --json` has too."""
    scores = {"rows": n_rows, **({"groups": n_groups} if n_groups else {}), **own.scores}
    details = {"classes": class_scores(classes, confusion), "confusion": confusion}
    notes = {"intervals": own.intervals, "is_training_file": False}
    return scores | (details if confusion else {}) | notes


def json_facts(model: CommandModel) -> dict[str, Any]:
    """Return the facts for `svm inspect --json`. What a model lacks is null."""
    schema, history, threshold = model.schema, model.history, model.predictor.threshold
    scores = None
    if history is not None:
        own, counts = scored_models(history)[0], (history.n_tested, history.n_tested_groups)
        scores = json_scores(own, *counts, schema.classes, history.confusion)
    return {
        "data": history and history.data,
        "rows": history and history.n_rows,
        "label": schema.label,
        "classes": schema.classes,
        "columns": [{"name": column.title, "kind": column.kind} for column in schema.columns],
        "left_out": [vars(column) for column in schema.left_out],
        "group": schema.group,
        "time": schema.time,
        "zero_based": schema.zero_based,
        **_settings(model),
        "positive": threshold and schema.classes[threshold.positive],
        "threshold": threshold and threshold.value,
        "metric": history.metric if history and history.n_searched else None,
        "split": history and (history.split or None),
        "scores": scores,
        "baselines": [vars(each) for each in history.baselines] if history else [],
        "warnings": history.warnings if history else [],
    }


def written(value: float, digits: int = 4) -> str:
    """Round to so many digits, and write them out in groups.

    >>> [written(value) for value in (4478.2, 0.25, 12345.6, 2.5e6, -0.0000123456, -0.0)]
    ['4,478', '0.25', '12,350', '2,500,000', '-0.00001235', '0']
    """
    short = f"{value:z.{digits}g}"
    return f"{Decimal(short):,f}" if _PLAIN[0] <= abs(value) < _PLAIN[1] else short


def score_text(model: Scored, name: str) -> tuple[str, str]:
    """Return a score and its interval. Either is empty if there is none to give."""
    values = [model.scores[name], *model.intervals.get(name, ())] if name in model.scores else []
    texts = [written(value) if name in ERRORS else f"{value:z.3f}" for value in values]
    return "".join(texts[:1]), " to ".join(texts[1:]) if len(set(texts)) > 1 else ""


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
    history = model.history  # A LIBSVM file holds neither C nor ν.
    nu = (history.false_alarm_rate or machine.nu) if history and model.schema.one_class else None
    has_vectors = hasattr(machine, "support_") and not (history and kernel == "linear")
    return {
        "estimator": type(machine).__name__,
        "kernel": kernel,
        "C": machine.C if history and not model.schema.one_class else None,
        "nu": nu,
        "gamma": owner.gamma if "gamma" in parameters else None,
        "degree": owner.degree if "degree" in parameters else None,
        "balanced": getattr(machine, "class_weight", None) == "balanced",
        "column_weights": bool(history and history.has_column_weights),
        "log_target": model.predictor.targets.is_log,
        "components": len(landmarks.whitening) if landmarks else None,
        "support_vectors": len(machine.support_) if has_vectors else None,
        "probabilities": hasattr(machine, "predict_proba"),
    }


def _machine_facts(model: CommandModel) -> Facts:
    settings, classes = _settings(model), model.schema.classes
    parts = [settings["estimator"], f"{settings['kernel']} kernel"]
    if settings["components"]:
        parts[0] += f" on {settings['components']:,} Nyström features"
    for name in ("C", "nu", "gamma"):
        if (value := settings[name]) is not None:
            parts.append(f"{name} = {value if isinstance(value, str) else written(value)}")
    if settings["degree"] is not None:
        parts.append(f"degree {settings['degree']}")
    parts += [words for name, words in _EXTRAS.items() if settings[name]]
    facts = [("Model", ", ".join(parts))]
    if settings["support_vectors"] is not None:
        facts.append(("Support vectors", f"{settings['support_vectors']:,}"))
    if classes:
        facts.append(("Probabilities", "yes" if settings["probabilities"] else "no"))
    if (threshold := model.predictor.threshold) is not None:
        positive = quoted(classes[threshold.positive])
        rule = f"a score of {written(threshold.value)} or more means {positive}"
        facts.append(("Threshold", f"{rule}, for {threshold.aim}"))
    if (history := model.history) and history.n_searched:
        sample = "a stratified sample of " if history.is_search_sampled else ""
        rows = counted(history.n_searched, "row")
        facts.append(("Search", f"for {TITLES[history.metric]}, on {sample}{rows}"))
    return facts
