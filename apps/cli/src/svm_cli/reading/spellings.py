"""Which spellings in a column are one category, and which are different values."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import chi2, entropy
from svm_kernels.arrays import Indices

from svm_cli.reading.cells import category_key, folded
from svm_cli.reading.table import Cells

_RARE = 5  # A spelling in fewer rows than this is a slip.
_CHANCE = 1e-3
_MOST_WITNESSES = _MOST_WITNESS_VALUES = 50


def tidied(text: str) -> str:
    """Remove the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", text).split())


class Witnesses:
    """Columns that may tell two sets of rows apart, by more than chance.

    A witness must also account for the share `least_effect` of the doubt about a row's set.
    """

    def __init__(self, columns: Iterable[Cells], least_effect: float = 0.0) -> None:
        self._columns, self._least_effect = list(islice(columns, _MOST_WITNESSES)), least_effect

    def differ(self, some: Indices, others: Indices) -> bool:
        """Run a G-test of the two sets against each column."""
        if min(len(some), len(others)) < _RARE:
            return False
        rows, sides = np.concatenate([some, others]), np.repeat([0, 1], [len(some), len(others)])
        for cells in self._columns:
            bins = _bins(cells, rows)
            bins, side = bins[bins >= 0], sides[bins >= 0]  # Gaps tend to come together.
            if bins.any():
                doubt = entropy(np.bincount(side))
                gain = doubt + entropy(np.bincount(bins)) - entropy(np.bincount(2 * bins + side))
                chance = chi2.sf(2 * len(bins) * gain, bins.max())
                if chance < _CHANCE / len(self._columns) and gain >= self._least_effect * doubt:
                    return True
        return False


def _bins(cells: Cells, rows: Indices) -> Indices:
    """Number rows by their value or its size, with −1 for a gap. An id gives a single bin."""
    values: NDArray[Any] = cells.numbers_among(cells.notation.decimal or ".")
    if np.isnan(values).mean() > 0.5:
        codes, texts = cells.texts
        is_id = len(texts) > min(_MOST_WITNESS_VALUES, len(codes) / 2)
        values = np.array([category_key(text) or None for text in texts], object)[codes[rows]]
    else:
        is_id = bool((np.diff(values) > 0).all() and (values % 1 == 0).all())
        values, n_bins = values[rows], min(8, max(2, len(rows) // 10))
        if len(np.unique(values)) > 2 * n_bins:
            values = np.ceil(pd.Series(values).rank(pct=True).to_numpy() * n_bins)
    return np.zeros_like(rows) if is_id else pd.factorize(values)[0]


def usual_spellings(cells: Cells, witnesses: Witnesses | None) -> dict[str, str]:
    """Map each text to the commonest spelling of its value, or to "" if it is a gap.

    Spellings with one `category_key` are one value, unless the witnesses tell their rows apart.
    Without witnesses, every spelling is a value.
    """
    codes, texts = cells.texts
    tidy = {str(text): tidied(text) for text in texts}
    if witnesses is None or cells.is_nominal:
        return tidy
    spelt = np.array([tidied(text) for text in texts], object)[codes]
    rows = pd.Series(codes).groupby(spelt, sort=False).indices
    values = {"": [""]}
    usual = {"NA": "NA"} if _are_abbreviations([s for s in rows if category_key(s)]) else {}
    for spelling in sorted(rows.keys() - usual.keys(), key=lambda s: (-len(rows[s]), rows[s][0])):
        rivals = values.setdefault(category_key(spelling, cells.notation.decimal), [])
        own = rows[spelling]
        alike = (r for r in rivals if r == spelling or not witnesses.differ(rows.get(r, []), own))
        usual[spelling] = next(alike, spelling)
        if usual[spelling] not in rivals:
            rivals.append(spelling)
    return {text: usual[spelling] for text, spelling in tidy.items()}


def _are_abbreviations(texts: Sequence[str]) -> bool:
    """Whether NA would be one more of these, as it is beside EU and APAC, or ZA and BW."""
    has_two_letters = any(len(text) == 2 and folded(text) not in ("no", "ok") for text in texts)
    return has_two_letters and all(re.fullmatch("[A-Z]{2,5}", text) for text in texts)


def variants(usual: dict[str, str]) -> list[list[str]]:
    """List the values that have several spellings, each with its usual one first."""
    groups: dict[str, dict[str, None]] = {}
    for text, value in usual.items():
        groups.setdefault(value, {value: None})[tidied(text)] = None
    return [list(group) for value, group in groups.items() if value and len(group) > 1]
