"""Decide how the rows are split, and leave out the columns that would flatter the score."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Indices
from svm_selection import copies_in

from svm_cli.messages import quoted
from svm_cli.modelling.choosing.groups import groupings_in, with_groups, with_near_copies
from svm_cli.modelling.choosing.leaks import without_private_words, without_telling_gaps
from svm_cli.modelling.choosing.times import clocks_in, find_time, with_clock, with_dates
from svm_cli.options import ColumnChoices, TrainingOptions
from svm_cli.reading.columns import read_groups
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.table import Table

_LEAST_GROUPS = 3  # One to test on, and two for a search.
_USUAL = 20


def honest_dataset(
    dataset: Dataset, table: Table, choices: ColumnChoices, options: TrainingOptions
) -> Dataset:
    """Find the time, the groups and the copies, and take out leaks, ids, clocks and dates."""
    chosen = {table[name].name for name in (*choices.numeric, *choices.categorical, *choices.text)}
    if time := find_time(dataset, table, choices):
        column, times = time
        dataset = dataset.with_time(column.name, times)
        dataset = dataset.without({} if column.name in chosen else {column.name: "the time"})
    if choices.group is not None:
        groups = read_groups(cells := table[choices.group])
        if groups.max() + 1 < _LEAST_GROUPS:
            raise ValueError(
                f"{cells.where}: tuning and testing need {_LEAST_GROUPS} or more groups, and it "
                f"has {groups.max() + 1}."
            )
        dataset = replace(dataset, schema=replace(dataset.schema, group=cells.name), groups=groups)
    dataset, whole_width = _with_copies(dataset, choices), dataset.features.width

    settled = {*chosen, dataset.schema.label or "label", dataset.schema.time, dataset.schema.group}
    groupings = [] if choices.no_group else list(groupings_in(dataset, table, settled))
    clocks = {} if choices.no_time or time else dict(clocks_in(table, settled))
    dataset = dataset if options.is_one_class else without_telling_gaps(dataset, chosen)
    dataset = with_clock(with_groups(dataset, groupings, clocks, options), clocks, options)
    if dataset.groups is None and dataset.times is None and not choices.no_group:
        dataset = with_near_copies(dataset, options)
    ids = [each.groups for each in groupings if each.is_id and not each.stem]
    dataset = with_dates(without_private_words(dataset, ids), time, chosen, options)
    if not dataset.features.width:
        reasons = ", ".join(f"{quoted(c.name)} ({c.reason})" for c in dataset.schema.left_out[-5:])
        raise ValueError(
            f"{dataset.path} has no column to learn from. Left out: {reasons}. --numeric or "
            "--categorical keeps a column."
        )
    if dataset.features.width < whole_width:  # Rows may have differed only in what was left out.
        dataset = _with_copies(dataset, choices)
    shares = ((column, float(np.mean(~np.isnan(own)))) for column, own in dataset.by_column())
    columns = tuple(replace(column, filled_share=share) for column, share in shares)
    dataset = replace(dataset, schema=replace(dataset.schema, columns=columns))
    return replace(dataset, split=_split_in_words(dataset, choices))


def _with_copies(dataset: Dataset, choices: ColumnChoices) -> Dataset:
    copies = None if choices.split_copies else _without_usual_rows(_copies(dataset))
    return replace(dataset, copies=copies)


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


def _split_in_words(dataset: Dataset, choices: ColumnChoices) -> str:
    """Say how the rows are split and why, with the flag that overrules each choice."""
    schema, parts = dataset.schema, []
    if schema.time is not None:
        why = "as the rows lie in its order (--no-time turns this off)"
        why = "as asked" if choices.time else why
        parts.append(f"forwards in time by {quoted(schema.time)}, {why}")
    if dataset.groups is not None:
        what = "sets of nearly equal rows" if schema.group is None else quoted(schema.group)
        why = "as they repeat" if schema.one_class else "as new ones score lower than known ones"
        why = "as asked" if choices.group else f"{why} (--no-group turns this off)"
        parts.append(f"by {'the stems of ' if schema.stem else ''}{what}, {why}")
    if not parts:
        is_asked = choices.no_group or choices.no_time
        why = "as asked" if is_asked else "as no groups or time were found (--group, --time)"
        parts.append(f"at random, {why}")
    copies = dataset.copies
    if copies is not None and (n_copies := len(copies) - len(np.unique(copies))):
        parts.append(f"copies of a row ({n_copies:,}) stay on one side (--split-copies parts them)")
    return "; ".join(parts)
