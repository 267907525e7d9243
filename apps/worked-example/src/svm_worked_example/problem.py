"""A few labelled points, and their solution by the production solver."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from svm_kernels import Kernel, gram_of
from svm_kernels.arrays import Floats, Indices
from svm_solvers import Stopping, classification, solve
from svm_solvers.textbook import Guess, Hyperplane, all_guesses


@dataclass(frozen=True)
class ToyProblem:
    """Points X with labels y of −1 and +1, and any remarks on how they were read."""

    X: Floats
    y: Indices
    remarks: tuple[str, ...] = ()

    @cached_property
    def guesses(self) -> list[Guess]:
        return all_guesses(self.X, self.y)

    def without(self, row: int) -> "ToyProblem":
        return ToyProblem(np.delete(self.X, row, axis=0), np.delete(self.y, row))

    def optimum(self, C: float) -> tuple[Hyperplane, Floats]:
        """Return the best hyperplane and its multipliers α."""
        moved = self.X - self.X[0]  # Moving the origin changes only b, and saves digits.
        gram = gram_of(Kernel("linear"), moved)
        solution = solve(gram, classification(self.y, C), Stopping(tol=1e-12))
        w = solution.beta @ moved
        return Hyperplane(w, solution.levels[0] - w @ self.X[0]), np.abs(solution.beta)

    def closest_pair(self) -> tuple[int, int]:
        """Return the two nearest points of opposite classes that do not coincide."""
        distances = np.linalg.norm(self.X[:, None] - self.X, axis=2)
        distances[(self.y[:, None] == self.y) | (distances == 0)] = np.inf
        first, second = divmod(int(distances.argmin()), len(self.y))
        return first, second
