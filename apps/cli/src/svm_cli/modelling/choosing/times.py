"""Find the column that tells in which order the rows came, and decide what other dates become."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from svm_kernels.arrays import Floats, Indices
from svm_selection import Splitter

from svm_cli.messages import log, quoted
from svm_cli.modelling.choosing.trials import TRIAL_ROWS, gain, is_sorted, losses, worth
from svm_cli.modelling.job import Job
from svm_cli.options import ColumnChoices, TrainingOptions
from svm_cli.reading.columns import counts_rows, is_named_like_id, read_moments, words_of
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.rules import CYCLES, Column
from svm_cli.reading.table import Table

Moments = tuple[Column, Floats]
_DATE_WORDS = {"date", "datetime", "timestamp"}
_CLOCK_WORDS = {"time", "elapsed", "epoch", "t", "ts", "day", "week", "step", "cycle"}
_IN_ORDER, _LEAST_MOMENTS, _MOSTLY = 0.95, 5, 0.9
_REVISITS, _LONGEST_CYCLE = 1.5, 60  # How often a cycle meets each value, and how many it has.
_MIDDLE_SPAN = 0.6  # The middle 80 % of a clock's rows span about 0.8 of it, and a bell's 0.5.
_SURE_OF_DRIFT, _SURE_TO_STOP = 0.99, 0.999
_DRIFT_THAT_MATTERS = 0.05  # of the loss
_LEAST_CYCLES = 2  # Within fewer, a part of a date would only stand in for the date.


def find_time(dataset: Dataset, table: Table, choices: ColumnChoices) -> Moments | None:
    """Return the time that the user names, or else the first date in whose order the rows lie."""
    if choices.time is not None:
        column, times = read_moments(cells := table[choices.time])
        if np.isnan(times).any():
            raise cells.error_at(int(np.isnan(times).argmax()), "no time, so it cannot be placed.")
        return column, times
    for column, times in () if choices.no_time else _moments(dataset, table):
        if column.name != choices.group and _are_in_order(times):
            return column, pd.Series(times).ffill().bfill().to_numpy()
    return None


def _moments(dataset: Dataset, table: Table) -> Iterator[Moments]:
    """Yield the dates, also those that the user ignores, and numbers that are named as dates."""
    dates = {each.name: (each, own) for each, own in dataset.by_column() if each.kind == "date"}
    ignored = dataset.schema.ignored
    for name, cells in table.columns.items():
        is_named = not _DATE_WORDS.isdisjoint(words_of(name)[-1:])
        if name in dates:
            yield dates[name]
        elif name != dataset.schema.label and (is_named or name in ignored):
            with suppress(ValueError):
                column, moments = read_moments(cells)
                if is_named or column.kind == "date":
                    yield column, moments


def _are_in_order(moments: Floats) -> bool:
    """Whether nearly all rows follow each other forwards in time, or nearly all backwards.

    >>> [_are_in_order(np.array(x)) for x in ([9, 7, 7, 4, 2, 1.0], [1, 2, 3, 0, 4, 5.0])]
    [True, False]
    """
    known = moments[~np.isnan(moments)]
    if len(np.unique(known)) < _LEAST_MOMENTS or len(known) < _IN_ORDER * len(moments):
        return False
    rises, falls = np.count_nonzero(np.diff(known) > 0), np.count_nonzero(np.diff(known) < 0)
    return bool(max(rises, falls) >= _IN_ORDER * (rises + falls))


def clocks_in(table: Table, settled: set[str | None]) -> Iterator[tuple[str, Floats]]:
    """Yield the numbers in order that tell when each row came. A year counts with its month."""
    for name in (name for name in table.columns if name not in settled):
        values = table[name].numbers_among()
        if _are_in_order(values) and not np.isnan(values).any() and _is_clock(name, values):
            yield name, values
    with suppress(ValueError):  # Most tables lack these columns.
        year, month = table["year"], table["month"]
        months = 12 * year.numbers_among() + month.numbers_among()
        if year.name not in settled and _are_in_order(months) and not np.isnan(months).any():
            yield year.name, months


def _is_clock(name: str, values: Floats) -> bool:
    """Tell a clock from a cycle, such as the hour, and from a measurement that sorts the file.

    A measurement has uneven steps. It has ties if it is a small whole number, and else thins out
    at its ends.
    """
    words, steps, n_distinct = words_of(name), np.abs(np.diff(values)), len(np.unique(values))
    is_named = not _CLOCK_WORDS.isdisjoint(words)
    if np.count_nonzero(steps) > _REVISITS * n_distinct:
        if is_named and n_distinct <= _LONGEST_CYCLE:
            advice = f"If new rows will run past it, pass --time {quoted(name)}."
            log.warning(f"Column {quoted(name)} keeps starting again, so is no time. {advice}")
        return is_named and n_distinct > _LONGEST_CYCLE
    is_even = np.mean(np.abs(steps - np.median(steps)) < np.median(steps) / 2) > _MOSTLY
    if is_even or _CLOCK_WORDS.intersection(words[:1]):  # Time (s) is surer than reaction time.
        return True
    is_serial = np.ptp(values) < values.min() / 10 or is_named_like_id(name)
    has_tails = np.ptp(np.quantile(values, [0.1, 0.9])) < _MIDDLE_SPAN * np.ptp(values)
    is_count = steps.all() and not (values % 1).any()
    return bool((is_count or is_named) and (is_serial or not has_tails))


def with_clock(dataset: Dataset, clocks: dict[str, Floats], options: TrainingOptions) -> Dataset:
    """Leave out the clocks, which new rows will run past. If the rows drift, one is the time."""
    rest = dataset.without(dict.fromkeys(clocks, "it follows the order of the rows"))
    if not clocks or not rest.features.width:
        return dataset
    if options.is_one_class:
        return rest
    name, times = next(iter(clocks.items()))
    order = np.argsort(times, kind="stable")
    if is_sorted(dataset.y[order]):
        return _without_row_numbers(dataset, clocks)
    splitter = dataset.splitter(options.seed)
    rows = splitter.sample(TRIAL_ROWS)
    columns = (np.nan_to_num(values[order]) for _, values in rest.by_column())
    kept = list(filter(is_sorted, columns))
    shuffled = _shuffled(order, kept, splitter)
    forwards, mixed = (  # Beside a sorted column, the clock would only repeat that one.
        losses(Job(own.features, replace(splitter, groups=None, times=when), options)[rows])
        for own, when in ((rest, times), (rest if kept else dataset, shuffled))
    )
    blocks = replace(splitter, times=times) if kept else splitter  # Errors run along that column.
    if gain(forwards, mixed, blocks[rows], _SURE_OF_DRIFT) <= _DRIFT_THAT_MATTERS:
        return rest
    return dataset.without(dict.fromkeys(clocks, "the time")).with_time(name, times)


def _without_row_numbers(dataset: Dataset, clocks: dict[str, Floats]) -> Dataset:
    """In a file sorted by label, row numbers give it away, but 1, 2, 3… may as well be a dose.

    No score tells the two apart. Row numbers come first in a table.
    """
    first = dataset.schema.columns[0].name
    if first in clocks and counts_rows(clocks[first]) and not any(clocks[first] % 1):
        dataset = dataset.without({first: "id-like"})
    for name in (column.name for column in dataset.schema.columns if column.name in clocks):
        log.warning(
            f"Column {quoted(name)} follows the order of the rows. If it only numbers them, pass "
            f"--ignore {quoted(name)}."
        )
    return dataset


def _shuffled(order: Indices, sorted_columns: list[Floats], splitter: Splitter) -> Floats:
    """Draw times for the rows, but keep a group's run together, and a sorted column sorted."""
    is_border = np.diff([np.zeros(len(order)), *sorted_columns]).any(axis=0)
    groups = order if splitter.groups is None else splitter.groups[order]
    parts, runs = (np.append(0, np.cumsum(ends)) for ends in (is_border, np.diff(groups) != 0))
    times: Floats = parts + np.random.default_rng(splitter.seed).random(len(order))[runs]
    return times[np.argsort(order)]


