"""Solve many programs that each fit in a tile, in one compiled loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import RowSource, begin_tile
from svm_runtime import call_at, compiled_short
from svm_runtime.simd import claim, padded_like

from svm_solvers.smo.tile.inner_shrinking import load_what_it_lacked, new_workspace
from svm_solvers.smo.tile.subset import BETA, SCORE
from svm_solvers.smo.tile.workspace import BEFORE, GAP, LACKING, STEPS, Goal, Workspace
from svm_solvers.stopping import Stopping

BETWEEN_INTERRUPTS = 50_000_000  # steps × variables


class Queue(NamedTuple):
    """The programs to solve. Threads that share it each take the next one when they are free."""

    programs: Indices
    n_taken: Indices

    @classmethod
    def of(cls, programs: Indices) -> "Queue":
        """Line up these programs."""
        return cls(programs, np.zeros(1, np.int64))


class Tables(NamedTuple):
    """Programs that lie end to end, as in a `ProgramBatch`, and are solved in place."""

    variables: Floats  # the rows of a workspace's table, up to `BEFORE`
    rows: Indices
    starts: Indices
    outcomes: Floats  # each program's `STEPS`, and its `GAP`: infinite until it has been tried
    n_groups: int

    @classmethod
    def of(cls, variables: Floats, rows: Indices, starts: Indices, n_groups: int) -> "Tables":
        """Add the outcomes of programs that have not been tried."""
        outcomes = np.zeros((2, len(starts) - 1))
        outcomes[GAP] = np.inf
        return cls(variables, rows, starts, outcomes, n_groups)

    def solve(
        self,
        queue: Queue,
        tile: NDArray[Any],
        source: RowSource,
        goal: Goal,
        stopping: Stopping | None = None,
    ) -> None:
        """Empty the queue; once time is up, without steps. `source` fills in the tile's rows."""
        workspace = new_workspace(len(tile), self.n_groups, tile.dtype)
        while _each_program(queue, tile, source, self, goal, workspace):
            if stopping and stopping.limit_reached(0, np.inf):
                goal = goal._replace(max_steps=0)
        load_what_it_lacked(workspace)


@compiled_short
def _each_program(
    queue: Queue,
    tile: NDArray[Any],
    source: RowSource,
    tables: Tables,
    goal: Goal,
    workspace: Workspace,
) -> bool:
    """Return True now and then, to let Python see Ctrl-C."""
    effort, table, variables = 0.0, workspace.table, tables.variables
    while effort < BETWEEN_INTERRUPTS:
        turn = claim(queue.n_taken, 0)
        if turn >= len(queue.programs):
            return False
        m = queue.programs[turn]
        first, size = tables.starts[m], tables.starts[m + 1] - tables.starts[m]
        begin_tile(source, tables.rows[first : first + size])
        for field in range(BEFORE + 1):
            for k in range(padded_like(tile, size)):
                table[field, k] = variables[field, first + k] if k < size else 0.0
        call_at(workspace.smo, (tile[:size], source, goal, workspace))
        if workspace.outcome[LACKING]:
            return False
        for k in range(size):
            variables[SCORE, first + k] = table[SCORE, k]
            variables[BETA, first + k] = table[BETA, k]
        tables.outcomes[STEPS, m] = workspace.outcome[STEPS]
        tables.outcomes[GAP, m] = workspace.outcome[GAP]
        effort += (workspace.outcome[STEPS] + 100) * (size + 100)
    return True
