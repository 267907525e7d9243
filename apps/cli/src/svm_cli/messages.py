"""What the command says on standard error: notes, warnings and progress."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from svm_console import printable

log = logging.getLogger("svm_cli")
_SECONDS_BETWEEN_LOGGED_BARS = 15


def quoted(text: str) -> str:
    """Return a user's text as it goes into a message: in quotes, short, and on one line.

    A backslash stays single, so that the text can be copied into a flag.
    """
    return repr(text if len(text) <= 40 else text[:39] + "…").replace("\\\\", "\\")


def listed(texts: Sequence[str], most: int = 8) -> str:
    """Quote the first few texts.

    >>> listed(["a", "b", "c"], 2)
    "'a', 'b' and 1 more"
    """
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(quoted(text) for text in texts[:most]) + rest


def counted(number: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class _Listener(logging.Handler):
    """While entered, passes each message on once, however many folds give rise to it."""

    def __init__(self, level: int, take: Callable[[str, bool], object]) -> None:
        super().__init__(level)
        self._take, self._said = take, set[str]()

    def __enter__(self) -> None:
        log.addHandler(self)

    def __exit__(self, *_: object) -> None:
        log.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if (text := printable(record.getMessage())) not in self._said:
            self._said.add(text)
            self._take(text, record.levelno >= logging.WARNING)


@contextmanager
def printing_messages() -> Iterator[None]:
    """Print the command's messages, and the library's warnings, on standard error."""

    def say(text: str, is_warning: bool) -> None:
        print(f"Warning: {text}" if is_warning else text, file=sys.stderr)

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        log.warning("%s", message)

    log.setLevel(logging.INFO)
    log.propagate = False
    with _Listener(logging.INFO, say), warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Yield a list that receives every warning, for the model file and the report."""
    texts: list[str] = []
    with _Listener(logging.WARNING, lambda text, _: texts.append(text)):
        yield texts


@contextmanager
def warning_in_python() -> Iterator[None]:
    """Issue the command's warnings as Python's, for a caller that is not the command."""
    with collecting_warnings() as texts:
        yield
    for text in texts:
        warnings.warn(text, stacklevel=5)


@contextmanager
def progress(task: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar. Quick work shows none, and a log gets few updates."""
    from tqdm import tqdm

    pause = 0.5 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOGGED_BARS
    pace = {"delay": pause, "mininterval": pause, "miniters": 1}
    with tqdm(desc=task, total=total, unit=f" {unit}", leave=False, **pace) as bar:
        yield bar.update
