"""The look of every picture: colours, markers and Matplotlib settings."""

from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler

#: Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness: blue,
#: vermilion, green, orange, purple, sky blue, yellow and (for their black) dark grey.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#F0E442", "#555555")
#: Classes differ in shape too. Seven shapes against eight colours give 56 different pairs.
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
INK = "#222222"
FAINT = "#888888"

#: Settings for `matplotlib.rc_context(STYLE)`, which make other pictures match these.
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "figure.figsize": (6.0, 4.5),
    "font.size": 10,
    "image.cmap": "viridis",
    "legend.edgecolor": "#DDDDDD",
    "legend.fontsize": 9,
    "legend.framealpha": 0.9,
    "savefig.dpi": 120,
}

_LONGEST_LABEL = 32


def as_text(label: object) -> str:
    r"""Return a label that Matplotlib shows as typed, on one line, shortened if very long.

    >>> print(as_text("$5 to $10"))
    \$5 to \$10
    """
    text = " ".join(str(label).split())
    if len(text) > _LONGEST_LABEL:
        half = _LONGEST_LABEL // 2
        text = f"{text[: half - 1]}…{text[-half:]}"
    return text.replace("$", r"\$")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure in the style."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # Callers with their own figures never need pyplot's state.

    with mpl.rc_context(STYLE):
        return plt.subplots()[1]
