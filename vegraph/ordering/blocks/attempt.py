"""Whether a connected graph has an ordering of some width, starting from orderings that come close."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vegraph.base.arrays import Ints, Words
from vegraph.ordering.blocks.bags import EXHAUSTED, PAUSED, SOLVED
from vegraph.ordering.blocks.solver import MemoryPool, Solver
from vegraph.ordering.blocks.store import LARGEST_FIRST, SMALLEST_FIRST
from vegraph.ordering.blocks.triangulations import closed_neighbourhoods, minimal_triangulation, seed_bags

SLICE = 16_000_000  # the most work between two looks at the clock
HINTS = 12  # orders that are kept
_OVERHEAD = 80_000


class Finding(NamedTuple):
    """The work just done, and an answer if there is one."""

    work: int
    order: Ints | None = None  # no wider than k
    obstruction: Ints | None = None  # the owners of a minor that is wider

    @property
    def is_answer(self) -> bool:
        return self.order is not None or self.obstruction is not None


@dataclass(eq=False)
class Attempt:
    """The question for one graph, with the orders known that come close."""

    rows: Words
    fresh: list[Ints]
    hints: list[Ints] = field(default_factory=list)
    solver: Solver | None = None

    def run(self, width: int, work: int, exhaustive_share: float, pool: MemoryPool) -> Finding:
        n, words = self.rows.shape
        overhead = _OVERHEAD + 2 * n * n * (1 + words // 4) * (1 + len(self.fresh))
        seeds = []
        while self.fresh:
            order, cliques, found = minimal_triangulation(self.rows, self.fresh.pop())
            self.hints = [*self.hints[1 - HINTS :], order]
            if found <= width:
                return Finding(overhead, order)
            seeds.append(seed_bags(cliques, width + 1))
        if self.solver is None:
            self.solver = Solver(self.rows, width + 1, pool)
            seeds.insert(0, closed_neighbourhoods(self.rows, width + 1))
        before, exhaustive = self.solver.work, int(work * exhaustive_share)
        status = self.solver.run(work - exhaustive, LARGEST_FIRST, seeds)
        if status == PAUSED:
            status = self.solver.run(exhaustive, SMALLEST_FIRST)
        work = overhead + self.solver.work - before
        if status == SOLVED:
            return Finding(work, order=self.solver.order())
        return Finding(work, obstruction=np.arange(n) if status == EXHAUSTED else None)

    def restart(self) -> None:
        """Free the tables, and keep the orders."""
        if self.solver is not None:
            self.solver.release()
        self.fresh, self.hints, self.solver = self.hints + self.fresh, [], None
