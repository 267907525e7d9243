"""`svm train`."""

import asyncio
import math
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import fields, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from svm_datasets.files import uncompressed
from svm_runtime import atomic_writer

from svm_cli.explaining import made_up_rows
from svm_cli.messages import collecting_warnings, quoted
from svm_cli.modelling.choosing.leaks import deciding_columns
from svm_cli.modelling.choosing.splitting import honest_dataset
from svm_cli.modelling.job import Budget
from svm_cli.modelling.model import CommandModel, History
from svm_cli.modelling.model_file import load_model_file, save_model_file
from svm_cli.modelling.scores import confusion_matrix
from svm_cli.modelling.training import TrainingRun, train_and_test
from svm_cli.options import PRECOMPUTED, RARE_SHARE, ColumnChoices, TrainingOptions
from svm_cli.predicting import rows_digest
from svm_cli.reading.dataset import Dataset, measurement_names, read_dataset, refuse_negatives
from svm_cli.reading.labels import find_positive
from svm_cli.reporting.diagnostics import diagnose
from svm_cli.reporting.facts import model_facts, print_facts, score_facts
from svm_cli.reporting.report import render_report
from svm_cli.verbs.outputs import prepare_outputs
from svm_cli.verbs.predict import write_held_out

_CONNECT_SECONDS = 10
_SKEWED = 1.0
_LEAST_TO_RANK = 10  # With fewer rows of a class, some folds have too few to rank.
# Of --max-time, the fits leave this much for drawing, and a tenth for testing and saving.
_REPORT_SECONDS, _FITTING_SHARE = 2.0, 0.9


def run(args: Namespace) -> None:
    """Train, save the model, and write the report if one is wanted."""
    budget = Budget(args.started + (args.max_time or math.inf))
    stem = uncompressed(args.data).stem
    path = args.model or Path("output", f"{stem}.svm")
    prepare_outputs([path, args.report, args.held_out], [args.data])

    with collecting_warnings() as warnings:
        dataset, options = _read(args, path)
        suspects = [] if options.is_one_class else deciding_columns(dataset)
        for_report = _REPORT_SECONDS if args.report else 0
        for_fits = Budget(budget.deadline - for_report).share(_FITTING_SHARE)
        with _cluster(args.scheduler) if args.scheduler else nullcontext():
            training = train_and_test(dataset, options, for_fits, suspects)
        diagnose(training)
    history = _history(training, warnings)
    spans = np.empty((0, 2)) if dataset.schema.precomputed else dataset.features.spans()
    model = CommandModel(dataset.schema, training.final.predictor, dataset.indices, history, spans)
    if options.is_regression:
        model = replace(model, errors=training.errors)
    if not dataset.schema.precomputed:
        model = replace(model, background=made_up_rows(model, dataset.features))
    written = [("Model file", str(path))]
    with ExitStack() as stack:  # These appear only once the model has been saved.
        if args.report:
            for_effects = Budget(budget.deadline - _REPORT_SECONDS)
            page = render_report(model, training, args.words, for_effects)
            stack.enter_context(atomic_writer(args.report, text=True)).write(page)
            written.append(("Report", str(args.report)))
        if args.held_out:
            write_held_out(stack.enter_context(atomic_writer(args.held_out, text=True)), training)
            written.append(("Held-out rows", str(args.held_out)))
        save_model_file(model, path)
    print_facts(model_facts(model) + score_facts(model) + written)


def _read(args: Namespace, model: Path) -> tuple[Dataset, TrainingOptions]:
    choices = ColumnChoices(**{f.name: getattr(args, f.name) for f in fields(ColumnChoices)})
    dataset, table = read_dataset(args.data, args.dialect, choices)
    if args.model is None and model.exists() and not _is_model_of(model, dataset):
        raise ValueError(
            f"{model} is not a model of this file and label. Name another file with --model, or "
            "that one to replace it."
        )
    options = _options(args, dataset)
    dataset = honest_dataset(dataset, table, choices, options)
    if args.kernel:
        names = measurement_names(dataset.schema, dataset.indices)
        refuse_negatives(args.kernel, dataset.features, names, dataset.path, dataset.rows)
    return dataset, options


