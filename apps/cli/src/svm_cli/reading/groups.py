"""The columns that say which rows belong together, and in which order they came."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import counted, log, quoted
from svm_cli.reading.cells import category_key
from svm_cli.reading.columns import is_named_like_id, measured_column, words_of
from svm_cli.reading.dates import days
from svm_cli.reading.table import Cells

LEAST_GROUPS = 3  # One to test on, and two for a search.
_MANY_VALUES = 10  # A column with fewer is an ordinary category.
_NEARLY_DECIDES = 0.7  # This share of the label's variation lies between the groups.
_MOST_ROWS_TO_JUDGE = 200_000
_GROUP_WORDS = {
    *("patient", "subject", "person", "participant", "user", "customer", "client", "account"),
    *("household", "session", "device", "machine", "site", "batch", "group", "qid", "pid", "mrn"),
    *("key", "no", "nr", "number", "#"),
}


def read_groups(cells: Cells) -> Indices:
    """Number each row's group. The rows that name none form one group."""
    codes, texts = cells.texts
    keys = np.array([category_key(text, cells.notation.decimal) for text in texts], object)
    if n_missing := int(np.count_nonzero((keys == "")[codes])):
        log.warning(
            f"Column {quoted(cells.name)} is empty in {counted(n_missing, 'row')}, which count "
            "as one group."
        )
    return np.asarray(pd.factorize(keys)[0][codes])


def read_times(cells: Cells) -> Floats:
    """Return a column of numbers or dates as numbers that rise with time."""
    column = measured_column(cells)
    times = days(cells.written_in(column.notation)) if column.kind == "date" else cells.numbers()
    if np.isnan(times).any():
        raise cells.error_at(int(np.isnan(times).argmax()), "no time, so it cannot be placed.")
    return times


def warn_of_groups(columns: dict[str, NDArray[Any]], y: NDArray[Any], is_regression: bool) -> None:
    """Warn of a repeated id-like column that nearly decides the label."""
    y = y[:_MOST_ROWS_TO_JUDGE]
    for name, values in columns.items():
        cells = values[:_MOST_ROWS_TO_JUDGE]
        if cells.dtype != object and (np.nan_to_num(cells, posinf=0.5, neginf=0.5) % 1).any():
            continue
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        sizes = np.bincount(codes)
        is_named = is_named_like_id(name) or not _GROUP_WORDS.isdisjoint(words_of(name))
        are_runs = np.count_nonzero(np.diff(codes)) < len(distinct)
        is_id_like = len(distinct) >= (LEAST_GROUPS + 2 if is_named else _MANY_VALUES) and (
            is_named or are_runs or cells.dtype == object
        )
        is_repeated = sizes[sizes > 1].sum() >= max(_MANY_VALUES, len(codes) / 4)
        if is_id_like and is_repeated and _agreement(codes, y, is_regression) >= _NEARLY_DECIDES:
            log.warning(
                f"Rows that share a value of {quoted(name)} nearly always have the same label, and "
                "the test draws rows at random. If they are one case seen several times, the "
                f"scores are too hopeful for new cases: train with --group {quoted(name)}."
            )


def _agreement(codes: Indices, y: NDArray[Any], is_regression: bool) -> float:
    """Return 1 less the ratio of the label's variation within groups to its whole variation.

    Variation is the sum of squares, of a class's 0/1 indicators if need be. Both are divided by
    their degrees of freedom, so that groups drawn at random give about 0, however small.
    """
    sizes = np.bincount(codes)
    if is_regression:
        within = float(((y - (np.bincount(codes, y) / sizes)[codes]) ** 2).sum())
        whole = float(((y - y.mean()) ** 2).sum())
    else:
        pairs, counts = np.unique(codes * (y.max() + 1) + y, return_counts=True)
        within = len(y) - float((counts**2 / sizes[pairs // (y.max() + 1)]).sum())
        whole = len(y) - float((np.bincount(y) ** 2).sum()) / len(y)
    return 1 - (within / (len(y) - len(sizes))) / (whole / (len(y) - 1)) if whole else 0.0
