"""Many programs over one kernel matrix, laid end to end.

With many classes there are hundreds of small programs, and Python's time for each would be longer
than SMO's. A batch is formulated, checked and solved as one set of arrays.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from svm_kernels.arrays import Indices

from svm_solvers.program import Program


@dataclass(frozen=True)
class ProgramBatch:
    """Program m has the variables of `joined` from `starts[m]` to `starts[m + 1]`.

    `rows` stands in for those of `joined`, and ascends within each program.
    """

    joined: Program
    rows: Indices
    starts: Indices
    sizes: Indices = field(init=False)  # each program's number of variables

    def __post_init__(self) -> None:
        vars(self)["sizes"] = self.starts[1:] - self.starts[:-1]

    @classmethod
    def of(cls, programs: Sequence[Program]) -> "ProgramBatch":
        """Join programs that have the same number of groups."""
        starts = np.array([0, *accumulate(len(program.rows) for program in programs)])
        if len(programs) == 1:
            return cls(programs[0], programs[0].rows, starts)
        linear, lower, upper, start, rows, groups = (
            np.concatenate([getattr(program, name) for program in programs])
            for name in ("linear", "lower", "upper", "start", "rows", "groups")
        )
        return cls(Program(linear, lower, upper, start, np.arange(len(rows)), groups), rows, starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[Program]:
        return map(self.program, range(len(self)))

    @property
    def has_same_rows(self) -> bool:
        """Whether all programs stand on the same rows."""
        first = self.rows[self.part(0)]
        return bool(
            (self.sizes == len(first)).all() and (self.rows.reshape(len(self), -1) == first).all()
        )

    def require_rows(self, n_rows: int) -> None:
        """Refuse programs that would read outside a matrix of this size."""
        if self.rows.max() >= n_rows:
            raise ValueError(f"The program uses row {self.rows.max()}, of a matrix of {n_rows}.")

    def part(self, index: int) -> slice:
        """Return where a program's variables are."""
        return slice(self.starts[index], self.starts[index + 1])

    def program(self, index: int) -> Program:
        """Return one of the programs."""
        whole, own = self.joined, self.part(index)
        if len(self) == 1 and np.array_equal(self.rows, whole.rows):
            return whole
        linear, lower, upper = whole.linear[own], whole.lower[own], whole.upper[own]
        return Program(linear, lower, upper, whole.start[own], self.rows[own], whole.groups[own])
