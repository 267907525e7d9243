"""How every app starts and exits: each expected failure becomes one line and a status."""

import gc
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from svm_console.runner import run_module, run_script

__all__ = ["exit_status", "printable", "quick_imports", "run_module", "run_script"]

# A shell reports 128 plus the signal's number, for SIGINT and SIGPIPE.
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def exit_status(program: str, run: Callable[[], int | None], error_prefix: str = "") -> int:
    """Call `run`, and return the exit status. Errors start with "PROGRAM: error:" by default."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A Windows pipe's default has no γ.
    try:
        try:
            return _status_of(program, run, error_prefix or f"{program}: error:")
        finally:  # A closed pipe shows here at the latest, also when --help exits.
            sys.stdout.flush()
            sys.stderr.flush()
    except OSError as error:
        # The reader has enough, or the disk is full. Python would fail to flush again at exit.
        for stream in sys.stdout, sys.stderr:
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return _BROKEN_PIPE if isinstance(error, BrokenPipeError) else 1


def _status_of(program: str, run: Callable[[], int | None], error_prefix: str) -> int:
    try:
        status = run()
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        print(f"{program}: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except (ValueError, MemoryError) as error:
        message = str(error) or "out of memory. Try fewer rows or columns."
    print(error_prefix, printable(" ".join(message.splitlines())), file=sys.stderr)
    return 1


def printable(text: str) -> str:
    """Escape line breaks and control characters, which a terminal would obey."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


@contextmanager
def quick_imports(is_own_process: bool) -> Iterator[None]:
    """Keep the garbage collector off the imported modules, on which it would spend two seconds."""
    if is_own_process:
        gc.disable()
    try:
        yield
    finally:
        if is_own_process:
            gc.freeze()
            gc.enable()
