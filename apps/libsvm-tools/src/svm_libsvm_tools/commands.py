"""The two entry points. Each reads its arguments before it imports anything slow."""

import gc
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from svm_libsvm_tools.arguments import (
    PREDICT_USAGE,
    TRAIN_USAGE,
    UsageError,
    parse_prediction,
    parse_training,
)

# A shell reports 128 plus the signal's number, for SIGINT and SIGPIPE.
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def train(argv: Sequence[str] | None = None) -> int:
    """Run `widemargin-train`, and return its exit status."""
    return _main("train", parse_training, TRAIN_USAGE, argv)


def predict(argv: Sequence[str] | None = None) -> int:
    """Run `widemargin-predict`, and return its exit status."""
    return _main("predict", parse_prediction, PREDICT_USAGE, argv)


def _main(
    module: str, parse: Callable[[Sequence[str]], Any], usage: str, argv: Sequence[str] | None
) -> int:
    try:
        try:
            arguments = parse(sys.argv[1:] if argv is None else argv)
            program = _import_quickly(f"svm_libsvm_tools.{module}")
            with warnings.catch_warnings():
                warnings.showwarning = _print_warning
                program.run(arguments)
        except UsageError as error:
            print(usage)
            return _fail(str(error)) if str(error) else 1
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # The reader, such as `head`, has enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return _BROKEN_PIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ValueError, MemoryError) as error:
        return _fail(str(error) or "out of memory.")
    return 0


def _import_quickly(name: str) -> Any:
    """Imports are most of a small job's time, and two things in them are of no use here.

    scikit-learn imports the libraries for data frames wherever they are installed. And the garbage
    collector scans the new modules again and again, and once more at exit.
    """
    if name in sys.modules:
        return sys.modules[name]
    hidden = [library for library in ("pandas", "pyarrow") if library not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None fails the import.
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
        for library in hidden:
            del sys.modules[library]


def _print_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"WARNING: {message}", file=sys.stderr)


def _fail(message: str) -> int:
    print(f"ERROR: {message}", file=sys.stderr)
    return 1
