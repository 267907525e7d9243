"""What there is to say about a model, for `svm inspect`, the end of `svm train` and the report."""

from collections.abc import Iterable
from dataclasses import astuple
from typing import Any

from svm_kernels.kernel import KERNELS

from svm_cli.messages import counted, printable
from svm_cli.modelling import Model, score_lines

Facts = list[tuple[str, str]]


def model_facts(model: Model) -> Facts:
    """Describe the data and the machine."""
    schema, history = model.schema, model.history
    facts = [("Data", f"{history.data}, {counted(history.n_rows, 'row')}")] if history else []
    if schema.label is not None:
        facts.append(("Label", schema.label))
    if schema.classes:
        facts.append(("Classes", _joined(schema.classes)))
    for kind, title in (("number", "Numbers"), ("date", "Dates"), ("category", "Categories")):
        if names := [column.name for column in schema.columns if column.kind == kind]:
            facts.append((title, _joined(names)))
    if schema.left_out:
        facts.append(("Left out", _joined(f"{c.name} ({c.reason})" for c in schema.left_out)))
    if not schema.columns:
        n_features = len(model.indices) or model.predictor.estimator.n_features_in_
        form = "LIBSVM's format" + ", zero-based" * schema.zero_based
        what = "Kernel columns" if schema.precomputed else "Features"
        facts.append((what, f"{n_features:,}, in {form}"))
    return facts + _machine_facts(model)


def score_facts(model: Model) -> Facts:
    """Give the scores from training, if the command trained the model."""
    if (history := model.history) is None:
        return []
    tested = f"{counted(history.n_tested, 'row')} that played no part in their model's search"
    return [("Tested on", tested), *score_lines(history.scores, history.n_tested)]


def print_facts(facts: Facts) -> None:
    """Print titles and values in two columns."""
    width = max(len(title) for title, _ in facts)
    for title, text in facts:
        print(f"{title:{width}}  {printable(text)}")


def _joined(texts: Iterable[str], most: int = 20) -> str:
    texts = list(texts)
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" * (len(texts) > most))


def _machine_facts(model: Model) -> Facts:
    machine: Any = model.predictor.estimator
    while hasattr(machine, "steps") or hasattr(machine, "best_estimator_"):
        machine = machine[-1] if hasattr(machine, "steps") else machine.best_estimator_
    name, landmarks = type(machine).__name__, model.predictor.landmarks
    kernel, gamma, degree = (getattr(machine, k, "linear") for k in ("kernel", "gamma", "degree"))
    if landmarks is not None:
        name += f" on {len(landmarks.whitening):,} Nyström features"
        kernel, gamma, degree, _ = astuple(landmarks.kernel)
    parts = [name, f"{kernel} kernel"]
    if model.history is not None:  # A LIBSVM file holds no C.
        parts.append(f"C = {machine.C:.4g}")
    parameters = KERNELS[kernel].parameters if kernel in KERNELS else ()
    if "gamma" in parameters:
        parts.append(f"gamma = {gamma if isinstance(gamma, str) else format(gamma, '.4g')}")
    if "degree" in parameters:
        parts.append(f"degree {degree}")
    if getattr(machine, "class_weight", None) == "balanced":
        parts.append("balanced classes")
    facts = [("Model", ", ".join(parts))]
    if hasattr(machine, "support_"):
        facts.append(("Support vectors", f"{len(machine.support_):,}"))
    if model.schema.classes:
        facts.append(("Probabilities", "yes" if hasattr(machine, "predict_proba") else "no"))
    if (history := model.history) and history.n_searched:
        is_sample = history.n_searched < (history.n_rows - history.n_tested or history.n_rows)
        rows = "a stratified sample of " * is_sample + counted(history.n_searched, "row")
        facts.append(("Search", f"for {history.metric}, on {rows}"))
    return facts
