"""The numbers behind a figure or a pitfall, and how they are printed."""

from typing import Any

import numpy as np

#: For each case, such as "C = 1", its named values.
Findings = dict[str, dict[str, Any]]


def written(value: Any) -> str:
    """Write a word, a count, a number or a vector.

    >>> written([2 / 3, 1.0, -1e-15, 1.5e-5]), written(12345)
    ('(0.6667, 1, 0, 1.5e-05)', '12,345')
    """
    if isinstance(value, str):
        return value
    if np.ndim(value):
        return f"({', '.join(map(written, value))})"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return "0" if abs(value) < 1e-11 else f"{value:.4g}"


def show(heading: str, findings: Findings) -> None:
    print(heading)
    width = max(map(len, findings)) + 1
    for case, values in findings.items():
        named = "; ".join(f"{name} {written(value)}" for name, value in values.items())
        print(f"  {case + ':':<{width}} {named}")
    print(flush=True)
