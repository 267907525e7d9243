"""The `svm-figures` command, and every figure by name."""

import argparse
import inspect
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from svm_console import exit_status
from svm_plots import STYLE

from svm_figures import by_hand, classes, kernels, optimisation, tuning
from svm_figures.findings import show
from svm_figures.pitfalls import PITFALLS

#: For each name, a function that draws on a figure and returns its numbers; and the inches.
FIGURES = {
    "separators": (by_hand.separators, (8.4, 4.2)),
    "margins": (by_hand.margins, (8.4, 4.2)),
    "guesses": (by_hand.guesses, (8.4, 4.2)),
    "soft-margin": (by_hand.soft_margin, (9.6, 3.5)),
    "losses": (optimisation.loss_curves, (5.6, 3.4)),
    "smo": (optimisation.smo, (8.4, 3.2)),
    "pegasos": (optimisation.pegasos_error, (5.6, 3.9)),
    "lift": (kernels.lift, (9.0, 3.2)),
    "kernels": (kernels.kernels, (9.0, 3.1)),
    "moons": (tuning.moons_panels, (8.4, 7.4)),
    "rings": (tuning.rings_panels, (7.8, 8.6)),
    "validation": (tuning.validation, (9.6, 3.8)),
    "cost": (tuning.cost, (9.0, 2.8)),
    "multiclass": (classes.schemes, (8.0, 4.4)),
    "digits": (classes.digits, (9.0, 4.2)),
    "probabilities": (classes.probabilities, (9.6, 3.6)),
    "fit-time": (optimisation.fit_time, (6.4, 4.0)),
}
_DPI = 100


def _parser() -> argparse.ArgumentParser:
    names = {name: inspect.getdoc(draw) for name, (draw, _) in FIGURES.items()}
    names["pitfalls"] = "No picture: run each classic mistake beside the right way."
    parser = argparse.ArgumentParser(
        prog="svm-figures",
        description="Draw the figures of the guide, and print the numbers behind each.",
        epilog="names:\n" + "\n".join(f"  {name:<14} {text}" for name, text in names.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="default: every figure")
    add("--out", type=Path, default="output/figures", metavar="DIR", help="default: %(default)s")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Draw or run what is named, and return the exit status."""
    return exit_status("svm-figures", lambda: _run(arguments))


def _run(arguments: Sequence[str] | None) -> None:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    known = [*FIGURES, "pitfalls"]
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no figure {unknown[0]!r}. Choose from: {', '.join(known)}.")
    for name in dict.fromkeys(options.names or FIGURES):
        if name == "pitfalls":
            for count, pitfall in enumerate(PITFALLS, 1):
                show(f"{count}. {inspect.getdoc(pitfall)}".replace("\n\n", "\n"), pitfall())
            continue
        options.out.mkdir(parents=True, exist_ok=True)
        (draw, inches), path = FIGURES[name], options.out / f"{name}.png"
        with mpl.rc_context(STYLE):
            figure = Figure(inches)
            findings = draw(figure)
            figure.savefig(path, dpi=_DPI)
        show(f"{path}\n{inspect.getdoc(draw)}", findings)
