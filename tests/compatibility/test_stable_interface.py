"""The stable interface only grows.

`interface.txt` lists its names, and `commands.txt` a command line for each flag and choice. To add
what is new to both, at a release, run this file:

    uv run python tests/compatibility/test_stable_interface.py

A name is free to move to another module, to gain optional parameters and to change its annotations.
"""

import argparse
import ast
import dataclasses
import enum
import inspect
import itertools
import pkgutil
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock

import pytest

INTERFACE, COMMANDS = (Path(__file__).with_name(name) for name in ("interface.txt", "commands.txt"))
# Each package, and the modules that its README lists.
MODULES = [
    "svm_calibration",
    "svm_datasets",
    "svm_estimators",
    "svm_kernels",
    "svm_multiclass",
    "svm_plots",
    "svm_selection",
    "svm_solvers",
    "svm_solvers.linear",
    "svm_solvers.losses",
    "svm_solvers.objectives",
    "svm_solvers.textbook",
]


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("svm_")


def default_text(value):
    if isinstance(value, enum.Enum):
        return repr(value.value)
    if callable(value) and hasattr(value, "__name__"):
        return value.__name__.strip("<>").replace("lambda", "...")
    return repr(value) if isinstance(value, int | float | str | tuple | None) else "..."


class Text(str):
    __repr__ = str.__str__


