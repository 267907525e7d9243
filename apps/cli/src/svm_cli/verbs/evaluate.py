"""`svm evaluate`."""

import json
from argparse import Namespace
from typing import Any

import numpy as np
from svm_kernels.arrays import Indices

from svm_cli.messages import listed, log, printable, quoted
from svm_cli.modelling import (
    Predictions,
    all_scores,
    class_scores,
    load_model_file,
    read_rows,
    score_lines,
)
from svm_cli.reading import MAX_CLASSES, Schema, Table, class_key, find_label, labelled
from svm_cli.reporting import print_facts
from svm_cli.verbs.export import mention_preprocessing


def run(args: Namespace) -> None:
    """Score a model on labelled rows."""
    model = load_model_file(args.model)
    mention_preprocessing(args.model)
    schema, label = model.schema, args.label or model.schema.label
    as_text = [label] if label and schema.classes else []
    rows = read_rows(model, args.data, args.dialect, as_text, needs_labels=True)
    table = rows.table
    label = table.find(label or "label") if label or not schema.columns else find_label(table, None)
    truth: Any
    if schema.classes:
        truth, classes = _true_classes(table, label, schema)
        kept = np.flatnonzero(labelled(table, label, truth < 0))
    else:
        truth, classes = table.numbers(label), []
        kept = np.flatnonzero(labelled(table, label, np.isnan(truth)))

    features = rows.features[kept]
    answers = Predictions(truth[kept], model.predict(features), model.probabilities(features))
    scores = all_scores(answers, is_regression=not classes)
    details = _by_class(answers, classes) if classes else {}
    if args.json:
        print(json.dumps({"rows": len(kept), **scores, **details}, allow_nan=False))
        return
    print_facts([("Rows", f"{len(kept):,}"), *score_lines(scores, len(kept))])
    if classes:
        names = [printable(name) for name in classes]
        width = max(len("Class"), *map(len, names))
        print(f"\n{'Class':{width}}      Rows  Precision  Recall      F1")
        for name, each in zip(names, details["classes"], strict=True):
            numbers = "{rows:10,}{precision:11.3f}{recall:8.3f}{f1:8.3f}".format(**each)
            print(f"{name:{width}}{numbers}")


def _true_classes(table: Table, label: str, schema: Schema) -> tuple[Indices, list[str]]:
    """Number the labels as the model does, with −1 for none, and new labels after the model's."""
    classes = list(schema.classes)
    exact = schema.exact_labels or len({class_key(name, False) for name in classes}) < len(classes)
    known = {"": -1} | {class_key(name, exact): number for number, name in enumerate(classes)}
    codes, texts = table.texts(label)
    keys = [class_key(text, exact, table.decimal) for text in texts]
    for key, text in zip(keys, texts, strict=True):
        if key not in known:
            known[key] = len(classes)
            classes.append(text.strip())
    if new := classes[len(schema.classes) :]:
        if len(new) > MAX_CLASSES or len(new) == len(set(keys) - {""}):
            raise ValueError(
                f"{table.path}, column {quoted(label)}: the labels {listed(new, 3)} are not the "
                f"model's classes, which are {listed(schema.classes)}."
            )
        log.warning(f"The model does not know the labels {listed(new)}. They count as errors.")
    return np.array([known[key] for key in keys])[codes], classes


def _by_class(answers: Predictions, classes: list[str]) -> dict[str, Any]:
    scores = vars(class_scores(answers.truth, answers.predicted, len(classes)))
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, (answers.truth, answers.predicted), 1)
    each = [
        {"class": name, **{key: values[code].item() for key, values in scores.items()}}
        for code, name in enumerate(classes)
    ]
    return {"classes": each, "confusion": confusion.tolist()}
