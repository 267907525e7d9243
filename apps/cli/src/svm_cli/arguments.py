"""The command line. Only `train` imports anything heavy here, so `svm --help` is instant."""

import math
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from svm_console import printable

from svm_cli.options import (
    CLASSIFICATION_METRICS,
    DATE_ORDERS,
    DEFAULT_NU,
    MAX_COMPONENTS,
    MAX_DEGREE,
    PRECOMPUTED,
    REGRESSION_METRICS,
    Dialect,
    Notation,
    TrainingOptions,
)

_DATA = "a table (text, ARFF, Parquet or .xlsx) or LIBSVM data; text may be .gz, .bz2 or .xz"
_MODEL = "a model file of svm train, of save_model, of LIBSVM or of LIBLINEAR"


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        if message.startswith("argument --missing: expected"):
            message += ". Write --missing=WORD if the word starts with a minus"
        self.exit(2, f"svm: error: {printable(message)}. See {self.prog} --help.\n")


def parse(argv: Sequence[str] | None) -> Namespace:
    """Return the arguments, with the options on reading files gathered in `dialect`."""
    started = time.monotonic()  # --max-time counts the imports too.
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser(prog="svm", description="From a data file to a tuned, tested, saved SVM.")
    parser.add_argument("--version", action="version", version=f"svm {version('svm-cli')}")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    def verb(name: str, purpose: str, **files: str) -> ArgumentParser:
        added = verbs.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        for file, kind in files.items():
            added.add_argument(file, type=Path, metavar=file.upper(), help=kind)
        return added

    train = verb("train", "tune, test and save a model", data=_DATA)
    if "train" in words:
        _add_training(train)
    predict = verb("predict", "write a prediction for each row", model=_MODEL, data=_DATA)
    _add_predicting(predict)
    evaluate = verb("evaluate", "score a model on labelled rows", model=_MODEL, data=_DATA)
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    evaluate.add_argument("--label", metavar="COLUMN", help="default: as in training")
    inspect = verb("inspect", "describe a model", model=_MODEL)
    inspect.add_argument("--json", action="store_true", help="print one JSON object")
    export = verb("export", "write a model for other programs", model=_MODEL)
    export.add_argument("--libsvm", type=Path, metavar="FILE", help="a model for svm-predict")
    export.add_argument("--onnx", type=Path, metavar="FILE", help="a graph for ONNX Runtime")
    _add_index_base(export)
    for reader in (train, predict, evaluate):
        _add_reading(reader)
    for add in (predict.add_argument, evaluate.add_argument):
        add("--no-scale", action="store_true", help="DATA is scaled already: skip MODEL.range")

    args = parser.parse_args(words, Namespace(started=started, words=words))
    if "data" in args:
        missing, zones = tuple(args.missing), tuple(args.zone)
        notation = Notation(args.decimal, missing, args.dates, args.century, zones)
        args.dialect = Dialect(
            args.header_rows, notation, args.zero_based, args.encoding, args.sheet
        )
    if args.verb == "train":
        _settle_training(train, args)
    if args.verb == "export" and not (args.libsvm or args.onnx):
        export.error("name a file with --libsvm, --onnx or both")
    return args


def _number(kind: Callable[[str], Any], lowest: float, highest: float) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not lowest <= value <= highest:
            noun = "an integer" if kind is int else "a number"
            raise ArgumentTypeError(f"{text!r} is not {noun} from {lowest:,} to {highest:,}")
        return value

    return convert


def _add_columns(parser: Any, flag: str, purpose: str) -> None:
    parser.add_argument(
        flag, action="append", default=[], metavar="COLUMN", help=f"{purpose} (repeatable)"
    )


