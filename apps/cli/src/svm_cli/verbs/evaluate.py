"""`svm evaluate`."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from svm_console import printable
from svm_kernels.arrays import Indices

from svm_cli.messages import counted, listed, log
from svm_cli.modelling.intervals import scored
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.model_file import load_model_file
from svm_cli.modelling.scores import Predictions, confusion_matrix
from svm_cli.predicting import read_rows, rows_digest
from svm_cli.reading.cells import category_key
from svm_cli.reading.columns import read_groups
from svm_cli.reading.features import Features
from svm_cli.reading.labels import LABEL_NAMES, MAX_CLASSES, find_label, labelled
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Cells, Table
from svm_cli.reporting.facts import json_scores, print_facts, score_lines
from svm_cli.verbs.export import mention_preprocessing


def run(args: Namespace) -> None:
    """Score a model on labelled rows."""
    model = load_model_file(args.model, with_ranges=not args.no_scale)
    mention_preprocessing(args.model)
    schema, label = model.schema, args.label or model.schema.label
    as_text = [name for name in (label if schema.classes else None, schema.group) if name]
    # How a model does on rows unlike its training rows is a fair question, so they only warn.
    features, table = read_rows(
        model, args.data, args.dialect, as_text, not schema.one_class, extrapolate=True
    )
    truth: Any
    if schema.one_class:
        truth, classes = _true_novelty(table, label), list(schema.classes)
        kept = np.arange(len(table.rows)) if truth is None else np.flatnonzero(truth >= 0)
    else:
        rule = replace(schema.target, name=find_label(table, label if schema.columns else "label"))
        cells = rule.cells_in(table, args.dialect.notation)
        truth, classes = _true_classes(cells, rule) if schema.classes else (cells.numbers(), [])
        kept = np.flatnonzero(labelled(cells, truth < 0 if classes else np.isnan(truth)))

    features, predictor = features[kept], model.predictor
    y = np.ones(len(kept)) if schema.one_class else truth[kept]
    if is_seen := _has_training_rows(model, features, y, args.data):
        log.warning(
            f"{args.data} holds the rows of the training file, so these scores are too hopeful. "
            "svm inspect shows the scores on rows that the model had not seen."
        )
    positive = predictor.threshold.positive if predictor.threshold else None
    values = predictor.scores(features) if predictor.threshold or schema.one_class else None
    known = np.full(len(kept), -1) if truth is None else truth[kept]
    predicted, chances = predictor.predict(features), model.probabilities(features)
    answers = Predictions(known, predicted, chances, values, positive, schema.one_class)

    groups, n_groups = None, 0
    if schema.group is not None and schema.group in table:
        groups = read_groups(table[schema.group], schema.stem)[kept]
        n_groups = len(np.unique(groups))
    own = scored("This model", answers, groups)
    confusion = confusion_matrix(answers, len(classes)) if classes and truth is not None else ()
    details = json_scores(own, len(kept), n_groups, classes, confusion)
    if args.json:
        print(json.dumps(details | {"is_training_file": is_seen}, allow_nan=False))
        return
    rows = f"{len(kept):,}" + (f" in {counted(n_groups, 'group')}" if n_groups else "")
    rows += ", with all those of the training file" if is_seen else ""
    print_facts([("Rows", rows), *score_lines([own])])
    if confusion:
        names = [printable(name) for name in classes]
        width = max(len("Class"), *map(len, names))
        print(f"\n{'Class':{width}}      Rows  Precision  Recall      F1")
        for name, each in zip(names, details["classes"], strict=True):
            numbers = "{rows:10,}{precision:11.3f}{recall:8.3f}{f1:8.3f}".format(**each)
            print(f"{name:{width}}{numbers}")


def _has_training_rows(model: CommandModel, features: Features, y: Any, path: Path) -> bool:
    """Whether these are the training rows in any order, or those with more rows after them."""
    history = model.history
    if history is None or len(y) < history.n_rows:
        return False
    if not history.digest:  # An old model knows only its data's name and size.
        return (path.name, len(y)) == (history.data, history.n_rows)
    return rows_digest(features[: history.n_rows], y[: history.n_rows]) == history.digest


def _true_classes(cells: Cells, rule: Column) -> tuple[Indices, list[str]]:
    """Number the labels as the model does, with −1 for none, and new labels after the model's."""
    (codes, texts), classes = cells.texts, list(rule.categories)
    positions = np.array(rule.positions(texts, cells.notation.decimal))
    is_any_known, new = (positions >= 0).any(), {}
    for code in np.flatnonzero(positions < 0):
        if key := category_key(texts[code]):
            if key not in new:
                new[key] = len(classes)
                classes.append(texts[code].strip())
            positions[code] = new[key]
    if unknown := classes[len(rule.categories) :]:
        if len(unknown) > MAX_CLASSES or not is_any_known:
            raise ValueError(
                f"{cells.where}: the labels {listed(unknown, 3)} are not the model's classes, "
                f"which are {listed(rule.categories)}."
            )
        log.warning(f"The model does not know the labels {listed(unknown)}. They count as errors.")
    return positions[codes], classes


def _true_novelty(table: Table, label: str | None) -> Indices | None:
    """Return 0 for an outlier, 1 for an inlier and −1 for a gap; None if the file does not say."""
    names = [label] if label else [name for name in LABEL_NAMES if name in table]
    if len(names) != 1:
        return None
    codes, texts = (cells := table[names[0]]).texts
    known = {"": -1, "outlier": 0, "-1": 0, "inlier": 1, "1": 1}
    keys = [category_key(text) for text in texts]
    if set(keys) <= known.keys() and any(keys):
        truth = np.array([known[key] for key in keys])[codes]
        labelled(cells, truth < 0)
        return np.asarray(truth)
    problem = f"{cells.where}: the labels are not inlier and outlier, or 1 and -1"
    if label:
        raise ValueError(f"{problem}.")
    if any(keys):
        log.warning(f"{problem}, so they are not used.")
    return None
