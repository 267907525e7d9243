"""The `svm-worked-example` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

_BROKEN_PIPE = 141  # A shell reports 128 plus the number of SIGPIPE.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="svm-worked-example",
        description="Solve a support vector machine on eight points, and show every number.",
    )
    parser.add_argument(
        "--points",
        type=Path,
        metavar="FILE",
        help='your own points instead, one to a line with the label last: "2, 0, -1"',
    )
    parser.add_argument(
        "--guess",
        type=int,
        nargs="+",
        metavar="POINT",
        help="your first guess at the support vectors, numbered from 0",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Print the lesson, and return the exit status."""
    try:
        try:
            return _run(arguments)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return _BROKEN_PIPE


def _run(arguments: Sequence[str] | None) -> int:
    options = _parser().parse_args(arguments)
    # Imported here, so that --help does not wait for Numba.
    from svm_worked_example.lesson import blocks, eight_points, own_points
    from svm_worked_example.points_file import read_points

    try:
        if options.points is None:
            sections = eight_points(options.guess)
        else:
            sections = own_points(read_points(options.points), options.guess)
        text = "\n\n".join(blocks(sections))
    except (OSError, ValueError) as error:
        where = f"{options.points}: " if options.points else ""
        print(f"svm-worked-example: {where}{getattr(error, 'strerror', error)}", file=sys.stderr)
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A Windows pipe's default has no α.
    print(text)
    return 0
