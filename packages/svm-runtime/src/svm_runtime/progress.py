"""A progress bar that any thread may move."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from svm_runtime.forks import no_fork
from svm_runtime.store.folders import wheel_notice


@contextmanager
def progress_bar(name: str, total: int, verbose: int) -> Iterator[Callable[[float], None]]:
    """Yield a function that moves a bar on standard error forward, from any thread."""
    if not verbose:
        yield lambda _: None
        return
    with no_fork:  # tqdm has a lock of its own.
        from tqdm import tqdm

        _print_wheel_notice()
        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        bar = tqdm(total=total, desc=name, bar_format=layout, miniters=0)

    def advance(amount: float) -> None:
        with no_fork:
            bar.update(min(amount, total - bar.n))

    try:
        yield advance
    finally:
        with no_fork:
            bar.close()
            _print_wheel_notice()


def _print_wheel_notice() -> None:
    if notice := wheel_notice():
        print(notice, file=sys.stderr)
