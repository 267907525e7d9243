"""`svm predict`, and the like file of `svm train --held-out`."""

import csv
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from typing import IO, Any

import numpy as np
from svm_kernels.arrays import Floats
from svm_runtime import atomic_writer

from svm_cli.explaining import strongest_reasons
from svm_cli.messages import log, quoted
from svm_cli.modelling.model import CommandModel
from svm_cli.modelling.model_file import load_model_file
from svm_cli.modelling.training import TrainingRun
from svm_cli.predicting import read_rows
from svm_cli.reading.cells import number_in
from svm_cli.reading.features import Features
from svm_cli.verbs.export import mention_preprocessing
from svm_cli.verbs.outputs import prepare_outputs

Columns = list[tuple[str, Any]]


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
    if args.reasons:
        columns += _reasons(model, features, args.reasons)
    with atomic_writer(args.out, text=True) if args.out else nullcontext(sys.stdout) as file:
        _write(file, columns)


def write_held_out(file: IO[str], training: TrainingRun) -> None:
    """Write what each test row was predicted to be, by the model that had not seen it."""
    answers, schema = training.answers, training.dataset.schema
    rows = training.dataset.rows[training.tested]
    columns: Columns = [("row", rows)]
    if not schema.one_class:
        columns.append(("label", _spelt(answers.truth, schema.classes)))
    columns.append(("prediction", _spelt(answers.predicted, schema.classes)))
    if answers.probabilities is not None:
        columns += _by_class("probability", schema.classes, answers.probabilities)
    if answers.scores is not None:
        columns.append(("score", answers.scores))
    order = np.argsort(rows)
    _write(file, [(name, cells[order]) for name, cells in columns])


def _write(file: IO[str], columns: Columns) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_cells(name for name, _ in columns))
    writer.writerows(zip(*(cells for _, cells in columns), strict=True))


def _answers(model: CommandModel, features: Features, args: Namespace) -> Columns:
    classes, kept = model.schema.classes, model.predictor.threshold
    answers, shown = model.predictor.predict(features), []
    if args.probabilities or args.threshold is not None:
        if (table := model.probabilities(features)) is None:
            raise ValueError(
                f"{args.model} gives no probabilities: it is no calibrated classifier."
            )
        shown = _by_class("probability", classes, table) if args.probabilities else []
        if args.threshold is not None:
            positive = 1 if kept is None else kept.positive
            name = quoted(classes[positive])
            log.info(f"Predicting {name} from a probability of {args.threshold:g} up.")
            answers = np.where(table[:, positive] >= args.threshold, positive, 1 - positive)
    if args.interval:
        shown += zip(("low", "high"), model.interval(answers, args.interval), strict=True)
    return [("prediction", _spelt(answers, classes)), *shown]


def _scores(model: CommandModel, features: Features) -> Columns:
    classes = model.schema.classes
    if len(classes) == 1:
        raise ValueError("The model knows one label and has no machine, so it gives no scores.")
    values = model.predictor.scores(features)
    return [("score", values)] if values.ndim == 1 else _by_class("score", classes, values)


def _reasons(model: CommandModel, features: Features, n_reasons: int) -> Columns:
    return [
        (name, _cells(cells) if cells.dtype == object else [f"{value:+z.6g}" for value in cells])
        for name, cells in strongest_reasons(model, features, n_reasons).items()
    ]


def _by_class(prefix: str, classes: tuple[str, ...], table: Floats) -> Columns:
    return [(f"{prefix}_{name}", column) for name, column in zip(classes, table.T, strict=True)]


def _spelt(answers: Any, classes: tuple[str, ...]) -> Any:
    return _cells(classes)[answers] if classes else answers


def _cells(texts: Iterable[str]) -> Any:
    return np.array([as_spreadsheet_text(text) for text in texts], object)


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula.

    >>> [as_spreadsheet_text(text) for text in ("=1+1", "-1", "+", "yes")]
    ["'=1+1", '-1', '+', 'yes']
    """
    is_formula = len(text) > 1 and text.lstrip()[:1] in ("=", "+", "-", "@")
    return f"'{text}" if is_formula and number_in(text) is None else text
