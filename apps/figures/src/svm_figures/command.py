"""The `svm-figures` command."""

import argparse
import inspect
from collections.abc import Sequence
from pathlib import Path

from svm_console import exit_status

from svm_figures.catalogue import FIGURES
from svm_figures.findings import Findings, lines
from svm_figures.pitfalls import PITFALLS


def _parser() -> argparse.ArgumentParser:
    names = {name: inspect.getdoc(entry.draw) for name, entry in FIGURES.items()}
    names["pitfalls"] = "No picture: run each classic mistake beside the right way."
    parser = argparse.ArgumentParser(
        prog="svm-figures",
        description="Draw the figures of the guide, and print the numbers behind each.",
        epilog="names:\n" + "\n".join(f"  {name:<14} {text}" for name, text in names.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every figure")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("output/figures"),
        metavar="DIR",
        help="default: %(default)s",
    )
    return parser


def _show(heading: str, findings: Findings) -> None:
    print(heading, *lines(findings), "", sep="\n", flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    """Draw or run what is named, and return the exit status."""
    return exit_status("svm-figures", lambda: _run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    known = [*FIGURES, "pitfalls"]
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no figure {unknown[0]!r}. Choose from: {', '.join(known)}.")
    for name in dict.fromkeys(options.names or FIGURES):
        if name == "pitfalls":
            for count, pitfall in enumerate(PITFALLS, 1):
                _show(f"{count}. {inspect.getdoc(pitfall)}".replace("\n\n", "\n"), pitfall())
            continue
        path = options.out / f"{name}.png"
        options.out.mkdir(parents=True, exist_ok=True)
        findings = FIGURES[name].save(path)
        _show(f"{path}\n{inspect.getdoc(FIGURES[name].draw)}", findings)
    return 0
