"""What a fit leaves for the next one: its β and, if a limit stopped a kernel fit, its scores.

Computing the scores of a β again takes most of the time that finding it took. Without them, a long
fit that is continued in short runs would never end.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_solvers import Program, StopReason, starting_near
from svm_solvers.linear import LinearSolution
from svm_solvers.smo import KnownScores, ProgramBatch, Solutions

# The variables that are not 0, among those of all machines end to end, and their values.
SparseBeta = tuple[Indices, Floats]

LIMITS = StopReason.MAX_TIME, StopReason.MAX_ITER


@dataclass(frozen=True)
class SavedSums:
    """Kβ for every variable, and each machine's `Solution.drift`.

    `digest` stands for the kernel, the data and the machines' rows. The sums stay right when C,
    the weights or a regression's targets change.
    """

    digest: str
    sums: Floats
    drifts: Floats

    @classmethod
    def of(
        cls, gram: Gram, batch: ProgramBatch, tol: float, solutions: Solutions
    ) -> "SavedSums | None":
        """Return them if a limit stopped a machine, and they are worth keeping."""
        is_unfinished = any(reason in LIMITS for reason in solutions.reasons.values())
        if not (is_unfinished and (digest := _digest(gram, batch, tol))):
            return None
        sums, drifts = batch.joined.linear - solutions.scores, solutions.drifts
        return cls(digest, sums, drifts) if np.isfinite([sums.sum(), drifts.sum()]).all() else None

    def known(
        self, gram: Gram, batch: ProgramBatch, tol: float, beta: SparseBeta
    ) -> list[KnownScores]:
        """Return each machine's β and scores; or nothing, if the sums are of another problem."""
        if len(self.sums) != len(batch.rows) or self.digest != _digest(gram, batch, tol):
            return []
        dense, scores = np.zeros(len(self.sums)), batch.joined.linear - self.sums
        dense[beta[0]] = beta[1]
        return [
            KnownScores(dense[batch.part(m)], scores[batch.part(m)], drift)
            for m, drift in enumerate(self.drifts.tolist())
        ]


def _digest(gram: Gram, batch: ProgramBatch, tol: float) -> str | None:
    """The tolerance counts, because finished machines had their rounding checked against it."""
    if (of_matrix := gram.digest()) is None:
        return None
    digest = hashlib.sha256(f"{of_matrix} {float(tol)}".encode())
    digest.update(np.concatenate([batch.starts, batch.rows]).astype("<i8").data)
    return digest.hexdigest()


def plain_solution(solution: LinearSolution) -> dict[str, Any]:
    """Return a linear solver's solution as plain data, so that a pickle names no solver."""
    return vars(solution) | {"stop_reason": solution.stop_reason.value}


def sparse_beta(beta: Floats) -> SparseBeta:
    """Leave out the zeros."""
    used = np.flatnonzero(beta != 0)
    return used, beta[used]


def warmed(batch: ProgramBatch, starts: Indices, beta: SparseBeta) -> ProgramBatch:
    """Start near an earlier batch's β. A problem may have gained or lost rows at its end."""
    used, values = beta

    def near(program: Program, first: int, last: int) -> Program:
        low, high = np.searchsorted(used, [first, min(last, first + len(program.rows))])
        guess = np.zeros(len(program.rows))
        guess[used[low:high] - first] = values[low:high]
        return starting_near(program, guess)

    return ProgramBatch.of(list(map(near, batch, starts[:-1], starts[1:])))
