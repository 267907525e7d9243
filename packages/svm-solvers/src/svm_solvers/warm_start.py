"""What a kernel fit leaves for the next one: its β and, if a limit stopped it, its scores.

Computing the scores of a β again takes most of the time that finding it took. Without them, a long
fit that is continued in short runs would never end.
"""

import hashlib
from typing import Any, NamedTuple, Self

import numpy as np
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices

from svm_solvers.feasible import starting_near
from svm_solvers.program import Program
from svm_solvers.smo import KnownScores, ProgramBatch, Solutions
from svm_solvers.stopping import StopReason

_LIMITS = StopReason.MAX_TIME, StopReason.MAX_ITER


class WarmStart(NamedTuple):
    """Each field is plain data, so that a pickle of it needs no class to be trusted on loading.

    Attributes
    ----------
    starts : the batch's.
    beta : the variables that are not 0, among those of all machines end to end, and their values.
    saved : empty, or "sums", Kβ for every variable; "drifts", each machine's `Solution.drift`; and
        "digest", which stands for the kernel, the data and the machines' rows. The sums stay right
        when C, the weights or a regression's targets change.
    """

    starts: Indices
    beta: tuple[Indices, Floats]
    saved: dict[str, Any]

    @classmethod
    def of(cls, gram: Gram, batch: ProgramBatch, tol: float, solutions: Solutions) -> Self:
        """Return what these solutions leave."""
        used, saved = (solutions.beta != 0).nonzero()[0], {}
        is_unfinished = any(reason in _LIMITS for reason in solutions.reasons.values())
        if is_unfinished and (digest := _digest(gram, batch, tol)):
            sums, drifts = batch.joined.linear - solutions.scores, solutions.drifts
            if np.isfinite([sums.sum(), drifts.sum()]).all():
                saved = {"digest": digest, "sums": sums, "drifts": drifts}
        return cls(batch.starts, (used, solutions.beta[used]), saved)

    def warmed(self, batch: ProgramBatch) -> ProgramBatch:
        """Start a batch near β. A problem may have gained or lost rows at its end."""
        used, values = self.beta

        def near(program: Program, first: int, last: int) -> Program:
            low, high = np.searchsorted(used, [first, min(last, first + len(program.rows))])
            guess = np.zeros(len(program.rows))
            guess[used[low:high] - first] = values[low:high]
            return starting_near(program, guess)

        return ProgramBatch.of(list(map(near, batch, self.starts[:-1], self.starts[1:])))

    def known(self, gram: Gram, batch: ProgramBatch, tol: float) -> list[KnownScores]:
        """Return each machine's β and scores; or nothing, without sums of this very problem."""
        sums, (used, values) = self.saved.get("sums", ()), self.beta
        if len(sums) != len(batch.rows) or self.saved["digest"] != _digest(gram, batch, tol):
            return []
        beta, scores = np.zeros(len(sums)), batch.joined.linear - sums
        beta[used] = values
        return [
            KnownScores(beta[batch.part(m)], scores[batch.part(m)], drift)
            for m, drift in enumerate(self.saved["drifts"].tolist())
        ]


def _digest(gram: Gram, batch: ProgramBatch, tol: float) -> str | None:
    """The tolerance counts, because finished machines had their rounding checked against it."""
    if (of_matrix := gram.digest()) is None:
        return None
    digest = hashlib.sha256(f"{of_matrix} {float(tol)}".encode())
    digest.update(np.concatenate([batch.starts, batch.rows]).astype("<i8").data)
    return digest.hexdigest()
