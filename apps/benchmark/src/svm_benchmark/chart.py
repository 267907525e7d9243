"""A run as a chart: each peer's time over ours, with a panel for each group."""

from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from svm_plots import PALETTE, STYLE

from svm_benchmark.contenders import PEERS
from svm_benchmark.report import conditions, results_by_group, three_figures
from svm_benchmark.results import Run

_INCHES_PER_CASE, _INCHES_PER_TITLE = 0.3, 0.4
_COLOURS = dict(zip(PEERS, PALETTE, strict=False))


def draw_chart(run: Run, path: Path) -> None:
    """Save the chart; if no peer ran there is nothing to compare, and no file."""
    tables = {}
    for title, results in results_by_group(run).items():
        table = pd.DataFrame([each.speedups for each in results.values()], list(results))
        if len(table := table.filter(PEERS).dropna(how="all")):
            tables[title] = table
    if not tables:
        path.unlink(missing_ok=True)
        return
    heights = [_INCHES_PER_CASE * len(table) for table in tables.values()]
    with mpl.rc_context(STYLE):
        figure = Figure((8, 1.2 + sum(heights) + _INCHES_PER_TITLE * len(tables)))
        axes = figure.subplots(len(tables), sharex=True, squeeze=False, height_ratios=heights)
        for ax, (title, table) in zip(axes[:, 0], tables.items(), strict=True):
            (table - 1).plot.barh(ax=ax, left=1, width=0.85, color=_COLOURS, legend=False)
            for bars, peer in zip(ax.containers, table, strict=True):
                labels = table[peer].map(three_figures, na_action="ignore").fillna("")
                ax.bar_label(bars, labels, padding=2, size=7)
            ax.axvline(1, color="black", linewidth=0.8)
            ax.set(title=title, xscale="log", ylim=(len(table) - 0.5, -0.5), xmargin=0.1)
        ax.set_xlabel("The peer's time over Wide Margin's")
        ax.xaxis.set_major_formatter("{x:g} ×")
        peers = {bars.get_label(): bars for ax in figure.axes for bars in ax.containers}
        figure.legend(handles=peers.values(), loc="outside lower center", ncols=3, frameon=False)
        figure.suptitle(conditions(run), size=8)
        figure.savefig(path)