def _add_training(parser: ArgumentParser) -> None:
    from svm_kernels.kernel import KERNELS

    add = parser.add_argument
    add("--label", metavar="COLUMN", help="what to predict; default: label, class or target")
    add("--model", type=Path, metavar="FILE", help="default: output/<name of DATA>.svm")
    add("--report", type=Path, metavar="FILE.html", help="also write a report")
    add("--held-out", type=Path, metavar="FILE", help="also write the test rows' predictions")

    columns = parser.add_argument_group("columns")
    _add_columns(columns, "--ignore", "leave this column out")
    _add_columns(columns, "--categorical", "take this column as categories")
    _add_columns(columns, "--numeric", "take this column as numbers or dates")
    _add_columns(columns, "--text", "learn from the words in this column")
    add = columns.add_argument
    add("--group", metavar="COLUMN", help="keep rows that share a value on one side of every split")
    add("--time", metavar="COLUMN", help="test on the latest rows, and search forwards in time")
    add("--no-group", action="store_true", help="look for no groups among the ids")
    add("--no-time", action="store_true", help="take no date for the time")
    add("--split-copies", action="store_true", help="let copies of a row fall on both sides")
    add("--regression", action="store_true", help="the labels are measurements, not classes")
    add("--exact-labels", action="store_true", help="keep a and A, 1 and 01, and NA as classes")
    add("--no-scale", action="store_false", dest="standardize", help="do not standardise")

    add = parser.add_argument_group("the model").add_argument
    add("--kernel", choices=[*KERNELS, PRECOMPUTED], help="default: linear, rbf or laplacian")
    add("--C", "-C", type=_number(float, 1e-30, 1e30), help="default: searched")
    add("--gamma", type=_number(float, 1e-30, 1e30), help="default: searched")
    add(
        "--degree",
        type=_number(int, 1, MAX_DEGREE),
        default=TrainingOptions.degree,
        help="of poly; default: %(default)s",
    )
    add(
        "--log-target",
        action=BooleanOptionalAction,
        help="learn the label's logarithm; default: searched, if it is positive and skewed",
    )
    add("--balanced", action="store_true", help="give every class the same weight")
    add(
        "--metric",
        type=lambda text: text.lower().replace("-", "_"),
        choices=CLASSIFICATION_METRICS + REGRESSION_METRICS,
        metavar="NAME",
        help=f"what the search aims for: {', '.join(CLASSIFICATION_METRICS)}; "
        f"or with --regression {', '.join(REGRESSION_METRICS)}",
    )
    add(
        "--seed",
        type=_number(int, 0, 2**32 - 1),
        default=TrainingOptions.seed,
        help="default: %(default)s",
    )

    events = parser.add_argument_group("rare events and novelty")
    events.add_argument(
        "--positive", metavar="CLASS", help="find this class, at the threshold of the best F1"
    )
    add = events.add_mutually_exclusive_group().add_argument
    add(
        "--min-recall",
        type=_number(float, 0.001, 1),
        metavar="R",
        help="find at least this share of it",
    )
    add("--min-precision", type=_number(float, 0.001, 1), metavar="P", help="be right this often")
    add = events.add_argument
    add("--one-class", action="store_true", help="learn what is usual, with no label")
    add(
        "--nu",
        type=_number(float, 1e-6, 0.999),
        help=f"share of false alarms; default: {DEFAULT_NU}",
    )

    add = parser.add_argument_group("large files").add_argument
    add(
        "--max-time", type=_number(float, 0.001, 10**9), metavar="SECONDS", help="for the whole run"
    )
    add("--approximate", action="store_true", help="a linear machine on Nyström features")
    add(
        "--components",
        type=_number(int, 2, MAX_COMPONENTS),
        default=0,
        metavar="N",
        help="of those features",
    )
    add(
        "--search-rows",
        type=_number(int, 50, 10**9),
        default=TrainingOptions.search_rows,
        metavar="N",
        help="search on a sample of this size; default: %(default)s",
    )
    add("--threads", type=_number(int, 1, 4096), metavar="N", help="default: every core")
    add("--scheduler", metavar="ADDRESS", help="search and fit on this Dask cluster")


