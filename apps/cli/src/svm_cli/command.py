"""The entry point: run one subcommand, and turn every expected failure into one line."""

import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from svm_cli.arguments import parse
from svm_cli.messages import printable, printing_messages

# A shell reports 128 plus the signal's number, for SIGINT and SIGPIPE.
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run `svm`, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Labels are written as they were read.
    try:
        try:
            return _run(argv)
        finally:  # A closed pipe shows here at the latest, also when --help exits.
            sys.stdout.flush()
            sys.stderr.flush()
    except OSError as error:
        # The reader, such as `head`, has enough, or the disk is full. Python would fail to flush
        # again at exit.
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return _BROKEN_PIPE if isinstance(error, BrokenPipeError) else 1


def _run(argv: Sequence[str] | None) -> int:
    try:
        with _starting(is_own_process=argv is None):
            args = parse(argv)
            verb = import_module(f"svm_cli.verbs.{args.verb}")
        with printing_messages():
            verb.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("svm: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        raise
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ValueError, MemoryError) as error:
        return _fail(str(error) or "out of memory. Try fewer rows or columns.")
    return 0


@contextmanager
def _starting(is_own_process: bool) -> Iterator[None]:
    """Keep the garbage collector off the imported modules, on which it would spend two seconds."""
    if is_own_process:
        gc.disable()
    try:
        yield
    finally:
        if is_own_process:
            gc.freeze()
            gc.enable()


def _fail(message: str) -> int:
    print(f"svm: error: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    return 1
