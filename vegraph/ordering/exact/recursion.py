"""Deciding whether the treewidth is at most k by contraction, after Tamaki's recursive algorithm.

Contracting an edge lowers the treewidth by one at most. If the contracted graph is too wide, so is the graph.
If not, its decomposition is nearly good enough for the graph, and a short run of the dynamic program, largest
blocks first, usually mends it. So the program runs to its end only on a minor in which no edge can be
contracted, and that is far smaller than the graph.
"""

from dataclasses import dataclass

import numpy as np

from vegraph.base.arrays import Ints, Words
from vegraph.graph.contraction import branch_owners
from vegraph.graph.dense import join, quotient
from vegraph.graph.minors import contracted_order
from vegraph.ordering.blocks.attempt import HINTS, SLICE, Attempt, Finding
from vegraph.ordering.blocks.solver import MemoryPool, OutOfMemory
from vegraph.ordering.blocks.triangulations import minimal_triangulation
from vegraph.ordering.exact import edges

# The schedule was chosen on the graphs of the PACE 2017 exact track.
_FIRST_WORK = 160_000  # on the way down
_WORK_PER_EDGE = 2_400_000  # after the i-th edge has failed, i times this
_SMALLEST_FIRST_SHARE = 0.03  # of that work, for each edge that has failed
_MOST_SMALLEST_FIRST = 0.95


@dataclass(eq=False)
class _Level:
    """A graph on the way down, which comes from the one above by ``merged[0]`` going into ``target``."""

    attempt: Attempt
    barred: Words  # edges whose contraction is known to leave a graph that is narrow enough
    owner: Ints
    merged: Ints
    target: int = -1
    failures: int = 0
    credit: int = _FIRST_WORK  # work to do here before the next contraction


class Recursion:
    """The chain of minors. It outlives each k, as a minor that refutes k is a good start for k + 1."""

    def __init__(self, rows: Words, order: Ints, pool: MemoryPool, rng: np.random.Generator) -> None:
        self._levels = [_Level(Attempt(rows, [order]), np.zeros_like(rows), np.arange(len(rows)), order[:0])]
        self._pool, self._rng, self._width = pool, rng, -1

    def step(self, width: int) -> Finding:
        if width != self._width:
            self.restart()
            self._width = width
        level = self._levels[-1]
        work = min(level.credit, SLICE)
        level.credit -= work
        share = min(_SMALLEST_FIRST_SHARE * level.failures, _MOST_SMALLEST_FIRST)
        try:
            found = level.attempt.run(width, work, share, self._pool)
        except OutOfMemory:
            if not any(above.attempt.solver for above in self._levels[:-1]):
                raise
            for each in self._levels:  # the levels above can build their tables again
                each.attempt.restart()
            level.credit += work
            return Finding(work)
        if found.obstruction is not None:
            owner = found.obstruction
            for above in reversed(self._levels):
                owner = owner[above.owner]
            return Finding(found.work, obstruction=owner)
        if found.order is None:
            if level.credit == 0:
                self._descend(level)
        elif len(self._levels) > 1:
            self._ascend(found.order)
        else:
            return found
        return Finding(found.work)

    def suggest(self, order: Ints) -> None:
        """Pass an order of the top graph down the chain, and drop the levels below one that it settles."""
        for depth, level in enumerate(self._levels):
            rows = level.attempt.rows
            order, _, width = minimal_triangulation(rows, contracted_order(order, level.owner, len(rows)))
            level.attempt.fresh = [*level.attempt.fresh[1 - HINTS :], order]
            if width <= self._width:
                while len(self._levels) > depth + 1:
                    self._levels.pop().attempt.restart()
                return

    def restart(self) -> None:
        for level in self._levels:
            level.attempt.restart()
            level.barred[:], level.failures, level.credit = 0, 0, _FIRST_WORK

    def _descend(self, level: _Level) -> None:
        rows = level.attempt.rows
        vertex, target = edges.best_edge(rows, level.barred, self._rng.random(len(rows)))
        if vertex < 0:
            level.credit = SLICE
            return
        merged, targets = edges.contract_and_reduce(rows, vertex, target, self._width)
        owner, left = branch_owners(len(rows), merged, targets), len(rows) - len(merged)
        hints = [contracted_order(hint, owner, left) for hint in level.attempt.hints]
        attempt = Attempt(quotient(rows, owner, left), hints)
        self._levels.append(_Level(attempt, quotient(level.barred, owner, left), owner, merged, target))

    def _ascend(self, order: Ints) -> None:
        below, level = self._levels.pop(), self._levels[-1]
        below.attempt.restart()
        level.attempt.fresh.append(edges.lifted_order(order, below.merged, below.target))
        join(level.barred, below.merged[0], below.target)
        level.failures += 1
        level.credit = _WORK_PER_EDGE * level.failures
