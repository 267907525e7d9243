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
    class_details,
    confusion_matrix,
    load_model_file,
    novelty_scores,
    score_lines,
)
from svm_cli.predicting import read_rows
from svm_cli.reading import (
    LABEL_NAMES,
    MAX_CLASSES,
    Schema,
    Table,
    class_key,
    find_label,
    labelled,
    read_groups,
)
from svm_cli.reporting import print_facts
from svm_cli.verbs.export import mention_preprocessing


def run(args: Namespace) -> None:
    """Score a model on labelled rows."""
    model = load_model_file(args.model)
    mention_preprocessing(args.model)
    schema, label = model.schema, args.label or model.schema.label
    as_text = filter(None, [label if schema.classes else None, schema.group])
    rows = read_rows(model, args.data, args.dialect, [*as_text], needs_labels=not schema.one_class)
    table = rows.table
    truth: Any
    if schema.one_class:
        truth, classes = _true_novelty(table, label), list(schema.classes)
        kept = np.arange(len(table.rows)) if truth is None else np.flatnonzero(truth >= 0)
    else:
        label = (
            table.find(label or "label") if label or not schema.columns else find_label(table, None)
        )
        truth, classes = (
            _true_classes(table, label, schema) if schema.classes else (table.numbers(label), [])
        )
        kept = np.flatnonzero(labelled(table, label, truth < 0 if classes else np.isnan(truth)))

    features, predictor = rows.features[kept], model.predictor
    predicted = predictor.predict(features)
    scores, details = novelty_scores(predicted) if schema.one_class else {}, {}
    if truth is not None:
        positive = predictor.threshold.positive if predictor.threshold else None
        values = predictor.scores(features) if predictor.threshold or schema.one_class else None
        answers = Predictions(
            truth[kept], predicted, model.probabilities(features), values, positive
        )
        scores |= all_scores(answers, is_regression=not classes)
        details = class_details(classes, confusion_matrix(answers, len(classes))) if classes else {}
    n_groups = 0
    if schema.group is not None and schema.group in table:
        n_groups = len(np.unique(read_groups(table, table.find(schema.group))[kept]))
    if args.json:
        counts = {"rows": len(kept)} | ({"groups": n_groups} if n_groups else {})
        print(json.dumps({**counts, **scores, **details}, allow_nan=False))
        return
    print_facts([("Rows", f"{len(kept):,}"), *score_lines(scores, len(kept), n_groups)])
    if details:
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


def _true_novelty(table: Table, label: str | None) -> Indices | None:
    """Return 0 for an outlier, 1 for an inlier and −1 for a gap; None if the file does not say."""
    names = [label] if label else [name for name in LABEL_NAMES if name in table]
    if len(names) != 1:
        return None
    codes, texts = table.texts(name := table.find(names[0]))
    known = {"": -1, "outlier": 0, "-1": 0, "inlier": 1, "1": 1}
    keys = [class_key(text, exact=False) for text in texts]
    if set(keys) <= known.keys() and any(keys):
        truth = np.array([known[key] for key in keys])[codes]
        labelled(table, name, truth < 0)
        return np.asarray(truth)
    problem = (
        f"{table.path}, column {quoted(name)}: the labels are not inlier and outlier, or 1 and -1"
    )
    if label:
        raise ValueError(f"{problem}.")
    if any(keys):
        log.warning(f"{problem}, so they are not used.")
    return None
