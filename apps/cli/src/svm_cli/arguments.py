"""The command line. Only `train` imports anything heavy here, so `svm --help` is instant."""

import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from contextlib import suppress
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
_FOR_CLASSES = ("--positive", "--min-recall", "--min-precision", "--balanced")
_FOR_LABELS = ("--regression", "--metric", "--C", "--approximate")
_NEEDS = {"--nu": "--one-class", "--log-target": "--regression", "--components": "--approximate"}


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


def _number(lowest: float, highest: float, text: str) -> Any:
    """Read a number within these bounds, which is an integer if they both are."""
    is_whole = isinstance(lowest + highest, int)
    with suppress(ValueError):
        if lowest <= (value := int(text) if is_whole else float(text)) <= highest:
            return value
    noun = "an integer" if is_whole else "a number"
    raise ArgumentTypeError(f"{text!r} is not {noun} from {lowest:,g} to {highest:,}")


def _add_number(
    group: Any, flags: str, name: str, lowest: float, highest: float, purpose: str
) -> None:
    kind = partial(_number, lowest, highest)
    group.add_argument(*flags.split(), type=kind, metavar=name, help=purpose)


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
    add("--no-group", action="store_true", help="look for no groups, by ids or by likeness")
    add("--no-time", action="store_true", help="take no date, counter or clock for the time")
    add("--split-copies", action="store_true", help="let copies of a row fall on both sides")
    add("--regression", action="store_true", help="the labels are measurements, not classes")
    add("--exact-labels", action="store_true", help="keep a and A, 1 and 01, and NA as classes")
    add("--no-scale", action="store_false", dest="standardize", help="do not standardise")

    model = parser.add_argument_group("the model")
    add, number = model.add_argument, partial(_add_number, model)
    add("--kernel", choices=[*KERNELS, PRECOMPUTED], help="default: linear, rbf or laplacian")
    number("--C -C", "C", 1e-30, 1e30, "default: searched")
    number("--gamma", "GAMMA", 1e-30, 1e30, "default: searched")
    number("--degree", "DEGREE", 1, MAX_DEGREE, "of poly; default: %(default)s")
    purpose = "learn the label's logarithm; default: searched, if it is positive and skewed"
    add("--log-target", action=BooleanOptionalAction, help=purpose)
    add("--balanced", action="store_true", help="give every class the same weight")
    add(
        "--metric",
        type=lambda text: text.lower().replace("-", "_"),
        choices=CLASSIFICATION_METRICS + REGRESSION_METRICS,
        metavar="NAME",
        help=f"what the search aims for: {', '.join(CLASSIFICATION_METRICS)}; "
        f"or with --regression {', '.join(REGRESSION_METRICS)}",
    )
    number("--seed", "SEED", 0, 2**32 - 1, "default: %(default)s")

    events = parser.add_argument_group("rare events and novelty")
    add, aims = events.add_argument, events.add_mutually_exclusive_group()
    add("--positive", metavar="CLASS", help="find this class, at the threshold of the best F1")
    _add_number(aims, "--min-recall", "R", 0.001, 1, "find at least this share of it")
    _add_number(aims, "--min-precision", "P", 0.001, 1, "be right this often")
    add("--one-class", action="store_true", help="learn what is usual, with no label")
    _add_number(events, "--nu", "NU", 1e-6, 0.999, f"share of false alarms; default: {DEFAULT_NU}")

    large = parser.add_argument_group("large files")
    add, number = large.add_argument, partial(_add_number, large)
    number("--max-time", "SECONDS", 0.001, 10**9, "for the whole run")
    add("--approximate", action="store_true", help="a linear machine on Nyström features")
    number("--components", "N", 2, MAX_COMPONENTS, "of those features")
    number("--search-rows", "N", 50, 10**9, "search on a sample of this size; default: %(default)s")
    number("--threads", "N", 1, 4096, "default: every core")
    add("--scheduler", metavar="ADDRESS", help="search and fit on this Dask cluster")
    names = ("degree", "seed", "components", "search_rows")
    parser.set_defaults(**{name: getattr(TrainingOptions, name) for name in names})


def _settle_training(parser: ArgumentParser, args: Namespace) -> None:
    from svm_kernels.kernel import KERNELS

    parameters = () if args.kernel == PRECOMPUTED else KERNELS[args.kernel or "rbf"].parameters
    metrics = REGRESSION_METRICS if args.regression else CLASSIFICATION_METRICS
    values = {f"--{name.replace('_', '-')}": value for name, value in vars(args).items()}
    given = {flag for flag, value in values.items() if value not in (None, False)}
    for flag in _FOR_CLASSES + _FOR_LABELS:
        if flag in given and args.one_class:
            parser.error(f"--one-class rules out {flag}")
        if flag in given and flag in _FOR_CLASSES and args.regression:
            parser.error(f"{flag} is for classes, not for --regression")
    for flag, needed in _NEEDS.items():
        if flag in given and needed not in given:
            parser.error(f"{flag} needs {needed}")
    if args.metric and args.metric not in metrics:
        relation = "rules out" if args.regression else "needs"
        parser.error(f"--metric {args.metric} {relation} --regression")
    if args.gamma and "gamma" not in parameters:
        parser.error(f"the {args.kernel} kernel has no --gamma")
    if args.degree != TrainingOptions.degree and "degree" not in parameters:
        parser.error("--degree needs --kernel poly")
    args.nu = args.nu or (DEFAULT_NU if args.one_class else None)


def _add_predicting(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="default: standard output")
    add("--probabilities", action="store_true", help="add each class's probability")
    add("--scores", action="store_true", help="add the decision values")
    _add_number(parser, "--reasons", "K", 1, 1000, "add the K strongest columns")
    _add_number(parser, "--interval", "P", 0.01, 0.99, "add bounds, such as 0.9")
    purpose = "of two classes, predict the second (or --positive) from this probability up"
    _add_number(parser, "--threshold", "P", 0.0, 1, purpose)
    add("--extrapolate", action="store_true", help="answer even if a column is unlike training's")
    _add_columns(parser, "--keep", "copy this column, such as an id, to the output")


def _add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading DATA")
    add = group.add_argument
    add("--header-rows", type=partial(_number, 0, 10), default=1, metavar="N", help="default: 1")
    no_header: dict[str, Any] = {"action": "store_const", "const": 0, "dest": "header_rows"}
    add("--no-header", **no_header, help="there is none: name the columns 1, 2, 3, ...")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , in numbers such as 1,234")
    add("--dates", choices=DATE_ORDERS, help="how to read 01/02/24")
    _add_number(group, "--century", "YEAR", 1, 9900, "two-digit years start here")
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
    return name.lower(), _number(-24.0, 24, hours)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ArgumentTypeError(f"{name!r} is not the name of a text encoding") from None
    return name
