"""Make calls in another process: the release's, or a new one whose memory and start can be seen."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from svm_benchmark.timing import Call, Timed, in_turns


class Process:
    """A Python that uses this benchmark's code, with its own environment's Wide Margin."""

    def __init__(self, python: str, **environment: str) -> None:
        self.python, self._folder = python, TemporaryDirectory()
        # A copy, since this package's neighbours must not come along.
        shutil.copytree(Path(__file__).parent, Path(self._folder.name, "svm_benchmark"))
        self._process: Any = subprocess.Popen(
            [python, "-c", f"from {__name__} import _serve; _serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment | {"PYTHONPATH": self._folder.name},
        )

    def run(self, call: Call) -> Any:
        """Return what the call returns there, or raise what it raises."""
        try:
            pickle.dump(call, self._process.stdin, protocol=5)
            self._process.stdin.flush()
            answer = pickle.loads(pickle.load(self._process.stdout))
        except (BrokenPipeError, EOFError):
            raise ValueError(f"{self.python} ended without an answer.") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._folder.cleanup()


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            call = pickle.load(sys.stdin.buffer)
            try:
                answer = call()
            except Exception as error:
                answer = error
            pickle.dump(pickle.dumps(answer), answers)  # One that cannot be read spoils no other.
            answers.flush()


def with_peak_memory(call: Call) -> tuple[Timed, dict[str, float]]:
    """Time a call, and on Linux give the megabytes by which the process's peak rose above now."""
    before = linux_field("/proc/self/status", "VmRSS").removesuffix("kB")
    run = in_turns({"": call})[""]
    peak = linux_field("/proc/self/status", "VmHWM").removesuffix("kB")
    return run, {"peak_mb": (int(peak) - int(before)) / 1024} if peak else {}


def linux_field(path: str, name: str) -> str:
    """Return a field of a `name: value` file under /proc; on other systems, an empty string."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return found[1] if (found := re.search(rf"^{name}\s*:\s*(.*)", text, re.MULTILINE)) else ""
