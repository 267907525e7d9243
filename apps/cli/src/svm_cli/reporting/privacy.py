"""Which of the file's values the report may print: none that could point to somebody."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_cli.messages import quoted
from svm_cli.reading.columns import is_named_like_id, words_of
from svm_cli.reading.dataset import Dataset

LEAST_ROWS, _LEAST_GROUPS = 10, 3
_FEW_CATEGORIES = 20  # Of more, a category is shown only if it has as many rows as one of these.
_PERSONAL = {
    *("name", "surname", "username", "email", "mail", "phone", "address", "account", "iban", "ssn"),
    *("patient", "subject", "person", "participant", "user", "customer", "client", "employee"),
}
_ID_LIKE = re.compile(r"@|://|\d{5}|\d{3}[-. ]\d{2,4}[-. ]\d|[^\W\d][-_]?\d\d")
_QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1).)*\1""")


def names_people(column: str) -> bool:
    """Whether a column's name says that its values stand for people or their accounts."""
    return is_named_like_id(column) or not _PERSONAL.isdisjoint(words_of(column)[-1:])


def printable_values(dataset: Dataset) -> NDArray[np.bool_]:
    """Say of every category, and then of every word, whether it is common and is no id."""
    columns, features, n_rows = dataset.schema.columns, dataset.features, len(dataset.y)
    if not columns:
        return np.empty(0, bool)
    least: list[float] = []
    for column in columns:
        is_hidden = names_people(column.name) or column.name == dataset.schema.group
        common = n_rows / _FEW_CATEGORIES if len(column.categories) > _FEW_CATEGORIES else 0
        least += [np.inf if is_hidden else max(LEAST_ROWS, common)] * len(column.categories)
    values = [value for column in columns for value in column.categories]
    values += [word for column in columns for word in column.words]
    least += [LEAST_ROWS] * (len(values) - len(least))
    has_value = sparse.hstack([features.sparse, *features.word_counts], format="csr") != 0
    is_common = has_value.sum(axis=0) >= np.array(least)
    if dataset.groups is not None:
        members = sparse.csr_array((np.ones(n_rows), (dataset.groups, np.arange(n_rows))))
        is_common &= (members @ has_value != 0).sum(axis=0) >= _LEAST_GROUPS
    is_common[is_common] = [not _ID_LIKE.search(value) for value in compress(values, is_common)]
    return np.asarray(is_common)


def without_cells(warnings: Sequence[str], dataset: Dataset) -> list[str]:
    """Blank whatever the warnings quote, except the names of columns and classes."""
    allowed = set(map(quoted, [*dataset.schema.column_names, *dataset.schema.classes]))
    return [_QUOTED.sub(lambda m: m[0] if m[0] in allowed else "'…'", text) for text in warnings]
