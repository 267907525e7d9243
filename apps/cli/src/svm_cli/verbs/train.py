"""`svm train`."""

import asyncio
import math
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

from svm_datasets.files import uncompressed
from svm_estimators.io import atomic_writer

from svm_cli.messages import collecting_warnings, quoted
from svm_cli.modelling import (
    Budget,
    History,
    Model,
    Training,
    all_scores,
    confusion_matrix,
    novelty_scores,
    save_model_file,
    train_and_test,
)
from svm_cli.options import PRECOMPUTED, TrainingOptions
from svm_cli.reading import (
    ColumnChoices,
    Dataset,
    Target,
    find_positive,
    measurement_names,
    read_dataset,
    refuse_negatives,
)
from svm_cli.reporting import diagnose, model_facts, print_facts, render_report, score_facts
from svm_cli.verbs.outputs import prepare_outputs

_CONNECT_SECONDS = 10
# Of --max-time, the fits leave this much for drawing, and a tenth for testing and saving.
_REPORT_SECONDS, _FITTING_SHARE = 2.0, 0.9


def run(args: Namespace) -> None:
    """Train, save the model, and write the report if one is wanted."""
    budget = Budget(args.started + (args.max_time or math.inf))
    stem = uncompressed(args.data).stem
    path = args.model or Path("output", f"{stem}.svm")
    prepare_outputs([path, args.report], [args.data])

    with collecting_warnings() as warnings:
        target = Target(args.label, args.regression, args.exact_labels, args.kernel, args.one_class)
        choices = ColumnChoices(
            args.ignore, args.categorical, args.numeric, args.text, args.group, args.time
        )
        dataset = read_dataset(args.data, args.dialect, target, choices)
        options = _options(args, dataset)
        for_fits = Budget(budget.deadline - _REPORT_SECONDS * bool(args.report)).share(
            _FITTING_SHARE
        )
        with _cluster(args.scheduler) if args.scheduler else nullcontext():
            training = train_and_test(dataset, options, for_fits)
        diagnose(training)
    model = Model(dataset.schema, training.predictor, dataset.indices, _history(training, warnings))
    written = [("Model file", str(path))]
    with ExitStack() as stack:  # The report appears only once its model has been saved.
        if args.report:
            page = render_report(model, training, Budget(budget.deadline - _REPORT_SECONDS))
            stack.enter_context(atomic_writer(args.report, text=True)).write(page)
            written.append(("Report", str(args.report)))
        save_model_file(model, path)
    print_facts(model_facts(model) + score_facts(model) + written)


def _options(args: Namespace, dataset: Dataset) -> TrainingOptions:
    """Complete the arguments by what the data has turned out to be."""
    schema = dataset.schema
    settled: dict[str, Any] = {"positive": None, "has_text": bool(dataset.features.word_counts)}
    if args.needs_threshold:
        settled["positive"] = find_positive(
            schema.classes, dataset.y, args.positive, schema.exact_labels
        )
    if schema.precomputed:
        if args.gamma or args.approximate:
            raise ValueError("A precomputed kernel takes neither --gamma nor --approximate.")
        settled["kernel"] = PRECOMPUTED
    if args.kernel:
        names = measurement_names(schema, dataset.indices)
        refuse_negatives(args.kernel, dataset.features, names, dataset.path, dataset.rows)
    values = vars(args) | settled
    return TrainingOptions(**{field.name: values[field.name] for field in fields(TrainingOptions)})


def _history(training: Training, warnings: list[str]) -> History:
    options, answers, dataset = training.options, training.answers, training.dataset
    confusion = (
        confusion_matrix(answers, len(dataset.schema.classes)) if options.is_classification else []
    )
    return History(
        data=dataset.path.name.encode(errors="replace").decode(),
        n_rows=len(dataset.y),
        n_tested=len(training.tested),
        n_searched=training.tuning.n_rows,
        metric=options.metric,
        scores=novelty_scores(answers.predicted)
        if options.is_one_class
        else all_scores(answers, options.is_regression),
        warnings=tuple(warnings),
        n_tested_groups=training.n_tested_groups,
        confusion=tuple(map(tuple, confusion)),
        is_search_sampled=training.tuning.is_sampled,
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
