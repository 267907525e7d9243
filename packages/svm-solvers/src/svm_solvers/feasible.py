"""Turn a guess at β, such as an earlier solution, into a start that a program allows."""

from dataclasses import replace

import numpy as np

from svm_kernels.arrays import Floats, Indices
from svm_kernels.compilation import compiled_brief
from svm_solvers.program import Program


def starting_near(program: Program, guess: Floats) -> Program:
    """Return the program with its start close to the guess."""
    start = np.array(guess, np.float64)
    if start.shape != program.start.shape:
        raise ValueError(f"The guess has shape {start.shape}, not {program.start.shape}.")
    make_feasible(start, program.lower, program.upper, program.groups, program.start)
    return replace(program, start=start)


@compiled_brief
def make_feasible(beta: Floats, lower: Floats, upper: Floats, groups: Indices, like: Floats) -> None:
    """Move β, in place, within its bounds, and give each group the sum that it has in `like`.

    Free variables repay the difference first, and those at 0 last, so that most stay at a bound.
    """
    for group in range(2):
        excess = size = 0.0
        for k in range(len(beta)):
            if groups[k] == group:
                beta[k] = min(max(beta[k], lower[k]), upper[k])
                excess, size = excess + (beta[k] - like[k]), max(size, abs(beta[k]))
        for turn in range(3):
            for k in range(len(beta)):
                if groups[k] != group or abs(excess) <= 1e-14 * size:
                    continue
                if turn == (0 if lower[k] < beta[k] < upper[k] else 1 if beta[k] != 0 else 2):
                    moved = min(max(beta[k] - excess, lower[k]), upper[k])
                    excess, beta[k] = excess + (moved - beta[k]), moved
