"""Make calls in another process: the release's, or a new one whose memory and start can be seen."""

import os
import pickle
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from svm_benchmark.timing import Call, Timed, in_turns


class Process:
    """A Python that uses this benchmark's code, with its own environment's Wide Margin."""

    def __init__(self, python: str = sys.executable, **environment: str) -> None:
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


def run_program(name: str, *arguments: str | Path) -> None:
    """Run a program of this environment, such as `svm`, and show its words only if it fails."""
    program = Path(sysconfig.get_path("scripts"), name)
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr.strip())


def with_peak_memory(call: Call) -> tuple[Timed, float | None]:
    """Time a call, and on Linux give the megabytes by which the process's peak rose above now."""
    before = linux_field("/proc/self/status", "VmRSS")
    run = in_turns({"": call})[""]
    peak = linux_field("/proc/self/status", "VmHWM")
    if before is None or peak is None:
        return run, None
    return run, (int(peak.split()[0]) - int(before.split()[0])) / 1024


def linux_field(path: str, name: str) -> str | None:
    """Return a field of a `name: value` file under /proc; None on other systems."""
    lines = Path(path).read_text().splitlines() if Path(path).exists() else []
    pairs = (line.partition(":") for line in lines)
    return next((value.strip() for key, _, value in pairs if key.strip() == name), None)
