"""Figures of what is minimised, and how fast the solvers get there."""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from svm_datasets import blobs, worked_example
from svm_estimators import SVC, LinearSVC, PegasosSVC
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_kernels.arrays import Floats, Indices
from svm_plots import FAINT
from svm_solvers import Stopping, classification, losses, objectives, solve
from svm_solvers.linear import Design, pegasos
from svm_solvers.textbook import textbook_smo

from svm_figures.findings import Findings

_PEGASOS_STEPS, _PEGASOS_SEEDS = 100_000, 5
_TIMED_SIZES = 500 * 2 ** np.arange(7)


def _two_blobs(n_rows: int = 1000) -> tuple[Floats, Indices]:
    X, codes = blobs(n_rows, radius=1)
    return X, 2 * codes - 1


def loss_curves(figure: Figure) -> Findings:
    """The hinge is a convex bound on the count of mistakes, and is 0 beyond the margin."""
    ax, margins = figure.subplots(), np.linspace(-2, 2.5, 901)
    named = {
        "hinge": losses.hinge,
        "squared hinge": losses.squared_hinge,
        "logistic": losses.logistic,
        "0-1": losses.zero_one,
    }
    for (name, loss), dashes in zip(named.items(), ("-", "--", "-.", ":"), strict=True):
        ax.plot(margins, loss(margins), dashes, lw=2, label=name.capitalize())
    ax.set(xlabel="Functional margin y·f(x)", ylabel="Loss", xlim=(-2, 2.5), ylim=(-0.1, 3.5))
    ax.legend()
    at = [-2, -1, -0.5, 0, 0.5, 1, 2]
    return {"margin": {"y·f": at}} | {name: {"loss": loss(at)} for name, loss in named.items()}


def smo(figure: Figure) -> Findings:
    """Textbook SMO closes the KKT gap in a zigzag, and the last digits can be slow."""
    cases = {
        "Eight points, hard margin": (*worked_example(), Kernel("linear"), np.inf),
        "Two blobs of 500, RBF, C = 1": (*_two_blobs(), Kernel("rbf", gamma=0.5), 1.0),
    }
    findings = {}
    for ax, (name, (X, y, kernel, C)) in zip(figure.subplots(1, 2), cases.items(), strict=True):
        run = textbook_smo(kernel_matrix(kernel, X), y, C, tol=1e-6, max_steps=200_000)
        gaps = np.array([*(step.gap for step in run.steps), run.gap])
        ax.semilogy(gaps, lw=1)
        ax.axhline(1e-3, color=FAINT, ls="--", lw=0.8, label="The default tolerance")
        ax.set(title=name, xlabel="Steps", ylabel="KKT gap")
        ax.locator_params(axis="x", nbins=5)
        ax.legend()
        fast = solve(gram_of(kernel, X), classification(y, C), Stopping(tol=1e-6))
        findings[name] = {
            "steps to 1e-3": int(np.argmax(gaps < 1e-3)),
            "to 1e-6": run.n_steps,
            "dual": run.objective,
            "the fast solver's steps": fast.n_steps,
            "its dual": -fast.objective,
        }
    return findings


def pegasos_error(figure: Figure) -> Findings:
    """Pegasos's distance from the optimum falls at least as fast as 1 / steps."""
    X, y = _two_blobs()
    ax, findings = figure.subplots(), {}
    for strength, marker in (0.01, "o"), (0.1, "s"):
        exact = LinearSVC(loss="hinge", C=1 / (strength * len(y)), tol=1e-8).fit(X, y)
        w, b = exact.coef_[0], exact.intercept_[0]
        best = objectives.regularised_risk(X, y, w, b, strength, penalize_intercept=True)
        run = partial(pegasos, Design(X), y, strength, _PEGASOS_STEPS, average=0, n_records=26)
        runs = [run(seed=seed) for seed in range(_PEGASOS_SEEDS)]
        steps, errors = runs[0].recorded_steps, np.mean([r.objectives for r in runs], axis=0) - best
        ax.loglog(steps, errors, marker=marker, ms=3, label=f"λ = {strength:g}")
        late = steps >= 100
        findings[f"λ = {strength:g}"] = {
            "optimum": best,
            "steps": steps[-1],
            "last error": errors[-1],
            "log-log slope": np.polyfit(np.log(steps[late]), np.log(errors[late]), 1)[0],
        }
    ax.loglog(steps, 1 / steps, "--", color=FAINT, lw=0.8, label="1 / steps")
    ax.set(xlabel="Steps", ylabel="Objective above the optimum")
    ax.set_title(f"Two blobs of 500: the last iterate, mean of {_PEGASOS_SEEDS} seeds")
    ax.legend()
    return findings


def fit_time(figure: Figure) -> Findings:
    """A kernel machine's time grows faster than the rows, and a linear machine's does not."""
    sizes = _TIMED_SIZES
    rbf = Kernel("rbf", gamma=0.5)
    fits: dict[str, tuple[Callable[[Floats, Indices], Any], Indices]] = {
        "Textbook SMO, RBF": (lambda X, y: textbook_smo(kernel_matrix(rbf, X), y, 1), sizes[:3]),
        "SVC, RBF": (SVC(gamma=rbf.gamma).fit, sizes),
        "LinearSVC": (LinearSVC().fit, sizes),
        "PegasosSVC": (PegasosSVC(n_steps=_PEGASOS_STEPS).fit, sizes),
    }
    ax, findings = figure.subplots(), {}
    for (name, (fit, counts)), marker in zip(fits.items(), "o^sD", strict=True):
        calls = (partial(fit, *_two_blobs(count)) for count in counts)
        # The first of the two runs also loads the compiled code.
        seconds = [min(timeit.repeat(call, repeat=2, number=1)) for call in calls]
        ax.loglog(counts, seconds, marker=marker, ms=4, label=name)
        exponent = np.polyfit(np.log(counts[-3:]), np.log(seconds[-3:]), 1)[0]
        findings[name] = {"rows": counts, "seconds": np.round(seconds, 4), "exponent": exponent}
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    ax.set_xticks([], minor=True)
    ax.set(xlabel="Training rows (two overlapping blobs)", ylabel="Seconds to fit, best of two")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return findings
