"""One run of the dynamic program on one connected graph, which can be paused, seeded and resumed."""

import sys
from collections.abc import Sequence

import numpy as np

from vegraph.base.arrays import Floats, Ints, Words
from vegraph.kernels.fixed_sets import as_sets, capacity_for, empty_sets
from vegraph.ordering.blocks import bags
from vegraph.ordering.blocks.store import LANES, MARGINS, SMALLEST_FIRST, STATE, Blocks, chunk_size, rehash

_WORK_PER_STEP = 8  # of the kernels' own count, from their times on the PACE graphs
_MOST_JUDGED_BYTES = 2**19  # stays in the processor's cache
_MOST_BLOCKS = 2**31  # a block's number has to fit half a word


class OutOfMemory(MemoryError):
    """The tables cannot grow within the memory limit."""


class MemoryPool:
    """Bytes that several solvers share."""

    def __init__(self, size: int) -> None:
        self.left = size

    def claim(self, size: int) -> None:
        if size > self.left:
            raise OutOfMemory
        self.left -= size


class Solver:
    """Looks for a decomposition with at most ``most`` vertices in a bag.

    Given a ``limit``, it looks for the one of least cost within that: its table size if there are ``states``,
    and else its fill. Blocks must then be visited smallest first, so that each cost is final when it is used.
    """

    def __init__(
        self, rows: Words, most: int, pool: MemoryPool, limit: float = 0, states: Floats | None = None
    ) -> None:
        n, self.most = len(rows), most
        self._capacity, self._pool, self._claimed = capacity_for(n), pool, 0
        self._state = np.zeros(1, STATE)
        self._state["most"], self._state["limit"] = most, limit
        self._counters = self._state[0]
        named = np.zeros((3, self._capacity // 8), np.uint8)
        everyone = np.packbits(np.ones(n, np.uint8), bitorder="little")
        named[bags.EVERYONE, : len(everyone)] = everyone
        room = max(2 * LANES, 4 << n.bit_length())
        self._blocks = self._allocate(n, room, np.zeros((n + 1, MARGINS + 1), np.int64))
        self._scratch = bags.Scratch(
            rows=as_sets(rows, self._capacity),
            states=np.empty(0) if states is None else states,
            named=as_sets(named.view(np.uint64), self._capacity),
            judged=empty_sets(room, self._capacity),
            parts=empty_sets(2 * n + 2, self._capacity),
            borders=empty_sets(2 * n + 2, self._capacity),
            costs=np.zeros(2 * n + 2),
            bags=empty_sets(n, self._capacity),
            covered=empty_sets(n, self._capacity),
            frames=np.empty((n, 4), np.int64),
            partners=np.empty(room, np.int64),
        )

    @property
    def work(self) -> int:
        return _WORK_PER_STEP * int(self._counters["work"])

    @property
    def solved(self) -> bool:
        return bool(self._counters["solved"])

    def run(self, work: int, policy: int, candidates: Sequence[Words] = ()) -> int:
        """Try some bags, do about so much work, and return PAUSED, SOLVED or EXHAUSTED.

        The first candidates must include every closed neighbourhood that is small enough to be a bag.
        """
        seeds = as_sets(np.concatenate(candidates), self._capacity) if candidates else self._scratch.rows[:0]
        self._counters["seeded"], until = 0, (self.work + work) // _WORK_PER_STEP
        while (status := bags.advance(self._blocks, self._scratch, seeds, policy, until)) == bags.FULL:
            self._grow()
        return status

    def order(self) -> Ints:
        """The ordering found, once ``solved``."""
        blocks, rows, named = self._blocks, self._scratch.rows, self._scratch.named
        order = np.empty(len(rows), np.int64)
        bags.unfold(blocks.slots, blocks.inside, blocks.cap, rows, named, np.empty_like(rows), order)
        return order

    @classmethod
    def rehearse(cls, capacity: int) -> None:
        """Make every kernel compile for sets of this capacity, by solving a clique."""
        rows = np.packbits(~np.eye(capacity, dtype=np.bool_), axis=1, bitorder="little").view(np.uint64)
        solver = cls(rows, capacity, MemoryPool(sys.maxsize))
        solver._grow()
        while solver.run(1, SMALLEST_FIRST, [rows[:1] | rows[-1:]]) == bags.PAUSED:
            pass
        solver.order()

    def release(self) -> None:
        self._pool.left += self._claimed
        self._claimed = 0

    def _allocate(self, n: int, room: int, buckets: Ints) -> Blocks:
        if room > _MOST_BLOCKS:
            raise OutOfMemory
        size = room * (3 * self._capacity // 8 + chunk_size(n) // 8 + 6 * 8)
        self._pool.claim(size)  # the old tables live until they are copied
        self.release()
        self._claimed = size
        return Blocks(
            self._state,
            inside=empty_sets(room, self._capacity),
            border=empty_sets(room, self._capacity),
            cap=empty_sets(room, self._capacity),
            cost=np.empty(room),
            slots=np.zeros(2 * room, np.int64),
            queued=np.empty(room, np.int64),
            buckets=buckets,
            columns=empty_sets(room // LANES * chunk_size(n), LANES),
            lanes=np.empty(room, np.int64),
        )

    def _grow(self) -> None:
        old, scratch = self._blocks, self._scratch
        room = len(old.inside) * (4 if len(old.inside) < 2**18 else 2)
        new = self._allocate(len(scratch.rows), room, old.buckets)
        for name in ("inside", "border", "cap", "cost", "queued", "columns", "lanes"):
            content = getattr(old, name).view(np.uint64)
            getattr(new, name).view(np.uint64)[: len(content)] = content
        rehash(new.slots, new.inside, int(self._counters["count"]))
        judged = empty_sets(min(4 * room, _MOST_JUDGED_BYTES * 8 // self._capacity), self._capacity)
        self._blocks = new
        self._scratch = scratch._replace(judged=judged, partners=np.resize(scratch.partners, room))
