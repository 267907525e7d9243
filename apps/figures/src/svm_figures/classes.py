"""Figures of many classes, of real images, and of probabilities."""

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from svm_calibration import brier_score, log_loss
from svm_datasets import blobs
from svm_estimators import SVC
from svm_multiclass import OneVsOne
from svm_plots import MARKERS, PALETTE, plot_decision_regions, plot_platt, plot_reliability

from svm_figures.findings import Findings
from svm_figures.samples import tumour_sample, zeros_and_ones

_UNCLEAR = (*to_rgba_array("#999999")[0, :3], 0.55)


def schemes(figure: Figure) -> Findings:
    """One-vs-rest leaves regions to no machine or to several; one-vs-one almost never ties."""
    X, y = blobs(300, n_classes=3, radius=2.5, seed=1)
    low, high = X.min(axis=0) - 0.5, X.max(axis=0) + 0.5
    mesh = np.stack(np.meshgrid(*np.linspace(low, high, 500).T), axis=-1).reshape(-1, 2)
    rest = SVC(kernel="linear", multi_class="ovr").fit(X, y)
    pairs = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    claims = (rest.decision_function(mesh) > 0).sum(axis=1)
    # scikit-learn's sign favours the earlier class of a pair, and the scheme's the later.
    cycles = OneVsOne(3).votes(-pairs.decision_function(mesh)).max(axis=1) == 1

    tints = np.vstack([to_rgba_array(PALETTE[:3], 0.16), _UNCLEAR])
    cases = {"One-vs-rest": (rest, claims != 1), "One-vs-one": (pairs, cycles)}
    left, right = figure.subplots(1, 2, sharey=True)
    for ax, (name, (model, unclear)) in zip((left, right), cases.items(), strict=True):
        image = tints[np.where(unclear, 3, model.predict(mesh))].reshape(500, 500, 4)
        ax.imshow(image, origin="lower", aspect="auto", extent=(low[0], high[0], low[1], high[1]))
        for k in range(3):
            style = {"color": PALETTE[k], "marker": MARKERS[k], "ec": "white", "lw": 0.3}
            ax.scatter(*X[y == k].T, s=14, label=f"Class {k}", **style)
        ax.set(title=f"{name}: {unclear.mean():.2%} unclear", xlabel="x₁", ylabel="x₂")
        ax.label_outer()
    if cycles.any():
        arrow, where = {"arrowstyle": "->", "shrinkB": 3}, mesh[cycles].mean(axis=0)
        right.annotate(
            "A cycle of votes", where, (0.6, 0.04), textcoords="axes fraction", arrowprops=arrow
        )
    handles = [*right.collections, Patch(fc=_UNCLEAR, label="No single claim, or a tied vote")]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
    claimed = {"share claimed by none": np.mean(claims == 0), "by several": np.mean(claims > 1)}
    return {"one-vs-rest": claimed, "one-vs-one": {"share with a cycle of votes": cycles.mean()}}


def digits(figure: Figure) -> Findings:
    """A few images of 0 and 1 hold up the whole boundary."""
    sample = zeros_and_ones()
    models = {f"C = {C:g}": SVC(kernel="linear", C=C, tol=1e-6) for C in (0.1, 1, 10)}
    findings = {name: {"rows": len(sample.y)} | sample.report(m) for name, m in models.items()}
    model = models["C = 1"]
    plane, gallery = figure.subfigures(1, 2, squeeze=False, width_ratios=(1.8, 1))[0]
    ax = plane.subplots()
    plot_decision_regions(model, sample.X, sample.y, margins=False, legend=False, ax=ax)
    plane.legend(loc="outside lower center", ncols=3, frameon=False)
    plane.suptitle("A slice through the 64 pixels", fontsize=11)
    gallery.suptitle(f"The {len(model.support_)} support vectors, with 1000 α", fontsize=11)
    axes = gallery.subplots(-(-len(model.support_) // 4), 4).ravel()
    for ax in axes:
        ax.set_axis_off()
    for ax, row, beta in zip(axes, model.support_, model.dual_coef_[0], strict=False):
        ax.imshow(sample.X[row].reshape(8, 8), cmap="gray_r")
        ax.set_title(f"{1000 * abs(beta):.2g}", color=PALETTE[sample.y[row]], fontsize=9, pad=2)
    return findings


def probabilities(figure: Figure) -> Findings:
    """A sigmoid fitted to held-out decision values turns them into probabilities."""
    sample = tumour_sample().standardised()
    model = SVC(C=30, gamma=0.001, probability=True).fit(sample.X, sample.y)
    y, names = sample.y_test > 0, np.where(sample.y_test > 0, "malignant", "benign")
    values = model.decision_function(sample.X_test)
    chances, (slope, offset) = model.predict_proba(sample.X_test)[:, 1], model.platt_[0]
    left, right = figure.subplots(1, 2, width_ratios=(1.7, 1))
    plot_platt(names, values, slope, offset, ax=left).set_title("Platt's sigmoid, on test tumours")
    plot_reliability(names, chances, n_bins=5, ax=right).set_title("Reliability")
    scores = {"log loss": log_loss(y, chances), "Brier score": brier_score(y, chances)}
    return {"sigmoid": {"A": slope, "B": offset}, "test": scores}
