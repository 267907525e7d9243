"""A run as a chart: each peer's time over ours, case by case."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from svm_plots import PALETTE, STYLE

from svm_benchmark.cases import GROUPS
from svm_benchmark.contenders import PEERS
from svm_benchmark.report import conditions, three_figures
from svm_benchmark.results import Run

# A group's title with no bars, or a case's name with its speed-up over each peer.
_Line = tuple[str, dict[str, float]]

_LONGEST_COLUMN = 30
_INCHES_PER_LINE = 0.27


def draw_chart(run: Run, path: Path) -> None:
    """Save the chart; if no peer ran there is nothing to compare, and no file."""
    blocks = _blocks(run)
    if not blocks:
        path.unlink(missing_ok=True)
        return
    n_lines = sum(map(len, blocks))
    columns: list[list[_Line]] = [[], []] if n_lines > _LONGEST_COLUMN else [[]]
    for block in blocks:
        columns[-1 if len(columns[0]) + len(block) / 2 > n_lines / 2 else 0] += block
    height = max(map(len, columns))
    speedups = [value for block in blocks for _, bars in block for value in bars.values()]
    with mpl.rc_context(STYLE):
        figure = Figure((2 + 5 * len(columns), 1.6 + _INCHES_PER_LINE * height))
        for ax, lines in zip(
            figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True
        ):
            _draw_column(ax, lines)
            ax.set(xlim=(min(1.4, *speedups) / 2, max(5, *speedups) * 2), ylim=(height - 0.4, -0.7))
        shown = {peer for block in blocks for _, bars in block for peer in bars}
        handles = [Patch(color=PALETTE[k], label=p) for k, p in enumerate(PEERS) if p in shown]
        figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
        figure.suptitle(conditions(run), size=8)
        figure.savefig(path)


def _blocks(run: Run) -> list[list[_Line]]:
    blocks = []
    for group in GROUPS.values():
        results = {c.name: run.results[c.name] for c in group.cases if c.name in run.results}
        lines: list[_Line] = [
            (name, bars)
            for name, result in results.items()
            if (bars := {peer: speedup for peer in PEERS if (speedup := result.speedup(peer))})
        ]
        if lines:
            blocks.append([(group.title, {}), *lines])
    return blocks


def _draw_column(ax: Axes, lines: list[_Line]) -> None:
    for position, (name, bars) in enumerate(lines):
        if not bars:
            place, paper = ax.get_yaxis_transform(), {"color": "white", "pad": 1}
            ax.text(0, position, name, transform=place, va="center", weight="bold", bbox=paper)
        for slot, (peer, speedup) in enumerate(bars.items()):
            y = position + 0.42 * (slot - (len(bars) - 1) / 2)
            ax.barh(y, speedup - 1, 0.4, left=1, color=PALETTE[PEERS.index(peer)])
            ax.text(max(speedup, 1) * 1.06, y, three_figures(speedup), va="center", size=7)
    cases = {position: name for position, (name, bars) in enumerate(lines) if bars}
    ax.set_yticks(list(cases), list(cases.values()), size=9)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlabel="The peer's time over Wide Margin's")
    ax.xaxis.set_major_formatter("{x:g} ×")
    ax.tick_params(which="minor", labelbottom=False)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
