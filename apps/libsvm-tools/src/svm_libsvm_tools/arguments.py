"""LIBSVM's command lines: single-letter options with a value each, and then the file names.

argparse cannot read `-w-1 5`, and would take the `-1e-3` of `-r -1e-3` for an option.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

TRAIN_USAGE = """Usage: widemargin-train [options] training_set_file [model_file]
  -s type     0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
  -t kernel   0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid, 4 precomputed
  -d degree   of the polynomial kernel (default 3)
  -g gamma    (default 1 / the highest feature index)
  -r coef0    of the polynomial and sigmoid kernels (default 0)
  -c cost     C of C-SVC, epsilon-SVR and nu-SVR (default 1)
  -n nu       of nu-SVC, one-class and nu-SVR (default 0.5)
  -p epsilon  the half-width of epsilon-SVR's tube (default 0.1)
  -m size     megabytes for kernel values (default 100)
  -e tol      the KKT gap at which to stop (default 0.001)
  -h 0|1      shrinking (default 1)
  -b 0|1      also fit probabilities (default 0)
  -wi weight  multiply C by this for the label i, in C-SVC (default 1)
  -v n        print the score of n-fold cross-validation, and write no model
  -q          print no details of the fit"""
PREDICT_USAGE = """Usage: widemargin-predict [options] test_file model_file output_file
  -b 0|1      also predict probabilities (default 0)
  -q          print nothing"""
KERNELS = "linear", "poly", "rbf", "sigmoid", "precomputed"


class UsageError(ValueError):
    """The command line is wrong. The message may be empty."""


class SvmType(IntEnum):
    """The values of `-s`."""

    C_SVC = 0
    NU_SVC = 1
    ONE_CLASS = 2
    EPSILON_SVR = 3
    NU_SVR = 4

    @property
    def has_classes(self) -> bool:
        return self < SvmType.ONE_CLASS

    @property
    def is_regression(self) -> bool:
        return self > SvmType.ONE_CLASS


@dataclass(frozen=True)
class Training:
    """The arguments of `widemargin-train`, with LIBSVM's defaults. A γ of 0 means the default."""

    data: Path
    model: Path
    svm_type: SvmType = SvmType.C_SVC
    kernel: str = "rbf"
    degree: int = 3
    gamma: float = 0.0
    coef0: float = 0.0
    C: float = 1.0
    nu: float = 0.5
    epsilon: float = 0.1
    cache_size: float = 100.0
    tol: float = 1e-3
    shrinking: bool = True
    probability: bool = False
    weights: dict[int, float] = field(default_factory=dict)
    n_folds: int | None = None
    quiet: bool = False


@dataclass(frozen=True)
class Prediction:
    """The arguments of `widemargin-predict`."""

    data: Path
    model: Path
    output: Path
    probability: bool = False
    quiet: bool = False


def _integer(word: str, lowest: int = 0, highest: int = 2**31 - 1) -> int:
    """Scripts that compute an integer may pass it as `3.0`."""
    if not ((number := float(word)).is_integer() and lowest <= number <= highest):
        raise ValueError
    return int(number)


def _switch(word: str) -> bool:
    return bool(_integer(word, highest=1))


_Options = dict[str, tuple[str, Callable[[str], Any]]]  # For each flag, its field and its reader.
_PREDICT_OPTIONS: _Options = {"-b": ("probability", _switch)}
_TRAIN_OPTIONS: _Options = _PREDICT_OPTIONS | {
    "-s": ("svm_type", lambda word: SvmType(_integer(word))),
    "-t": ("kernel", lambda word: KERNELS[_integer(word, highest=len(KERNELS) - 1)]),
    "-d": ("degree", _integer),
    "-g": ("gamma", float),
    "-r": ("coef0", float),
    "-c": ("C", float),
    "-n": ("nu", float),
    "-p": ("epsilon", float),
    "-m": ("cache_size", float),
    "-e": ("tol", float),
    "-h": ("shrinking", _switch),
    "-w": ("weights", float),
    "-v": ("n_folds", lambda word: _integer(word, lowest=2)),
}


def parse_training(words: Sequence[str]) -> Training:
    """Read the arguments. By default the model is `NAME.model` in the working folder.

    >>> training = parse_training("-w-1 2 -r -1e-3 -w-1 3 data/rows".split())
    >>> training.weights, training.coef0, str(training.model)
    ({-1: 6.0}, -0.001, 'rows.model')
    """
    options, paths = _split(words, _TRAIN_OPTIONS, counts=(1, 2))
    model = paths[1] if len(paths) > 1 else Path(f"{paths[0].name}.model")
    return Training(data=paths[0], model=model, **options)


def parse_prediction(words: Sequence[str]) -> Prediction:
    options, (data, model, output) = _split(words, _PREDICT_OPTIONS, counts=(3,))
    return Prediction(data=data, model=model, output=output, **options)


def _split(
    words: Sequence[str], known: _Options, counts: tuple[int, ...]
) -> tuple[dict[str, Any], list[Path]]:
    rest = list(words)
    options: dict[str, Any] = {}
    while rest and rest[0].startswith("-"):
        flag = rest.pop(0)
        if flag == "-q":
            options["quiet"] = True
            continue
        if (key := "-w" if flag.startswith("-w") else flag) not in known:
            raise UsageError("" if flag == "--help" else f"Unknown option: {flag}")
        if not rest:
            raise UsageError(f"{flag} needs a value.")
        (name, read), word = known[key], rest.pop(0)
        try:
            value = read(word)
            if key == "-w":  # The weights of one label multiply.
                weights, label = options.get(name, {}), _integer(flag[2:], lowest=-(2**31))
                value = weights | {label: weights.get(label, 1.0) * value}
        except ValueError:
            raise UsageError(f"{flag} {word} is not allowed.") from None
        options[name] = value
    if len(rest) not in counts:
        raise UsageError("Give the options first, and then the file names." if rest else "")
    return options, [Path(word) for word in rest]
