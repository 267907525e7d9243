"""Keep what a model has prepared beside the model, and never in it.

So pickles, copies, model files and `vars(model)` do not see it, and predicting changes no
attribute. Two threads may both prepare; they get equal results, and either one is kept.
"""

import weakref
from collections.abc import Callable
from operator import is_
from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")


class _Entry(NamedTuple):
    sources: tuple[object, ...]
    value: Any
    watcher: weakref.ref[Any]  # removes the entry when the model goes


_entries: dict[int, _Entry] = {}  # by the model's id, since a subclass need not be hashable


def prepared(model: object, sources: tuple[object, ...], prepare: Callable[[], Value]) -> Value:
    """Return `prepare()`, which is called again only if one of `sources` is another object.

    Neither the sources nor the result may refer to the model, or it would never be freed.
    """
    key, entries = id(model), _entries
    entry = entries.get(key)
    if entry is None or not all(map(is_, entry.sources, sources)):
        watcher = weakref.ref(model, lambda _: entries.pop(key, None))
        entry = entries[key] = _Entry(sources, prepare(), watcher)
    return entry.value  # type: ignore[no-any-return]


def forget(model: object) -> None:
    """Free what was prepared for this model."""
    _entries.pop(id(model), None)


class PreparedFrom:
    """A fitted array of which a prepared copy is kept.

    Whoever reads it may go on to change it in place, as in `model.dual_coef_[0, 3] = 0`, so a read
    makes the next prediction prepare again. The array itself is an ordinary entry of `vars(model)`.
    """

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, model: object, _: type | None = None) -> Any:
        if model is None:
            return self
        self._require(model)
        forget(model)
        return vars(model)[self._name]

    def __set__(self, model: object, value: Any) -> None:
        vars(model)[self._name] = value

    def __delete__(self, model: object) -> None:
        self._require(model)
        del vars(model)[self._name]

    def _require(self, model: object) -> None:
        if self._name not in vars(model):
            raise AttributeError(f"{type(model).__name__!r} object has no attribute {self._name!r}")
