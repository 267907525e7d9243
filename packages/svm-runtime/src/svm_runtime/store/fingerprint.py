"""A digest of everything that decides a function's machine code, and of little else.

It covers the function's bytecode and, in turn, whatever that names: other functions, constants and
tables. Paths, line numbers, comments and docstrings are left out, so every installation of the same
code agrees, and an edit to one solver leaves the others' stored code valid.

Numba's extensions are registered beside an object rather than named by it. So an intrinsic, a plain
function or a class also brings in the text of its module, and the overloads defined there.
"""

import dataclasses
import enum
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import is_jitted

# Their code is covered by the versions in the store's address, or never becomes machine code.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy", "scipy"}
_PLAIN = (type(None), int, float, complex, str, bytes, np.generic, np.dtype, enum.Enum)

Overloads = Callable[[str], Iterable[FunctionType]]


def fingerprint(root: object, overloads_in: Overloads) -> str:
    """Return a digest of `root` and of all that it reaches.

    `overloads_in` lists the functions that a module, given by name, has decorated with `overload`.
    """
    words: list[str] = []
    seen: dict[int, tuple[int, object]] = {}  # Holding each object keeps its id from being reused.

    def visit(value: object) -> None:
        if isinstance(value, _PLAIN):
            words.append(repr(value))
        elif id(value) in seen:
            words.append(f"#{seen[id(value)][0]}")
        else:
            if callable(value) or isinstance(value, ModuleType | dict | list):  # Cycles pass here.
                seen[id(value)] = len(seen), value
            words.append(f"{type(value).__name__}(")
            for part in _parts(value, overloads_in):
                visit(part)
            words.append(")")

    visit(root)
    return hashlib.sha256("\0".join(words).encode()).hexdigest()


def _parts(value: Any, overloads_in: Overloads) -> Iterator[object]:
    """Yield what `value` is made of."""
    if is_jitted(value):
        yield getattr(value, "options", value.targetoptions)  # Ours include the pipeline.
        yield from _function_parts(value.py_func)
    elif isinstance(value, types.Type):
        yield from _type_parts(value)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if _is_ours(value.__name__):
            yield _module_text(value.__name__)
            yield from overloads_in(value.__name__)
    elif isinstance(value, type | FunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
        if _is_ours(value.__module__):
            yield sys.modules.get(value.__module__)
            yield from _methods(value) if isinstance(value, type) else _function_parts(value)
    elif isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, tuple | list):
        yield from value
    elif isinstance(value, set | frozenset):
        yield from sorted(value, key=repr)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, partial):
        yield value.func, value.args, value.keywords
    elif dataclasses.is_dataclass(value):
        yield from (getattr(value, field.name) for field in dataclasses.fields(value))
    else:  # An intrinsic or a static method wraps a function; a ufunc has only its name.
        yield getattr(value, "__wrapped__", None) or getattr(value, "__name__", None)


def _type_parts(kind: Any) -> Iterator[object]:
    """Numba's name for a named tuple gives neither the class's module nor its fields."""
    if isinstance(kind, types.Dispatcher):
        yield kind.dispatcher
    elif isinstance(kind, types.BaseTuple):
        yield getattr(kind, "instance_class", None)
        yield from kind.types
    elif isinstance(kind, types.Omitted):
        yield kind.value
    else:
        yield kind.name


def _methods(cls: type) -> Iterator[object]:
    yield from (cls.__bases__, getattr(cls, "_fields", None))
    for name, member in sorted(vars(cls).items()):
        if not name.startswith("_"):
            yield member.fget if isinstance(member, property) else member


def _function_parts(function: FunctionType) -> Iterator[object]:
    digest, names = _code_summary(function.__code__, function.__doc__)
    yield from (function.__module__, function.__qualname__, digest)
    yield from (function.__defaults__, function.__kwdefaults__)
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    for name in names:
        if name in function.__globals__:
            value = function.__globals__[name]
            if isinstance(value, dict | list | set) and not name.isupper():
                continue  # It is no table, but a cache, which differs from process to process.
            yield value
            if isinstance(value, ModuleType) and _is_ours(value.__name__):  # as in `module.name`
                yield from (vars(value).get(attribute) for attribute in names)


@cache
def _code_summary(code: CodeType, docstring: str | None) -> tuple[str, list[str]]:
    """Return a digest of the code, inner functions included, and the names that it uses."""
    names = list(code.co_names)
    constants: list[object] = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constant, inner_names = _code_summary(constant, None)
            names += inner_names
        elif isinstance(constant, frozenset):
            constant = sorted(map(repr, constant))
        constants.append(None if constant is docstring else constant)
    text = repr((code.co_varnames, code.co_argcount, names, constants)).encode()
    return hashlib.sha256(code.co_code + text).hexdigest(), list(dict.fromkeys(names))


def _is_ours(module: str | None) -> bool:
    return module is not None and module.partition(".")[0] not in _LIBRARIES


@cache
def _module_text(name: str) -> str:
    try:
        text = Path(sys.modules[name].__file__ or "").read_bytes()
    except (AttributeError, KeyError, OSError):  # a notebook, or a frozen application
        return ""
    return hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest()
