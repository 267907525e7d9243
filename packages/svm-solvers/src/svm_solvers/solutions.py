"""The solutions of a batch, as arrays. Hundreds of classes have tens of thousands of machines."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices

from svm_solvers.program import Program, Solution, measure
from svm_solvers.stopping import StopReason


@dataclass(frozen=True)
class Solutions:
    """The fields of `Solution`, with an entry for each variable or else for each program.

    Program m has the variables from `starts[m]` to `starts[m + 1]`. `reasons` lists only the
    programs that did not converge.
    """

    starts: Indices
    beta: Floats
    scores: Floats
    levels: Floats
    kkt_gaps: Floats
    duality_gaps: Floats
    objectives: Floats
    n_steps: Indices
    drifts: Floats
    reasons: dict[int, StopReason] = field(default_factory=dict)

    @classmethod
    def at(
        cls, joined: Program, starts: Indices, beta: Floats, scores: Floats, n_steps: Indices
    ) -> "Solutions":
        """Work out the levels and the gaps at a point whose scores are known."""
        levels, (kkt_gaps, duality_gaps, objectives) = measure(joined, starts, beta, scores)
        drifts = np.zeros(len(levels))
        return cls(
            starts, beta, scores, levels, kkt_gaps, duality_gaps, objectives, n_steps, drifts
        )

    @classmethod
    def of(cls, solution: Solution) -> "Solutions":
        """Make a batch of one, without copying its arrays."""
        is_converged = solution.stop_reason == StopReason.CONVERGED
        return cls(
            starts=np.array([0, len(solution.beta)]),
            beta=solution.beta,
            scores=solution.scores,
            levels=solution.levels[None],
            kkt_gaps=np.array([solution.kkt_gap]),
            duality_gaps=np.array([solution.duality_gap]),
            objectives=np.array([solution.objective]),
            n_steps=np.array([solution.n_steps]),
            drifts=np.array([solution.drift]),
            reasons={} if is_converged else {0: solution.stop_reason},
        )

    def __len__(self) -> int:
        return len(self.levels)

    def __iter__(self) -> Iterator[Solution]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, m: int) -> Solution:
        own = slice(self.starts[m], self.starts[m + 1])
        return Solution(
            beta=self.beta[own],
            scores=self.scores[own],
            levels=self.levels[m],
            kkt_gap=float(self.kkt_gaps[m]),
            duality_gap=float(self.duality_gaps[m]),
            objective=float(self.objectives[m]),
            n_steps=int(self.n_steps[m]),
            stop_reason=self.reasons.get(m, StopReason.CONVERGED),
            drift=float(self.drifts[m]),
        )

    def __setitem__(self, m: int, solution: Solution) -> None:
        own = slice(self.starts[m], self.starts[m + 1])
        self.beta[own], self.scores[own] = solution.beta, solution.scores
        self.levels[m], self.kkt_gaps[m] = solution.levels, solution.kkt_gap
        self.duality_gaps[m], self.objectives[m] = solution.duality_gap, solution.objective
        self.n_steps[m], self.drifts[m] = solution.n_steps, solution.drift
        self.reasons.pop(m, None)
        if solution.stop_reason != StopReason.CONVERGED:
            self.reasons[m] = solution.stop_reason

    @property
    def intercepts(self) -> Floats:
        """Each machine's b. The ν forms' two levels lie equally far above and below it."""
        return (self.levels[:, 0] + self.levels[:, -1]) / 2

    def give_reason(self, is_chosen: NDArray[np.bool_], reason: StopReason) -> None:
        """Note why these programs did not converge."""
        self.reasons.update(dict.fromkeys(is_chosen.nonzero()[0].tolist(), reason))

    def sum_each(self, values: Floats) -> Floats:
        """Add up values of the variables, program by program."""
        return np.add.reduceat(values, self.starts[:-1])

    def spread(self, values: Floats) -> Floats:
        """Repeat each program's value for all its variables."""
        return values.repeat(self.starts[1:] - self.starts[:-1])
