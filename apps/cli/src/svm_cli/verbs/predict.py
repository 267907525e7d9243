"""`svm predict`."""

import csv
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
from svm_runtime import atomic_writer

from svm_cli.messages import log, quoted
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.model_file import load_model_file
from svm_cli.predicting import read_rows
from svm_cli.reading.cells import number_in
from svm_cli.reading.features import Features
from svm_cli.verbs.export import mention_preprocessing
from svm_cli.verbs.outputs import prepare_outputs


def run(args: Namespace) -> None:
    """Write one line of CSV for each row of the data, in order."""
    prepare_outputs([args.out], [args.model, args.data])
    model = load_model_file(args.model, with_ranges=not args.no_scale)
    mention_preprocessing(args.model)
    if args.threshold is not None and len(model.schema.classes) != 2:
        raise ValueError(f"--threshold needs a model of two classes, which {args.model} is not.")
    features, table = read_rows(
        model, args.data, args.dialect, args.keep, extrapolate=args.extrapolate
    )
    columns = [(table[n].name, table[n].mapped(as_spreadsheet_text).values) for n in args.keep]
    columns += _answers(model, features, args)
    if args.scores:
        columns += _scores(model, features)

    with atomic_writer(args.out, text=True) if args.out else nullcontext(sys.stdout) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_cells(name for name, _ in columns))
        writer.writerows(zip(*(cells for _, cells in columns), strict=True))


def _answers(model: CommandModel, features: Features, args: Namespace) -> list[tuple[str, Any]]:
    classes, kept = model.schema.classes, model.predictor.threshold
    if not args.probabilities and args.threshold is None:
        answers = model.predictor.predict(features)
        return [("prediction", _cells(classes)[answers] if classes else answers)]
    table = model.probabilities(features)
    if table is None:
        raise ValueError(f"{args.model} gives no probabilities: it is no calibrated classifier.")
    if args.threshold is None and kept is not None:
        answers = model.predictor.predict(features)
    elif args.threshold is None:
        answers = table.argmax(axis=1)
        if getattr(model.predictor.estimator, "class_weight", None) == "balanced":
            log.warning(
                "Probabilities reflect how common each class is, so the likeliest class is not the "
                "balanced choice. Leave out --probabilities for that, or set --threshold."
            )
    else:
        positive = 1 if kept is None else kept.positive
        log.info(
            f"Predicting {quoted(classes[positive])} from a probability of {args.threshold:g} up."
        )
        answers = np.where(table[:, positive] >= args.threshold, positive, 1 - positive)
    shown = zip(classes, table.T, strict=True) if args.probabilities else ()
    return [("prediction", _cells(classes)[answers]), *((f"probability_{c}", p) for c, p in shown)]


def _scores(model: CommandModel, features: Features) -> list[tuple[str, Any]]:
    classes = model.schema.classes
    if len(classes) == 1:
        raise ValueError("The model knows one label and has no machine, so it gives no scores.")
    values = model.predictor.scores(features)
    if values.ndim == 1:
        return [("score", values)]
    return [(f"score_{name}", column) for name, column in zip(classes, values.T, strict=True)]


def _cells(texts: Iterable[str]) -> Any:
    return np.array([as_spreadsheet_text(text) for text in texts], object)


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula.

    >>> [as_spreadsheet_text(text) for text in ("=1+1", "-1", "+", "yes")]
    ["'=1+1", '-1', '+', 'yes']
    """
    is_formula = len(text) > 1 and text.lstrip()[:1] in ("=", "+", "-", "@")
    return f"'{text}" if is_formula and number_in(text) is None else text
