"""What a table shows by itself of how its rows hang together: their time, copies and ids."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse
from svm_kernels.arrays import Floats, Indices
from svm_selection import copies_in

from svm_cli.messages import quoted
from svm_cli.modelling.choosing.groups import LEAST_GROUPS, are_in_order, groupings_in, is_clock
from svm_cli.options import ColumnChoices
from svm_cli.reading.columns import read_groups, read_moments, words_of
from svm_cli.reading.dataset import Dataset, Grouping
from svm_cli.reading.rules import Column
from svm_cli.reading.table import Table

_TIME_WORDS = {"date", "datetime", "timestamp"}
_USUAL, _MOST_TRAITS = 20, 30


def with_structure(dataset: Dataset, table: Table, choices: ColumnChoices) -> Dataset:
    """Add the time and the groups that the user names, any time that the rows show, and copies."""
    chosen = {table[name].name for name in (*choices.numeric, *choices.categorical, *choices.text)}
    if choices.time is not None:
        column, times = read_moments(cells := table[choices.time])
        if np.isnan(times).any():
            raise cells.error_at(int(np.isnan(times).argmax()), "no time, so it cannot be placed.")
        dataset = _with_time(dataset, column, times)
    elif not choices.no_time:
        for column, times in _moments(dataset, table):
            if column.name != choices.group and are_in_order(times):
                dataset = _with_time(dataset, column, pd.Series(times).ffill().bfill().to_numpy())
                dataset = dataset.without(
                    {} if column.name in chosen else {column.name: "the time"}
                )
                break
    if choices.group is not None:
        groups = read_groups(cells := table[choices.group])
        if groups.max() + 1 < LEAST_GROUPS:
            raise ValueError(
                f"{cells.where}: tuning and testing need {LEAST_GROUPS} or more groups, and it has "
                f"{groups.max() + 1}."
            )
        dataset = replace(dataset, schema=replace(dataset.schema, group=cells.name), groups=groups)
    copies = None if choices.split_copies else _without_usual_rows(_copies(dataset))
    dataset = replace(dataset, copies=copies, chosen=frozenset(chosen))
    if not choices.no_group:
        dataset = replace(dataset, groupings=tuple(_groupings(dataset, table, chosen)))
    if not choices.no_time and dataset.times is None:
        dataset = replace(dataset, clocks=dict(_clocks(dataset, table)))
    return replace(dataset, split=split_in_words(dataset, choices))


def _with_time(dataset: Dataset, column: Column, times: Floats) -> Dataset:
    schema = replace(dataset.schema, time=column.name)
    return replace(dataset, schema=schema, times=times, time_column=column)


def _moments(dataset: Dataset, table: Table) -> Iterator[tuple[Column, Floats]]:
    """Yield the dates, also those that the user ignores, and numbers that are named as dates."""
    dates = {each.name: (each, own) for each, own in dataset.by_column() if each.kind == "date"}
    ignored = dataset.schema.ignored
    for name, cells in table.columns.items():
        is_named = not _TIME_WORDS.isdisjoint(words_of(name)[-1:])
        if name in dates:
            yield dates[name]
        elif name != dataset.schema.label and (is_named or name in ignored):
            with suppress(ValueError):
                column, moments = read_moments(cells)
                if is_named or column.kind == "date":
                    yield column, moments


def _clocks(dataset: Dataset, table: Table) -> Iterator[tuple[str, Floats]]:
    for name, cells in table.columns.items():
        if name not in {*dataset.chosen, dataset.schema.label or "label", dataset.schema.group}:
            values = cells.numbers_among(cells.notation.decimal or ".")
            if is_clock(name, values):
                yield name, values


def _traits(dataset: Dataset) -> Floats:
    """Rank the rows by the label and by some columns. Copies would agree in everything."""
    columns = [values for _, values in islice(dataset.by_column(), _MOST_TRAITS)]
    ranks = pd.DataFrame(np.column_stack([dataset.y, *columns])).rank(na_option="top")
    if dataset.copies is not None:
        ranks.loc[pd.Series(dataset.copies).duplicated()] = np.nan
    return np.asarray(ranks)


def _groupings(dataset: Dataset, table: Table, chosen: set[str]) -> Iterator[Grouping]:
    schema, traits = dataset.schema, _traits(dataset)
    reasons = {each.name: each.reason for each in schema.left_out}
    dates = {each.name for each in schema.columns if each.kind == "date"}
    others = {*chosen, *dates, schema.label or "label", schema.time, schema.group}
    for name, cells in table.columns.items():
        if name not in others and reasons.get(name) not in ("free text", "empty", "constant"):
            yield from groupings_in(cells, reasons.get(name) == "id-like", traits)


def _copies(dataset: Dataset) -> Indices | None:
    """Rows are copies if all their features are equal, and their time."""
    features, times = dataset.features, [] if dataset.times is None else [dataset.times]
    if dataset.schema.precomputed:
        return copies_in(features.dense[:, 1:])
    if dataset.schema.columns and not features.word_counts:
        return copies_in(np.column_stack([*(values for _, values in dataset.by_column()), *times]))
    if not (features.sparse.shape[1] or features.word_counts):
        return copies_in(features.dense)
    dense = sparse.csr_array(np.column_stack([features.dense, *times]))
    return copies_in(sparse.hstack([dense, features.sparse, *features.word_counts], format="csr"))


def _without_usual_rows(copies: Indices | None) -> Indices | None:
    """A row that recurs far more often than the rest, such as one of zeros, will come again."""
    if copies is None:
        return None
    counts = np.bincount(copies)
    is_usual = counts[copies] > _USUAL * np.median(counts)
    return np.where(is_usual, len(counts) + np.arange(len(copies)), copies)


def split_in_words(dataset: Dataset, choices: ColumnChoices) -> str:
    """Say how the rows are split and why, with the flag that overrules each choice."""
    schema, parts = dataset.schema, []
    if schema.time is not None:
        why = "as the rows lie in its order (--no-time turns this off)"
        why = "as asked" if choices.time else why
        parts.append(f"forwards in time by {quoted(schema.time)}, {why}")
    if schema.group is not None:
        why = "as new ones score lower than known ones (--no-group turns this off)"
        why = "as it repeats (--no-group turns this off)" if schema.one_class else why
        stems = "the stems of " if schema.stem else ""
        parts.append(f"by {stems}{quoted(schema.group)}, {'as asked' if choices.group else why}")
    if not parts:
        is_asked = choices.no_group or choices.no_time
        why = "as asked" if is_asked else "as no groups or time were found (--group, --time)"
        parts.append(f"at random, {why}")
    copies = dataset.copies
    if copies is not None and (n_copies := len(copies) - len(np.unique(copies))):
        parts.append(f"copies of a row ({n_copies:,}) stay on one side (--split-copies parts them)")
    return "; ".join(parts)
