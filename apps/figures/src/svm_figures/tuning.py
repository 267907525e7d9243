"""Figures of what C and γ do, and how to choose them."""

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from svm_datasets import moons, rings
from svm_estimators import SVC
from svm_kernels import Kernel
from svm_kernels.arrays import Floats
from svm_plots import plot_decision_regions, plot_grid
from svm_selection import Classification, Grid, search_grid, stratified_folds
from svm_solvers.textbook import Hyperplane

from svm_figures.findings import Findings
from svm_figures.samples import Sample, drawn_twice, overlapping_blobs

FINE_CS, FINE_GAMMAS = np.logspace(-1, 4, 11), np.logspace(-2, 2, 9)


def _panels(figure: Figure, sample: Sample) -> Findings:
    axes, findings = figure.subplots(3, 3, sharex=True, sharey=True), {}
    for row, gamma in zip(axes, (0.1, 1, 30), strict=True):
        for ax, C in zip(row, (0.1, 1, 100), strict=True):
            name, model = f"γ = {gamma:g}, C = {C:g}", SVC(C=C, gamma=gamma)
            findings[name] = sample.report(model)
            support, train, test = findings[name].values()
            plot_decision_regions(
                model, sample.X, sample.y, margins=False, support=False, legend=False, ax=ax
            )
            ax.set_title(f"{name}\n{support} SVs, train {train:.3f}, test {test:.3f}", fontsize=10)
            ax.label_outer()
    return findings


def moons_panels(figure: Figure) -> Findings:
    """Moons, from too stiff at the top left to memorised at the bottom right."""
    return _panels(figure, drawn_twice(moons, noise=0.25))


def rings_panels(figure: Figure) -> Findings:
    """Noisy rings, at the same values of C and γ."""
    return _panels(figure, drawn_twice(rings, noise=0.2))


def fine_grids(sample: Sample) -> tuple[Floats, Grid]:
    """Return the training accuracy of each setting, and the search by five folds."""
    kernels = [Kernel("rbf", gamma) for gamma in FINE_GAMMAS.tolist()]
    task = Classification((sample.y > 0).astype(np.int64), np.ones(len(sample.y)))
    held_out = search_grid(sample.X, task, stratified_folds(sample.y), FINE_CS.tolist(), kernels)
    fits = (SVC(C=C, gamma=gamma) for C in FINE_CS for gamma in FINE_GAMMAS)
    training = [fit.fit(sample.X, sample.y).score(sample.X, sample.y) for fit in fits]
    return np.reshape(training, held_out.means.shape), held_out


def validation(figure: Figure) -> Findings:
    """Training accuracy rises to one corner, while held-out accuracy peaks along a diagonal."""
    training, grid = fine_grids(drawn_twice(moons, noise=0.25))
    left, right = figure.subplots(1, 2)
    label = "Accuracy (darkest: 0.85 or less)"
    Cs, gammas = ([float(f"{v:.2g}") for v in values] for values in (FINE_CS, FINE_GAMMAS))
    plot_grid(Cs, gammas, training, label=label, ax=left).set_title("On the training rows")
    plot_grid(Cs, gammas, grid.means, best=grid.best, label=label, ax=right)
    right.set_title("On held-out folds (the best is framed)")
    for ax in left, right:
        ax.images[0].set_norm(Normalize(0.85, 1.0))  # One even scale, so that the two compare.
    perfect = grid.means[training == 1]
    good_Cs, good_gammas = np.nonzero(grid.means > grid.means.max() - 0.0251)
    i, j = grid.best
    return {
        "best held out": {"C": FINE_CS[i], "γ": FINE_GAMMAS[j], "accuracy": grid.means[i, j]},
        "within 0.025 of it": {
            "settings": len(good_Cs),
            "correlation of log C with log γ": np.corrcoef(good_Cs, good_gammas)[0, 1],
        },
        "perfect in training": {
            "settings": len(perfect),
            "held-out accuracy from": perfect.min(),
            "to": perfect.max(),
        },
    }


def cost(figure: Figure) -> Findings:
    """A higher C narrows the margin and needs fewer support vectors, up to a point."""
    sample, Cs = overlapping_blobs(), np.logspace(-3, 3, 25)
    reports = []
    for C in Cs:
        model = SVC(kernel="linear", C=C, tol=1e-6)
        reports.append(sample.report(model) | {"width": Hyperplane(model.coef_[0], 0).width})
    limits = {"width": (0, None), "support vectors": (0, None), "test accuracy": (0.5, 1)}
    for ax, name in zip(figure.subplots(1, 3), limits, strict=True):
        ax.semilogx(Cs, [report[name] for report in reports], marker="o", ms=3)
        ax.set(xlabel="C", ylabel=name.capitalize(), ylim=limits[name])
    return {f"C = {C:g}": report for C, report in zip(Cs[::4], reports[::4], strict=True)}
