"""Decide by quick fits whether an id makes groups or a counter a time, and what dates become."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit
from svm_kernels import Kernel, scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.kernel import KernelName
from svm_selection import Classification, Family, Regression, Splitter, search_families

from svm_cli.messages import log, quoted
from svm_cli.modelling.choosing.structure import split_in_words
from svm_cli.modelling.intervals import periods_of
from svm_cli.modelling.scaling import Scaling, fit_scaling
from svm_cli.options import ColumnChoices, TrainingOptions
from svm_cli.reading.columns import counts_rows
from svm_cli.reading.dataset import Dataset, Grouping
from svm_cli.reading.features import Features
from svm_cli.reading.rules import CYCLES, Column

_MOST_ROWS, _MOST_GROUPS, _MOST_GROUPINGS, _N_PERIODS = 3000, 600, 8, 20
_SURE, _SURE_OF_DRIFT, _SURE_TO_STOP = 0.975, 0.99, 0.999
_GAIN_THAT_MATTERS, _DRIFT_THAT_MATTERS = 0.02, 0.05  # of the loss
_LEAST_CYCLES = 2  # Within fewer, a part of a date would only stand in for the date.


def with_groups(dataset: Dataset, choices: ColumnChoices, options: TrainingOptions) -> Dataset:
    """Group the rows by the id whose split lowers the score most, if by more than chance.

    No id stays a feature. Without labels there is no score, and the first id is the group.
    """
    ids = [each for each in dataset.groupings if each.is_id]
    best: Grouping | None = None
    if dataset.groups is None and options.is_one_class:
        best = next(iter(ids), None)
    elif dataset.groups is None:
        others = [each for each in dataset.groupings if not (each.is_id or each.agreement)]
        drops = [(_drop(dataset, each, options), each) for each in (ids + others)[:_MOST_GROUPINGS]]
        drop, best = max(drops, key=lambda pair: pair[0], default=(0.0, None))
        if not drop:  # Each patient's age also repeats, but the rows of an id agree best.
            best = max(dataset.groupings, key=lambda each: each.agreement, default=None)
            best = best if best and best.agreement and _drop(dataset, best, options) else None
    reasons = {each.name: "id-like" for each in ids}
    if best is not None:
        reasons[best.name] = "the groups"
        schema = replace(dataset.schema, group=best.name, stem=best.stem)
        dataset = replace(dataset, schema=schema, groups=best.groups)
        if not best.is_id and _is_measurement(best.name, dataset, options):
            del reasons[best.name]
    return replace(dataset.without(reasons), split=split_in_words(dataset, choices))


def _is_measurement(name: str, dataset: Dataset, options: TrainingOptions) -> bool:
    """Whether a number helps on new groups, and not as ids do that were given class by class."""
    for column, values in dataset.by_column():
        if column.name == name and column.is_measured:
            rest = dataset.without(dict.fromkeys([name, *dataset.clocks], ""))
            labels = dataset.y[np.argsort(values, kind="stable")]
            return not _is_sorted(labels) and _worth(rest, column, values, options, _SURE) > 0
    return False


def _drop(dataset: Dataset, grouping: Grouping, options: TrainingOptions) -> float:
    """Return by what share the loss falls when a model has seen its test rows' groups."""
    random, splitter = np.random.default_rng(options.seed), dataset.splitter(options.seed)
    is_drawn = random.permutation(grouping.groups.max() + 1) < _MOST_GROUPS
    rows = np.flatnonzero(is_drawn[grouping.groups])
    rows = rows[splitter[rows].sample(_MOST_ROWS)]
    features, mixed = dataset.features[rows], splitter[rows]
    apart = replace(mixed, groups=grouping.groups[rows])
    losses = _losses(features, apart, options), _losses(features, mixed, options)
    return _gain(*losses, mixed)


def with_clock(dataset: Dataset, choices: ColumnChoices, options: TrainingOptions) -> Dataset:
    """Make a counter or a clock the time, if later rows are harder to predict than any rows."""
    rest = dataset.without(dict.fromkeys(dataset.clocks, "the time"))
    if not dataset.clocks or not rest.features.width:
        return dataset
    if options.is_one_class:  # Every new row would be unusual.
        return rest
    name, times = next(iter(dataset.clocks.items()))
    order = np.argsort(times, kind="stable")
    if _is_sorted(dataset.y[order]):  # A counter then gives it away.
        # Row numbers come first in a table. Further on, 1, 2, 3… may as well be a dose.
        first = dataset.schema.columns[0].name
        counter = dataset.clocks.get(first)
        if counter is not None and counts_rows(counter) and not any(counter % 1):
            dataset = dataset.without({first: "id-like"})
        return _with_doubt_about_clocks(dataset)
    splitter = dataset.splitter(options.seed)
    rows = splitter.sample(_MOST_ROWS)
    kept = [
        each for _, values in rest.by_column() if _is_sorted(each := np.nan_to_num(values[order]))
    ]
    shuffled = _shuffled(order, kept, splitter)
    forwards, mixed = (  # Beside a sorted column, the clock would only repeat that one.
        _losses(own.features[rows], replace(splitter, groups=None, times=when)[rows], options)
        for own, when in ((rest, times), (rest if kept else dataset, shuffled))
    )
    blocks = replace(splitter, times=times) if kept else splitter  # Errors run along that column.
    if _gain(forwards, mixed, blocks[rows], _SURE_OF_DRIFT) > _DRIFT_THAT_MATTERS:
        dataset = replace(rest, schema=replace(rest.schema, time=name), times=times)
        return replace(dataset, split=split_in_words(dataset, choices))
    return _with_doubt_about_clocks(dataset)