def signature_text(function):
    """Return the parameters, with their kinds and defaults, but with no annotations."""
    parameters = [
        each.replace(
            annotation=each.empty,
            default=each.empty if each.default is each.empty else Text(default_text(each.default)),
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def members(name, cls):
    """Yield the public methods and attributes of a class, and what it can stand in for."""
    for base in cls.__mro__[1:]:
        if base.__module__ in ("builtins", "sklearn.base") and base is not object:
            yield f"{name} derives from {base.__name__}", ""
    if inspect.isabstract(cls):
        yield f"{name} leaves to a subclass {', '.join(sorted(cls.__abstractmethods__))}", ""
    if dataclasses.is_dataclass(cls):
        yield from ((f"{name}.{field.name}", "") for field in dataclasses.fields(cls))
    for base in reversed(cls.__mro__):
        for member, value in vars(base).items():
            if is_ours(base) and (member[0] != "_" or member in ("__call__", "__len__")):
                value = getattr(cls, member, value)
                is_method = inspect.isroutine(value) and callable(value) and is_ours(value)
                yield f"{name}.{member}", signature_text(value) if is_method else ""


def interface():
    """Return each stable name with its signature, or with "" if it has none."""
    exported = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in map(pkgutil.resolve_name, MODULES)
        for name in exported_names(module)
    }
    found = {}
    for name, value in exported.items():
        is_class = inspect.isclass(value)
        is_built_in = is_class and issubclass(value, BaseException | enum.Enum)
        has_signature = (is_class or inspect.isroutine(value)) and not is_built_in
        found[name] = signature_text(value) if has_signature else ""
        if is_class:
            found.update(members(name, value))
        elif inspect.isfunction(value):
            result = inspect.signature(value).return_annotation
            if inspect.isclass(result) and is_ours(result):
                found.update(members(f"{name}'s result", result))
    return found


def exported_names(module):
    public = [name for name, value in vars(module).items() if name[0] != "_" and is_ours(value)]
    own = [name for name in public if getattr(module, name).__module__ == module.__name__]
    return getattr(module, "__all__", own)


def parameters(signature):
    """Return the names by position, the keywords, and each default's text (None if required)."""
    given = ast.parse(f"def f{signature}: ...").body[0].args
    by_position = [each.arg for each in given.posonlyargs + given.args]
    defaults = dict.fromkeys(by_position)
    defaults |= zip(by_position[::-1], given.defaults[::-1], strict=False)
    defaults |= zip([each.arg for each in given.kwonlyargs], given.kw_defaults, strict=True)
    keywords = {each.arg for each in given.args + given.kwonlyargs}
    keywords |= {mark for mark, rest in (("*", given.vararg), ("**", given.kwarg)) if rest}
    return by_position, keywords, {k: node and ast.unparse(node) for k, node in defaults.items()}


def takes_every_call(new, old):
    """Say whether each call that suits the old signature means the same to the new one."""
    if not old or not new:
        return not old
    old_order, old_keywords, old_defaults = parameters(old)
    new_order, new_keywords, new_defaults = parameters(new)
    return (
        new_order[: len(old_order)] == old_order
        and new_keywords >= old_keywords
        and all(new_defaults[name] == text for name, text in old_defaults.items() if text)
        and all(text for name, text in new_defaults.items() if name not in old_defaults)
    )


def released_interface():
    lines = (line.partition("(") for line in INTERFACE.read_text("utf-8").splitlines())
    return {name: bracket + rest for name, bracket, rest in lines}


class Parsing(BaseException):
    """Carries a command's parser out past the command's own handling of errors."""


@cache
def main_of(command):
    (script,) = entry_points(group="console_scripts", name=command)
    return script.load()


def parser_of(line):
    """Start a command, and stop it when it asks its parser for the arguments."""

    def stop(parser, *_):
        raise Parsing(parser)

    command, *words = line.split()
    with (
        mock.patch.multiple(argparse.ArgumentParser, parse_args=stop, parse_intermixed_args=stop),
        pytest.raises(Parsing) as stopped,
    ):
        main_of(command)(words)
    return stopped.value.args[0]


def is_accepted(line):
    try:
        parser_of(line).parse_args(line.split()[1:])
    except SystemExit as stopped:
        return stopped.code == 0
    return True


def command_lines(start, parser):
    """Yield a valid line for each verb, flag and choice."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for verb in action.choices:
                # A verb's flags may be added only when it is the one that was asked for.
                actions = parser_of(f"{start} {verb}")._actions
                (verbs,) = (each.choices for each in actions if each.dest == action.dest)
                yield from command_lines(f"{start} {verb}", verbs[verb])
        elif action.required and action.nargs != "*":
            start = " ".join([start, *action.option_strings[:1], action.dest.upper()])
    yield from filter(is_accepted, [start])
    for action in parser._actions:
        for flag in action.option_strings or [""] * (action.nargs == "*"):
            values = action.choices or ["1 2" if action.nargs in ("+", "*") else "1", "100"]
            values = [""] if action.nargs == 0 else values
            lines = (" ".join(f"{start} {flag} {value}".split()) for value in values)
            yield from itertools.islice(filter(is_accepted, lines), None if action.choices else 1)


def test_every_released_name_takes_the_calls_that_it_took():
    now = interface()
    broken = [
        f"{name}{old} is now {now.get(name, 'missing')}"
        for name, old in released_interface().items()
        if name not in now or not takes_every_call(now[name], old)
    ]
    assert broken == []


def test_every_released_command_line_is_accepted():
    lines = COMMANDS.read_text("utf-8").splitlines()
    assert [line for line in lines if not is_accepted(line)] == []
    assert not is_accepted("svm train DATA --no-such-flag")


@pytest.mark.parametrize(
    ("new", "is_growth"),
    [
        ("(a, b=1, *, c=2)", True),
        ("(a=0, b=1, c=2, d=3, **rest)", True),
        ("(a, b=1)", False),
        ("(a, b, *, c=2)", False),
        ("(a, b=1, *, c=3)", False),
        ("(a, d=0, b=1, *, c=2)", False),
        ("(a, *, b=1, c=2)", False),
        ("(a, /, b=1, *, c=2)", False),
        ("(a, b=1, *, c=2, d)", False),
        ("", False),
    ],
)
def test_what_counts_as_growth(new, is_growth):
    assert takes_every_call(new, "(a, b=1, *, c=2)") == is_growth


def add_what_is_new():
    test_every_released_name_takes_the_calls_that_it_took()
    names = [name + signature for name, signature in sorted(interface().items())]
    lines = set(COMMANDS.read_text("utf-8").splitlines())
    for script in entry_points(group="console_scripts"):
        if script.module.startswith("svm_"):
            with mock.patch.object(argparse.ArgumentParser, "_print_message"):
                lines.update(command_lines(script.name, parser_of(script.name)))
    INTERFACE.write_text("\n".join(names) + "\n", encoding="utf-8")
    COMMANDS.write_text("\n".join(sorted(lines)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    add_what_is_new()
