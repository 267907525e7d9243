"""Every figure by name, and how one is saved."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from svm_plots import STYLE

from svm_figures import by_hand, classes, kernels, optimisation, tuning
from svm_figures.findings import Findings

_DPI = 100


@dataclass(frozen=True)
class Entry:
    """A function that draws on a figure and returns its numbers, and that figure's inches."""

    draw: Callable[[Figure], Findings]
    size: tuple[float, float]

    def save(self, path: Path) -> Findings:
        with mpl.rc_context(STYLE):
            figure = Figure(self.size)
            findings = self.draw(figure)
            figure.savefig(path, dpi=_DPI)
        return findings


FIGURES = {
    "separators": Entry(by_hand.separators, (8.4, 4.2)),
    "margins": Entry(by_hand.margins, (8.4, 4.2)),
    "guesses": Entry(by_hand.guesses, (8.4, 4.2)),
    "soft-margin": Entry(by_hand.soft_margin, (9.6, 3.5)),
    "losses": Entry(optimisation.loss_curves, (5.6, 3.4)),
    "smo": Entry(optimisation.smo, (8.4, 3.2)),
    "pegasos": Entry(optimisation.pegasos_error, (5.6, 3.9)),
    "lift": Entry(kernels.lift, (9.0, 3.2)),
    "kernels": Entry(kernels.kernels, (9.0, 3.1)),
    "moons": Entry(tuning.moons_panels, (8.4, 7.4)),
    "rings": Entry(tuning.rings_panels, (7.8, 8.6)),
    "validation": Entry(tuning.validation, (9.6, 3.8)),
    "cost": Entry(tuning.cost, (9.0, 2.8)),
    "multiclass": Entry(classes.schemes, (8.0, 4.4)),
    "digits": Entry(classes.digits, (9.0, 4.2)),
    "probabilities": Entry(classes.probabilities, (9.6, 3.6)),
    "fit-time": Entry(optimisation.fit_time, (6.4, 4.0)),
}
