"""`svm train`."""

import asyncio
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import fields, replace
from pathlib import Path

from svm_datasets.files import uncompressed
from svm_estimators.io import atomic_writer

from svm_cli.messages import collecting_warnings, quoted
from svm_cli.modelling import History, Model, all_scores, save_model_file, train_and_test
from svm_cli.options import PRECOMPUTED, TrainingOptions
from svm_cli.reading import ColumnChoices, Target, read_dataset
from svm_cli.reporting import diagnose, model_facts, print_facts, render_report, score_facts
from svm_cli.verbs.outputs import prepare_outputs

_CONNECT_SECONDS = 10


def run(args: Namespace) -> None:
    """Train, save the model, and write the report if one is wanted."""
    options = TrainingOptions(
        **{field.name: getattr(args, field.name) for field in fields(TrainingOptions)}
    )
    stem = uncompressed(args.data).stem
    path = args.model or Path("output", f"{stem}.svm")
    prepare_outputs([path, args.report], [args.data])

    with collecting_warnings() as warnings:
        target = Target(args.label, options.is_regression, args.exact_labels, options.kernel)
        choices = ColumnChoices(args.ignore, args.categorical, args.numeric)
        dataset = read_dataset(args.data, args.dialect, target, choices)
        if dataset.schema.precomputed:
            if options.gamma or options.approximate:
                raise ValueError("A precomputed kernel takes neither --gamma nor --approximate.")
            options = replace(options, kernel=PRECOMPUTED)
        with _cluster(args.scheduler) if args.scheduler else nullcontext():
            training = train_and_test(dataset, options)
        diagnose(training)
    history = History(
        args.data.name.encode(errors="replace").decode(),
        len(dataset.y),
        len(training.tested),
        training.tuning.n_rows,
        options.metric,
        all_scores(training.answers, options.is_regression),
        tuple(warnings),
    )
    model = Model(dataset.schema, training.predictor, dataset.indices, history)
    written = [("Model file", str(path))]
    with ExitStack() as stack:  # The report appears only once its model has been saved.
        if args.report:
            page = render_report(model, training)
            stack.enter_context(atomic_writer(args.report, text=True)).write(page)
            written.append(("Report", str(args.report)))
        save_model_file(model, path)
    print_facts(model_facts(model) + score_facts(model) + written)


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    """Run the searches on a Dask cluster."""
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
