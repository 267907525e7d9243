"""`svm train`."""

import asyncio
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path

from svm_estimators.io import atomic_writer

from svm_cli.advice import advise
from svm_cli.columns import ColumnChoices
from svm_cli.examples import Target, read_examples
from svm_cli.facts import model_facts, print_facts, score_facts
from svm_cli.messages import collecting_warnings, quoted
from svm_cli.model import History, Model, save
from svm_cli.outputs import prepare_outputs
from svm_cli.recipe import Recipe
from svm_cli.scores import all_scores
from svm_cli.training import train

_CONNECT_SECONDS = 10


def run(args: Namespace) -> None:
    """Train, save the model, and write the report if one is wanted."""
    recipe = Recipe(**{field.name: getattr(args, field.name) for field in fields(Recipe)})
    stem = Path(args.data.name.removesuffix(".gz")).stem
    path = args.model or Path("output", f"{stem}.svm")
    prepare_outputs([path, args.report], [args.data])

    with collecting_warnings() as warnings:
        target = Target(args.label, recipe.is_regression, args.exact_labels)
        choices = ColumnChoices(args.ignore, args.categorical, args.numeric)
        examples = read_examples(args.data, args.dialect, target, choices)
        with _cluster(args.scheduler) if args.scheduler else nullcontext():
            training = train(examples, recipe)
        advise(training)
    history = History(
        args.data.name.encode(errors="replace").decode(),
        len(examples.y),
        len(training.tested),
        training.tuning.n_rows,
        recipe.metric,
        all_scores(training.answers, recipe.is_regression),
        tuple(warnings),
    )
    model = Model(examples.schema, training.predictor, examples.indices, history)
    written = [("Model file", str(path))]
    with ExitStack() as stack:  # The report appears only once its model has been saved.
        if args.report:
            from svm_cli.report import render_report

            page = render_report(model, training)
            stack.enter_context(atomic_writer(args.report, text=True)).write(page)
            written.append(("Report", str(args.report)))
        save(model, path)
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
