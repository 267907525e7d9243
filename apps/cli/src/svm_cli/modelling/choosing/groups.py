"""The columns that say which rows belong together, and in which order they came."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from svm_kernels.arrays import Floats

from svm_cli.reading.columns import id_keys, is_named_like_id, words_of
from svm_cli.reading.dataset import Grouping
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
_IN_ORDER, _LEAST_MOMENTS = 0.95, 5
_MOST_PAIRS, _SURE_IN_ERRORS, _MOSTLY = 2000, 4, 0.9
_CLOCKS = {"time", "elapsed", "epoch", "t", "ts", "day", "week", "step", "cycle"}


def groupings_in(cells: Cells, is_left_out_as_id: bool, traits: Floats) -> Iterator[Grouping]:
    """Yield the groups that a repeated id-like column makes, and those of its ids' stems.

    `traits` are the ranks of the rows in other columns, and NaN in a row that is a copy.
    """
    values = cells.numbers_among(cells.notation.decimal or ".")
    if (np.nan_to_num(values, posinf=0.5, neginf=0.5) % 1).any():
        return
    words, is_text = words_of(cells.name), bool(np.isnan(values).mean() > 0.5)
    noun = [word for word in words if word not in _NUMBERINGS][-1:]
    texts = cells.texts[1] if is_text else []
    are_addresses, agreement = 2 * sum("@" in text for text in texts) > len(texts), 0.0
    is_person = are_addresses or not _PEOPLE.isdisjoint(noun)
    is_id = is_person or is_left_out_as_id or is_named_like_id(cells.name)
    if is_person or is_left_out_as_id:
        least = _LEAST_PEOPLE
    elif is_id or words == ["group"] or not _UNITS.isdisjoint(noun):
        least = _LEAST_UNITS
    elif _PLACES.isdisjoint(words) and (
        _look_like_ids(cells.values, texts) or (agreement := _agreement(values, traits))
    ):
        least = _LEAST_UNNAMED
    else:
        return
    codes = cells.texts[0]
    n_before = len(codes)
    for stem in range(1 + _MOST_STEMS * (is_text and is_id and not are_addresses)):
        keys = id_keys(cells, stem)
        # Rows without an id have nothing in common.
        groups = np.where(
            (keys == "")[codes], -1 - np.arange(len(codes)), pd.factorize(keys)[0][codes]
        )
        groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)[1:]
        is_repeated = sizes[sizes > 1].sum() >= max(_SMALL_GROUP, _SOME_ROWS * len(codes))
        if is_repeated and least <= len(set(keys)) and len(sizes) < n_before:
            yield Grouping(cells.name, stem, groups, is_id, agreement)
        n_before = len(sizes)


def _look_like_ids(values: np.ndarray, texts: list[str]) -> bool:
    """Whether equal values lie together, or the texts have digits, or are many with few rows."""
    are_runs = np.count_nonzero(values[1:] != values[:-1]) < len(pd.unique(values))
    are_coded = 2 * sum(bool(re.search(r"\d", text)) for text in texts) > len(texts)
    are_many = len(texts) >= max(_MANY_NAMES, len(values) / _SMALL_GROUP)
    return bool(are_runs or are_coded or are_many)


def _agreement(values: Floats, traits: Floats) -> float:
    """Return how much more alike rows of the same number are than rows of the next, or 0.

    Rows of age 40 are about as like those of 41 as each other. Patient 40 is nothing like 41.
    """
    if len(pd.unique(values)) < _LEAST_UNNAMED:
        return 0.0
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(~np.isnan(values + traits[:, 0])))
    rows = rows[np.argsort(values[rows], kind="stable")]
    _, starts, value, sizes = np.unique_all(values[rows])
    has_partners = (value[:-1] == value[1:]) & (value[1:] < len(sizes) - 1)
    own = random.permutation(np.flatnonzero(has_partners))[:_MOST_PAIRS]
    after, log_sizes = value[own] + 1, np.log(sizes)
    if len(own) < _LEAST_UNNAMED or sizes @ sizes > len(rows) ** 2 / _LEAST_UNITS:
        return 0.0
    if np.mean(np.diff(log_sizes) ** 2) < log_sizes.var() - 1e-9:
        return 0.0  # Common values lie beside each other, as a measurement's do.
    # Each row meets one of its own value, one of the next, and any row.
    others = own + 1, starts[after] + random.integers(sizes[after]), random.permutation(own)
    same, near, far = (np.abs(traits[rows[own]] - traits[rows[other]]) for other in others)
    lead, whole = (near - same).mean(axis=0), (far - same).mean(axis=0)
    by_value = np.asarray(pd.DataFrame(near - same - lead).groupby(after).sum())
    by_chance = _SURE_IN_ERRORS * np.linalg.norm(by_value, axis=0) / len(own)
    is_shared = lead > np.maximum(by_chance, np.maximum(whole / 2, far.mean(axis=0) / 5))
    return float(lead[is_shared].sum())


def is_clock(name: str, values: Floats) -> bool:
    """Whether numbers in order tell when each row came, and are no measurement that was sorted.

    A measurement has uneven steps, and if it is a whole number it has ties.
    """
    if not are_in_order(values) or np.isnan(values).any():
        return False
    steps = np.abs(np.diff(values))
    is_even = np.mean(np.abs(steps - np.median(steps)) < np.median(steps) / 2) > _MOSTLY
    is_count = steps.all() and not (values % 1).any()
    return bool(is_even or is_count or _CLOCKS.intersection(words_of(name)))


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
