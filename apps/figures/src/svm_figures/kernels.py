"""Figures of what a kernel does to the boundary."""

import numpy as np
from matplotlib.figure import Figure
from svm_datasets import rings
from svm_estimators import SVC
from svm_kernels import Kernel, polynomial_features
from svm_kernels.kernel import KernelName
from svm_plots import INK, MARKERS, PALETTE, plot_decision_regions

from svm_figures.findings import Findings
from svm_figures.samples import drawn_twice, many_moons


def lift(figure: Figure) -> Findings:
    """No line separates two rings, but a plane does after they are squared."""
    sample = drawn_twice(rings, noise=0.1)
    X, y = sample.X, sample.y
    line, curve = SVC(kernel="linear"), SVC(kernel="poly", degree=2, gamma=1, C=10, tol=1e-8)
    findings = {"linear": sample.report(line), "degree 2": sample.report(curve)}
    left, middle, right = figure.subplots(1, 3)
    plot_decision_regions(line, X, y, support=False, margins=False, legend=False, ax=left)
    left.set(title=f"A line: test accuracy {findings['linear']['test accuracy']:.2f}", aspect=1)
    plot_decision_regions(curve, X, y, legend=False, ax=right)
    right.set(title=f"(x·z)²: test accuracy {findings['degree 2']['test accuracy']:.3f}", aspect=1)

    lifted = polynomial_features(Kernel("poly", degree=2), X)
    flat = SVC(kernel="linear", C=curve.C, tol=curve.tol).fit(lifted, y)
    (w1, w2, _), b = flat.coef_[0], flat.intercept_[0]
    for code, sign in enumerate((-1, 1)):
        u, v = lifted[y == sign, :2].T
        middle.scatter(u, v, s=16, color=PALETTE[code], marker=MARKERS[code], ec="white", lw=0.3)
    middle.plot([0, -b / w1], [-b / w2, 0], color=INK)
    middle.set(title="Lifted, the boundary is flat", xlabel="x₁²", ylabel="x₂²", aspect=1)
    difference = np.abs(flat.decision_function(lifted) - curve.decision_function(X)).max()
    flat_findings = {"w": flat.coef_[0], "b": b, "differs from the kernel by": difference}
    return findings | {"linear on φ(x)": flat_findings}


def kernels(figure: Figure) -> Findings:
    """Three kernels at their defaults, on the same moons."""
    sample, findings = many_moons(), {}
    names: dict[KernelName, str] = {"linear": "Linear", "poly": "Cubic", "rbf": "RBF"}
    for ax, (kernel, name) in zip(figure.subplots(1, 3, sharey=True), names.items(), strict=True):
        model = SVC(kernel=kernel)
        findings[str(kernel)] = report = sample.report(model)
        plot_decision_regions(model, sample.X, sample.y, support=False, legend=False, ax=ax)
        ax.set_title(f"{name}: test accuracy {report['test accuracy']:.3f}")
        ax.label_outer()
    return findings
