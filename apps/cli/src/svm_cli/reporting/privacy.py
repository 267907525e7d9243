"""Which of the file's values the report may print: none that could point to somebody."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from svm_cli.messages import quoted
from svm_cli.reading.columns import is_named_like_id, words_of
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.rules import Column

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


def printable_values(column: Column, block: Any, dataset: Dataset) -> dict[str, int]:
    """Return the categories or words that are common and no ids, with their places in the block."""
    if column.categories and (names_people(column.name) or column.name == dataset.schema.group):
        return {}
    n_rows, values = len(dataset.y), column.categories or column.words
    least = n_rows / _FEW_CATEGORIES if len(column.categories) > _FEW_CATEGORIES else 0
    is_common = (block != 0).sum(axis=0) >= max(LEAST_ROWS, least)
    if dataset.groups is not None:
        members = sparse.csr_array((np.ones(n_rows), (dataset.groups, np.arange(n_rows))))
        is_common &= (members @ block != 0).sum(axis=0) >= _LEAST_GROUPS
    return {values[j]: int(j) for j in np.flatnonzero(is_common) if not _ID_LIKE.search(values[j])}


def without_cells(warnings: Sequence[str], dataset: Dataset) -> list[str]:
    """Blank whatever the warnings quote, except the names of columns and classes."""
    allowed = set(map(quoted, [*dataset.schema.column_names, *dataset.schema.classes]))
    return [_QUOTED.sub(lambda m: m[0] if m[0] in allowed else "'…'", text) for text in warnings]
