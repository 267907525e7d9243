"""The columns that say which rows belong together, and in which order they came."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import counted, log, quoted
from svm_cli.reading.cells import category_key
from svm_cli.reading.columns import is_named_like_id, measured_column, words_of
from svm_cli.reading.dates import days
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Cells

LEAST_GROUPS = 3  # One to test on, and two for a search.
# A column with fewer values is an ordinary category. The surer its name, the fewer it needs.
_LEAST_PEOPLE, _LEAST_UNITS, _LEAST_UNNAMED = 5, 10, 20
_MANY_NAMES, _SMALL_GROUP, _SOME_ROWS, _MOST_STEMS = 50, 10, 0.1, 3
_PEOPLE = {
    *("patient", "subject", "person", "participant", "user", "username", "customer", "client"),
    *("student", "speaker", "employee", "member", "account", "household", "mail", "email"),
    *("qid", "pid", "mrn"),
}
_UNITS = {"session", "device", "machine", "unit", "site", "batch", "animal", "serial"}
_NUMBERINGS = {"key", "no", "nr", "num", "number", "#", "code", "name", "id"}
_PLACES = {"zip", "zipcode", "postal", "postcode", "post", "year"}
_LAST_PART = re.compile(r"[-_./\\ #]+[^-_./\\ #]*$")
_IN_ORDER, _LEAST_MOMENTS = 0.95, 5


class Grouping(NamedTuple):
    """A way in which rows may belong together. If the column `is_id`, it is never a feature."""

    name: str
    stem: int
    groups: Indices
    is_id: bool


def read_groups(cells: Cells, stem: int = 0) -> Indices:
    """Number each row's group, by its id less the last `stem` parts. Empty cells are one group."""
    keys = _keys(cells, stem)
    if n_missing := int(np.count_nonzero((keys == "")[cells.texts[0]])):
        log.warning(
            f"Column {quoted(cells.name)} is empty in {counted(n_missing, 'row')}, which count "
            "as one group."
        )
    return np.asarray(pd.factorize(keys)[0][cells.texts[0]])


def _keys(cells: Cells, stem: int) -> np.ndarray:
    texts = cells.texts[1]
    for _ in range(stem):
        texts = [_LAST_PART.sub("", text.strip()) for text in texts]
    return np.array([category_key(text, cells.notation.decimal) for text in texts], object)


def groupings_in(cells: Cells, is_left_out_as_id: bool) -> Iterator[Grouping]:
    """Yield the groups that a repeated id-like column makes, and those of its ids' stems."""
    values = cells.numbers_among(cells.notation.decimal or ".")
    if (np.nan_to_num(values, posinf=0.5, neginf=0.5) % 1).any():
        return
    words, is_text = words_of(cells.name), bool(np.isnan(values).mean() > 0.5)
    noun = [word for word in words if word not in _NUMBERINGS][-1:]
    texts = cells.texts[1] if is_text else []
    is_person = not _PEOPLE.isdisjoint(noun) or 2 * sum("@" in t for t in texts) > len(texts)
    is_id = is_person or is_left_out_as_id or is_named_like_id(cells.name)
    if is_person or is_left_out_as_id:
        least = _LEAST_PEOPLE
    elif is_id or words == ["group"] or not _UNITS.isdisjoint(noun):
        least = _LEAST_UNITS
    elif _PLACES.isdisjoint(words) and _look_like_ids(cells.values, texts):
        least = _LEAST_UNNAMED
    else:
        return
    codes = cells.texts[0]
    n_before = len(codes)
    for stem in range(1 + _MOST_STEMS * (is_text and is_id)):
        keys = _keys(cells, stem)
        # Rows without an id have nothing in common.
        groups = np.where(
            (keys == "")[codes], -1 - np.arange(len(codes)), pd.factorize(keys)[0][codes]
        )
        groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)[1:]
        is_repeated = sizes[sizes > 1].sum() >= max(_SMALL_GROUP, _SOME_ROWS * len(codes))
        if is_repeated and least <= len(set(keys)) and len(sizes) < n_before:
            yield Grouping(cells.name, stem, groups, is_id)
        n_before = len(sizes)


def _look_like_ids(values: np.ndarray, texts: list[str]) -> bool:
    """Whether equal values lie together, or the texts have digits, or are many with few rows."""
    are_runs = np.count_nonzero(values[1:] != values[:-1]) < len(pd.unique(values))
    are_coded = 2 * sum(bool(re.search(r"\d", text)) for text in texts) > len(texts)
    are_many = len(texts) >= max(_MANY_NAMES, len(values) / _SMALL_GROUP)
    return bool(are_runs or are_coded or are_many)


def read_moments(cells: Cells) -> tuple[Column, Floats]:
    """Return the rule of a column of numbers or dates, and numbers that rise with time."""
    column = measured_column(cells)
    is_date = column.kind == "date"
    return column, days(cells.written_in(column.notation)) if is_date else cells.numbers()


def are_in_order(moments: Floats) -> bool:
    """Whether nearly all rows follow each other forwards in time, or nearly all backwards.

    >>> are_in_order(np.array([9, 7, 7, 4, 2, 1.0])), are_in_order(np.array([1, 2, 3, 0, 4, 5.0]))
    (True, False)
    """
    known = moments[~np.isnan(moments)]
    if len(np.unique(known)) < _LEAST_MOMENTS or len(known) < _IN_ORDER * len(moments):
        return False
    rises, falls = np.count_nonzero(np.diff(known) > 0), np.count_nonzero(np.diff(known) < 0)
    return bool(max(rises, falls) >= _IN_ORDER * (rises + falls))