def _settle_training(parser: ArgumentParser, args: Namespace) -> None:
    from svm_kernels.kernel import KERNELS

    parameters = () if args.kernel == PRECOMPUTED else KERNELS[args.kernel or "rbf"].parameters
    wanted = {
        "--positive": args.positive,
        "--min-recall": args.min_recall,
        "--min-precision": args.min_precision,
    }
    about_events = [flag for flag, value in wanted.items() if value is not None]
    if args.one_class:
        _settle_novelty(parser, args, about_events)
    elif args.nu:
        parser.error("--nu needs --one-class")
    if args.regression and about_events:
        parser.error(f"{about_events[0]} is for classes, not for --regression")
    metrics = REGRESSION_METRICS if args.regression else CLASSIFICATION_METRICS
    usual = "average_precision" if about_events else "balanced_accuracy" if args.balanced else None
    args.is_metric_open = not (args.metric or usual or args.regression or args.one_class)
    args.metric = args.metric or usual or metrics[0]
    args.needs_threshold = bool(about_events) or args.metric == "average_precision"
    if args.regression and args.balanced:
        parser.error("--balanced is for classes, not for --regression")
    if args.log_target and not args.regression:
        parser.error("--log-target needs --regression")
    if args.metric not in metrics:
        parser.error(
            f"--metric {args.metric} {'rules out' if args.regression else 'needs'} --regression"
        )
    if args.gamma and "gamma" not in parameters:
        parser.error(f"the {args.kernel} kernel has no --gamma")
    if args.degree != TrainingOptions.degree and "degree" not in parameters:
        parser.error("--degree needs --kernel poly")
    if args.components and not args.approximate:
        parser.error("--components needs --approximate")


def _settle_novelty(parser: ArgumentParser, args: Namespace, about_events: list[str]) -> None:
    others = ("regression", "balanced", "metric", "C", "approximate")
    if clashes := about_events + [f"--{name}" for name in others if getattr(args, name)]:
        parser.error(f"--one-class rules out {clashes[0]}")
    args.nu = args.nu or DEFAULT_NU


def _add_predicting(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="default: standard output")
    add("--probabilities", action="store_true", help="add each class's probability")
    add("--scores", action="store_true", help="add the decision values")
    add("--reasons", type=_number(int, 1, 1000), metavar="K", help="add the K strongest columns")
    add("--interval", type=_number(float, 0.01, 0.99), metavar="P", help="add bounds, such as 0.9")
    add(
        "--threshold",
        type=_number(float, 0, 1),
        metavar="P",
        help="of two classes, predict the second (or --positive) from this probability up",
    )
    add("--extrapolate", action="store_true", help="answer even if a column is unlike training's")
    _add_columns(parser, "--keep", "copy this column, such as an id, to the output")


def _add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading DATA")
    add = group.add_argument
    add("--header-rows", type=_number(int, 0, 10), default=1, metavar="N", help="default: 1")
    no_header: dict[str, Any] = {"action": "store_const", "const": 0, "dest": "header_rows"}
    add("--no-header", **no_header, help="there is none: name the columns 1, 2, 3, ...")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , in numbers such as 1,234")
    add("--dates", choices=DATE_ORDERS, help="how to read 01/02/24")
    add("--century", type=_number(int, 1, 9900), metavar="YEAR", help="two-digit years start here")
    add("--zone", type=_zone, action="append", default=[], metavar="NAME=HOURS", help="as IST=5.5")
    add("--missing", action="append", default=[], metavar="WORD", help="a further word for a gap")
    add("--encoding", type=_encoding, metavar="NAME", help="such as cp1252; default: UTF-8")
    add("--sheet", metavar="NAME", help="of a workbook, by name or number; default: first visible")
    _add_index_base(group)


def _add_index_base(group: Any) -> None:
    add = partial(group.add_mutually_exclusive_group().add_argument, dest="zero_based")
    add("--zero-based", action="store_true", default=None, help="LIBSVM indices start at 0")
    add("--one-based", action="store_false", default=None, help="at 1; default: as in training")


def _zone(text: str) -> tuple[str, float]:
    name, _, hours = text.partition("=")
    return name.lower(), _number(float, -24, 24)(hours)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ArgumentTypeError(f"{name!r} is not the name of a text encoding") from None
    return name
