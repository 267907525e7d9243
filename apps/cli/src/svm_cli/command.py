"""The entry point: run one subcommand."""

from collections.abc import Sequence
from importlib import import_module

from svm_console import exit_status, quick_imports

from svm_cli.arguments import parse
from svm_cli.messages import printing_messages


def main(argv: Sequence[str] | None = None) -> int:
    """Run `svm`, and return its exit status."""
    return exit_status("svm", lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> None:
    with quick_imports(is_own_process=argv is None):
        args = parse(argv)
        verb = import_module(f"svm_cli.verbs.{args.verb}")
    with printing_messages():
        verb.run(args)
