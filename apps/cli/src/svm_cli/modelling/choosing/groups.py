"""Find which rows belong together: by a column of ids, or else by their likeness."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from svm_kernels.arrays import Floats, Indices

from svm_cli.modelling.choosing.near_copies import near_copies
from svm_cli.modelling.choosing.trials import TRIAL_ROWS, gain, is_sorted, losses, worth
from svm_cli.modelling.job import Job
from svm_cli.options import TrainingOptions
from svm_cli.reading.columns import id_keys, is_named_like_id, words_of
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.table import Cells, Table

# A column with fewer values is an ordinary category. The surer its name, the fewer it needs.
_LEAST_PEOPLE, _LEAST_UNITS, _LEAST_UNNAMED = 5, 10, 20
_MANY_NAMES, _SMALL_GROUP, _SOME_ROWS, _MOST_STEMS = 50, 10, 0.1, 3
_PEOPLE = {
    *("patient", "subject", "person", "participant", "user", "username", "customer", "client"),
    *("student", "speaker", "employee", "member", "account", "household", "mail", "email"),
    *("qid", "pid", "mrn"),
}
_KINDS_OR_SIZES = {"account", "household", "of"}  # as in "savings account", "type of customer"
_UNITS = {"session", "device", "machine", "unit", "site", "batch", "animal", "serial"}
_NUMBERINGS = {"key", "no", "nr", "num", "number", "#", "code", "name", "id"}
_PLACES = {"zip", "zipcode", "postal", "postcode", "post", "year"}
_MOST_PAIRS, _SURE_IN_ERRORS, _MOST_TRAITS = 2000, 4, 30
_MOST_GROUPS, _MOST_GROUPINGS, _SETS_PER_CLASS = 600, 8, 5


class Grouping(NamedTuple):
    """A way in which rows may belong together. If the column `is_id`, it is never a feature.

    A column with an `agreement` is suspected only because the rows of each value are so alike.
    """

    name: str
    stem: int
    groups: Indices
    is_id: bool
    agreement: float = 0.0


def with_groups(
    dataset: Dataset, groupings: list[Grouping], clocks: Collection[str], options: TrainingOptions
) -> Dataset:
    """Group the rows by the id whose split lowers the score most, if by more than chance.

    No id stays a feature. Without labels there is no score, and the first id is the group.
    """
    ids = [each for each in groupings if each.is_id]
    best: Grouping | None = None
    if dataset.groups is None and options.is_one_class:
        best = next(iter(ids), None)
    elif dataset.groups is None:
        others = [each for each in groupings if not (each.is_id or each.agreement)]
        drops = [(_drop(dataset, g.groups, options), g) for g in (ids + others)[:_MOST_GROUPINGS]]
        largest, best = max(drops, key=lambda pair: pair[0], default=(0.0, None))
        if not largest:  # Each patient's age also repeats, but the rows of an id agree best.
            best = max(groupings, key=lambda each: each.agreement, default=None)
            if best and not (best.agreement and _drop(dataset, best.groups, options)):
                best = None
    reasons = {each.name: "id-like" for each in ids}
    if best is not None:
        schema = replace(dataset.schema, group=best.name, stem=best.stem)
        dataset = replace(dataset, schema=schema, groups=best.groups)
        if best.is_id or not _is_measurement(best.name, dataset, clocks, options):
            reasons[best.name] = "the groups"
    return dataset.without(reasons)


def with_near_copies(dataset: Dataset, options: TrainingOptions) -> Dataset:
    """Make sets of near-copies the groups, if new ones score lower and are not just the classes."""
    sets = None if dataset.schema.precomputed else near_copies(dataset.features.dense)
    if sets is None or sets.max() < _SETS_PER_CLASS * len(dataset.schema.classes):
        return dataset
    is_needed = options.is_one_class or _drop(dataset, sets, options)
    return replace(dataset, groups=sets) if is_needed else dataset


def _is_measurement(
    name: str, dataset: Dataset, clocks: Collection[str], options: TrainingOptions
) -> bool:
    """Whether a number helps on new groups, and not as ids do that were given class by class."""
    for column, values in dataset.by_column():
        if column.name == name and column.is_measured:
            rest = dataset.without(dict.fromkeys([name, *clocks], ""))
            labels = dataset.y[np.argsort(values, kind="stable")]
            return not is_sorted(labels) and worth(rest, column, values, options) > 0
    return False


def _drop(dataset: Dataset, groups: Indices, options: TrainingOptions) -> float:
    """Return by what share the loss falls when a model has seen its test rows' groups."""
    is_drawn = np.random.default_rng(options.seed).permutation(groups.max() + 1) < _MOST_GROUPS
    mixed, apart = (
        Job.of(replace(dataset, groups=own), options)[np.flatnonzero(is_drawn[groups])]
        for own in (None, groups)
    )
    rows = mixed.splitter.sample(TRIAL_ROWS)
    return gain(losses(apart[rows]), losses(mixed[rows]), mixed.splitter[rows])


def groupings_in(dataset: Dataset, table: Table, settled: set[str | None]) -> Iterator[Grouping]:
    """Yield the ways to group the rows by a column whose use is not `settled`."""
    columns = [values for _, values in islice(dataset.by_column(), _MOST_TRAITS)]
    traits = pd.DataFrame(np.column_stack([dataset.y, *columns])).rank(na_option="top")
    if dataset.copies is not None:  # They would agree in everything.
        traits.loc[pd.Series(dataset.copies).duplicated()] = np.nan
    reasons = {each.name: each.reason for each in dataset.schema.left_out}
    others = settled | {each.name for each in dataset.schema.columns if each.kind == "date"}
    for name, cells in table.columns.items():
        if name not in others and reasons.get(name) not in ("free text", "empty", "constant"):
            yield from _groupings_by(cells, reasons.get(name) == "id-like", np.asarray(traits))


def _groupings_by(cells: Cells, is_left_out_as_id: bool, traits: Floats) -> Iterator[Grouping]:
    """Yield the groups that a repeated id-like column makes, and those of its ids' stems.

    `traits` are the ranks of the rows in other columns, and NaN in a row that is a copy.
    """
    values = cells.numbers_among()
    if (np.nan_to_num(values, posinf=0.5, neginf=0.5) % 1).any():
        return
    words, is_text = words_of(cells.name), bool(np.isnan(values).mean() > 0.5)
    noun = [word for word in words if word not in _NUMBERINGS][-1:]
    texts = cells.texts[1] if is_text else []
    are_addresses, agreement = 2 * sum("@" in text for text in texts) > len(texts), 0.0
    may_measure = not is_text and len(words) > 1 and words[-1] not in _NUMBERINGS  # spend per user
    is_person = are_addresses or not (may_measure or _PEOPLE.isdisjoint(noun))
    is_id = is_person or is_left_out_as_id or is_named_like_id(cells.name)
    may_be_kind = not (_KINDS_OR_SIZES.isdisjoint(words) or words[-1] in _NUMBERINGS)
    if is_left_out_as_id or (is_person and not may_be_kind):
        least = _LEAST_PEOPLE
    elif is_id or words == ["group"] or not (_UNITS | _PEOPLE).isdisjoint(noun):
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