def _with_doubt_about_clocks(dataset: Dataset) -> Dataset:
    for name in (column.name for column in dataset.schema.columns if column.name in dataset.clocks):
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


def _is_sorted(values: Floats) -> bool:
    """Whether values only rise, only fall, or lie in a run or two each."""
    steps, few_runs = np.diff(values), min(2 * len(np.unique(values)), len(values) / _N_PERIODS)
    return bool((steps >= 0).all() or (steps <= 0).all() or np.count_nonzero(steps) < few_runs)


def with_dates(dataset: Dataset, options: TrainingOptions) -> Dataset:
    """Leave out the dates that the user has not asked for, and add their parts that help."""
    dates = [(c, days) for c, days in dataset.by_column() if c.kind == "date"]
    dates = [(column, days) for column, days in dates if column.name not in dataset.chosen]
    time, cyclic = dataset.time_column, list(dates)
    if time is not None and dataset.times is not None and time.kind == "date":
        is_settled = time.name in dataset.chosen or time.name in dataset.schema.ignored
        cyclic += [] if is_settled else [(time, dataset.times)]
    dataset = dataset.without({column.name: "a date that does not help" for column, _ in dates})
    if options.is_one_class or not cyclic:
        return dataset
    for column, values in _parts(cyclic):
        if _worth(dataset, column, values, options, _SURE):
            log.info(f"The {column.part} of {quoted(column.name)} helps. --ignore leaves it out.")
            dataset = dataset.with_column(column, values)
    for column, days in dates:
        if _worth(dataset, column, days, options, _SURE_TO_STOP):
            name = quoted(column.name)
            raise ValueError(
                f"{dataset.path}: the label changes with the date {name}. If new rows will have "
                f"later dates, pass --time {name}; if dates like these, as birthdays are, pass "
                f"--numeric {name}."
            )
    return dataset


def _worth(
    dataset: Dataset, column: Column, values: Floats, options: TrainingOptions, confidence: float
) -> float:
    """Return what a new column gains over a shuffled one, which smooths a kernel just as much."""
    splitter = dataset.splitter(options.seed)
    splitter = splitter[rows := splitter.sample(_MOST_ROWS)]
    shuffled = np.random.default_rng(options.seed).permutation(values)
    before, after = (
        _losses(dataset.with_column(column, own).features[rows], splitter, options)
        for own in (shuffled, values)
    )
    return _gain(before, after, splitter, confidence)


def _parts(dates: list[tuple[Column, Floats]]) -> Iterator[tuple[Column, Floats]]:
    for column, days in dates:
        known = days[~np.isnan(days)]
        for part, (_, period) in CYCLES.items():
            own = replace(column, part=part)
            if np.ptp(known) >= _LEAST_CYCLES * period and np.ptp(own.part_of(known)) > 0:
                yield own, own.part_of(days)


def _losses(features: Features, splitter: Splitter, options: TrainingOptions) -> Floats:
    """Return each row's loss, or NaN, under a flexible machine that was fitted without it."""
    y, splits = splitter.y, splitter.folds()
    if not splits or np.ptp(y) == 0:
        return np.full(len(y), np.nan)
    task: Classification | Regression
    if options.is_regression:
        task = Regression(y := (y - y.mean()) / y.std())
    else:
        task = Classification(y, np.ones(len(y)), "balanced")
    name: KernelName = "rbf" if features.word_counts else "laplacian"
    kernel = Kernel(name, scale_gamma(Scaling.fit(features).apply(features), kernel=name))

    def scaled(features: Features, train: Indices) -> Matrix:
        return fit_scaling(features[train], TrainingOptions()).apply(features)

    family = Family([task], [2.0], [kernel], scaled)
    found = search_families(features, [family], splits, n_jobs=options.threads).held_out_values
    assert found is not None
    values = np.full((len(y), *found.shape[1:]), np.nan)
    values[: len(found)] = found
    if options.is_regression:
        return np.asarray(np.abs(y - values))
    if values.ndim == 1:
        losses = np.clip(1 - (2 * y - 1) * values, 0, 2)
    else:
        is_wrong = np.nan_to_num(values, nan=-np.inf).argmax(axis=1) != y
        losses = np.where(np.isnan(values).all(axis=1), np.nan, is_wrong)
    return np.asarray(losses / np.bincount(y)[y])


def _gain(before: Floats, after: Floats, splitter: Splitter, confidence: float = _SURE) -> float:
    """Return the share by which the loss fell; or 0 if that is slight, or chance explains it."""
    blocks = splitter.cases() if splitter.times is None else periods_of(splitter.times, _N_PERIODS)
    is_known = ~np.isnan(before - after)
    gains, blocks = (before - after)[is_known], np.unique_inverse(blocks[is_known])[1]
    if (n_blocks := blocks.max(initial=0) + 1) < 2:
        return 0.0
    # If a row helps to predict another, it is helped in turn, so the gains come in pairs.
    variance = 2 * np.sum(np.bincount(blocks, gains - gains.mean()) ** 2)
    by_chance, whole = stdtrit(n_blocks - 1, confidence) * np.sqrt(variance), before[is_known].sum()
    return (
        float(gains.sum() / whole)
        if gains.sum() > max(by_chance, _GAIN_THAT_MATTERS * whole)
        else 0.0
    )
