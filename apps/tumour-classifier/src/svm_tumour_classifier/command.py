"""The `svm-tumour-classifier` command."""

import argparse
import textwrap
from collections.abc import Sequence
from pathlib import Path

from svm_console import exit_status

from svm_tumour_classifier.comparison import against_scikit_learn
from svm_tumour_classifier.figures import save_figures
from svm_tumour_classifier.narrative import STEPS
from svm_tumour_classifier.study import Study, draw_sample

DISCLAIMER = "This is a demonstration and no medical device. Do not use it for diagnosis."
# Below this, rounding can keep scikit-learn's solver from ever stopping.
_TIGHTEST_TOL = 1e-10


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="svm-tumour-classifier",
        description="Tune, audit, test and calibrate an SVM on the Wisconsin breast tumours.",
        epilog=DISCLAIMER,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--seed", type=int, default=0, help="seeds the split and the folds")
    add("--test-fraction", type=float, default=0.25, help="the share of rows kept for the test")
    add("--folds", type=int, default=5, help="folds for the search and the calibration")
    add("--tol", type=float, default=1e-6, help="the KKT gap at which every fit stops")
    add("--skip-sklearn", action="store_true", help="leave out the comparison with scikit-learn")
    add("--figures", type=Path, default="output/tumours", metavar="DIR", help="where to draw")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return the exit status."""
    return exit_status("svm-tumour-classifier", lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if not _TIGHTEST_TOL <= options.tol < 1:
        parser.error(f"--tol must be at least {_TIGHTEST_TOL:g} and below 1, not {options.tol:g}.")
    try:
        sample = draw_sample(options.seed, options.test_fraction, options.folds)
    except ValueError as error:
        parser.error(str(error))

    print(DISCLAIMER, end="\n\n", flush=True)
    study = Study(sample, options.tol)
    comparison = {} if options.skip_sklearn else {"7. Against scikit-learn": against_scikit_learn}
    for title, step in (STEPS | comparison).items():
        print(title, textwrap.indent("\n".join(step(study)), "   "), "", sep="\n", flush=True)
    try:
        options.figures.mkdir(parents=True, exist_ok=True)
        paths = save_figures(study, options.figures)
    except OSError as error:
        parser.exit(1, f"Cannot write the figures to {options.figures}: {error.strerror}.\n")
    print("Figures:", *paths)
    return 0
