"""The `svm-worked-example` command."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from svm_console import exit_status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="svm-worked-example",
        description="Solve a support vector machine on eight points, and show every number.",
    )
    points = 'your own points instead, one to a line with the label last: "2, 0, -1"'
    guess = "your first guess at the support vectors, numbered from 0"
    parser.add_argument("--points", type=Path, metavar="FILE", help=points)
    parser.add_argument("--guess", type=int, nargs="+", metavar="POINT", help=guess)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Print the lesson, and return the exit status."""
    return exit_status("svm-worked-example", lambda: _run(arguments))


def _run(arguments: Sequence[str] | None) -> None:
    options = _parser().parse_args(arguments)
    # Imported here, so that --help does not wait for Numba.
    from svm_worked_example.lesson import lesson
    from svm_worked_example.points_file import read_points

    try:
        text = lesson(options.points and read_points(options.points), options.guess)
    except ValueError as error:
        raise ValueError(f"{options.points}: {error}" if options.points else error) from None
    print(text)