def with_dates(
    dataset: Dataset, time: Moments | None, chosen: set[str], options: TrainingOptions
) -> Dataset:
    """Leave out the dates that the user has not `chosen`, and add their parts that help."""
    dates = [(c, days) for c, days in dataset.by_column() if c.kind == "date"]
    dates = [(column, days) for column, days in dates if column.name not in chosen]
    dataset = dataset.without({column.name: "a date that does not help" for column, _ in dates})
    if options.is_one_class:
        return dataset
    is_open = time and time[0].name not in chosen | dataset.schema.ignored
    for column, values in _parts([*dates, time] if time and is_open else dates):
        if worth(dataset, column, values, options):
            log.info(f"The {column.part} of {quoted(column.name)} helps. --ignore leaves it out.")
            dataset = dataset.with_column(column, values)
    for column, days in dates:
        if worth(dataset, column, days, options, _SURE_TO_STOP):
            name = quoted(column.name)
            raise ValueError(
                f"{dataset.path}: the label changes with the date {name}. If new rows will have "
                f"later dates, pass --time {name}; if dates like these, as birthdays are, pass "
                f"--numeric {name}."
            )
    return dataset


def _parts(dates: list[Moments]) -> Iterator[Moments]:
    for column, days in dates:
        known = days[~np.isnan(days)]
        for part, (_, period) in CYCLES.items():
            own = replace(column, part=part)
            is_recurring = column.kind == "date" and np.ptp(known) >= _LEAST_CYCLES * period
            if is_recurring and np.ptp(own.part_of(known)) > 0:
                yield own, own.part_of(days)