def _source(data: Path) -> str:
    """Name the data by its place beside output/, without putting a path into the model."""
    return sha256(os.fsencode(os.path.relpath(data.resolve(), Path.cwd().resolve()))).hexdigest()


def _is_model_of(path: Path, dataset: Dataset) -> bool:
    """Whether training would only renew this model: the same file, label and most columns."""
    try:
        old = load_model_file(path, with_ranges=False)
    except ValueError:
        return False
    if old.history is None or old.schema.label != dataset.schema.label:
        return False
    before, now = old.schema.column_names, dataset.schema.column_names
    is_alike = 2 * len(before & now) >= len(before | now)
    if not old.history.source:  # An old model knows only its data's name and size.
        return is_alike and old.history.n_rows == len(dataset.y)
    return is_alike and old.history.source == _source(dataset.path)


def _options(args: Namespace, dataset: Dataset) -> TrainingOptions:
    """Complete the arguments by what the data has turned out to be."""
    schema, y, settled = dataset.schema, dataset.y, dict[str, Any](positive=None)
    n_rarer = np.bincount(y).min() if len(schema.classes) == 2 else 0
    has_aim = args.positive is not None or args.min_recall or args.min_precision
    asked = args.metric or ("average_precision" if has_aim else None)
    asked = asked or ("balanced_accuracy" if args.balanced else "r2" if args.regression else None)
    is_ranked = not asked and n_rarer >= _LEAST_TO_RANK
    settled["metric"] = asked or ("auc" if is_ranked else "accuracy")
    settled["follows_probabilities"] = asked in (None, "auc") and not args.balanced
    is_rare = is_ranked and n_rarer < RARE_SHARE * len(y)
    if has_aim or asked == "average_precision" or is_rare:
        settled["positive"] = find_positive(schema.target, y, args.positive)
    if args.log_target and y.min() <= 0:
        raise ValueError(f"--log-target needs positive labels, and the least is {y.min():g}.")
    is_open = args.regression and not (args.kernel or args.gamma or schema.precomputed)
    if not (is_open and y.min() > 0 and np.mean(((y - y.mean()) / y.std()) ** 3) > _SKEWED):
        settled["log_target"] = bool(args.log_target)  # Otherwise None leaves it to the search.
    if schema.precomputed:
        if args.gamma or args.approximate:
            raise ValueError("A precomputed kernel takes neither --gamma nor --approximate.")
        settled["kernel"] = PRECOMPUTED
    values = vars(args) | settled
    names = values.keys() & {field.name for field in fields(TrainingOptions)}
    return TrainingOptions(**{name: values[name] for name in names})


def _history(training: TrainingRun, warnings: list[str]) -> History:
    options, answers, dataset = training.options, training.answers, training.dataset
    n_classes = len(dataset.schema.classes)
    return History(
        data=dataset.path.name.encode(errors="replace").decode(),
        n_rows=len(dataset.y),
        n_tested=len(training.tested),
        n_searched=training.tuning.n_rows,
        metric=options.metric,
        scores=training.score.scores,
        warnings=tuple(warnings),
        n_tested_groups=training.n_tested_groups,
        confusion=confusion_matrix(answers, n_classes) if options.is_classification else (),
        is_search_sampled=training.tuning.is_sampled,
        source=_source(dataset.path),
        split=dataset.split,
        intervals=training.score.intervals,
        baselines=training.baselines,
        has_column_weights=training.tuning.setting.weighs_columns,
        false_alarm_rate=options.nu,
        digest=rows_digest(dataset.features, dataset.y),
    )


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    """Run the searches, and large fits and predictions, on a Dask cluster."""
    from joblib import parallel_config

    try:
        from distributed import Client
        from distributed.comm import connect
    except ImportError:
        raise ValueError("--scheduler needs Dask: install svm-cli with its dask extra.") from None

    async def greet() -> None:
        await (await connect(address, timeout=_CONNECT_SECONDS)).close()

    try:  # A client would wait for ever on a port that is open but is not Dask's.
        asyncio.run(asyncio.wait_for(greet(), _CONNECT_SECONDS))
    except (OSError, ValueError):
        raise ValueError(
            f"No Dask scheduler answers at {quoted(address)}. An address is tcp://HOST:PORT."
        ) from None
    with Client(address, timeout=_CONNECT_SECONDS), parallel_config(backend="dask"):
        yield
