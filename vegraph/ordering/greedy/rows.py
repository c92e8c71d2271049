"""A graph that gains fill edges, and keeps count of the fill that each vertex would add.

A vertex's neighbours are bits, in words of 64, and the words in use form a linked list. A word is found by
its place in a matrix while that is small, and by hashing otherwise, so a hub is never scanned for the sake
of its neighbours.
"""

import numpy as np

from vegraph.base.arrays import Ints
from vegraph.graph.adjacency import Adjacency
from vegraph.kernels.bitset import bit, lowest_bit, popcount, without_lowest
from vegraph.kernels.jit import hot, inlined, kernel
from vegraph.kernels.randomness import scramble
from vegraph.ordering.greedy.state import FILL, WEIGHT, WEIGHTED_FILL, Engine

_BYTE, _LOW_BITS = 255, np.uint64(0x0101010101010101)
_DENSE_FROM = 48  # neighbours; below this, visiting each common neighbour is quicker than a tally


@inlined
def slot_of(engine: Engine, v: int, block: int) -> np.uint64:
    """Where a word is, or the empty place where it would go."""
    key = v * engine.status[0].stride + block
    if len(engine.keys) == 0:
        return np.uint64(key)
    mask = np.uint64(len(engine.keys) - 1)
    slot = np.uint64(scramble(v) + 5 * block) & mask
    while engine.keys[slot] != key + 1 and engine.keys[slot] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@inlined
def link(engine: Engine, v: int, block: int, bits: np.uint64) -> None:
    """Give v new neighbours, all in one block."""
    slot, vertex = slot_of(engine, v, block), engine.vertices[v]
    if engine.links[slot] == 0:
        engine.links[slot], vertex.head = vertex.head, block + 1
        vertex.blocks += 1
        engine.status[0].used += 1
        if len(engine.keys):
            engine.keys[slot] = v * engine.status[0].stride + block + 1
    engine.words[slot] |= bits
    vertex.degree += popcount(bits)
    while bits and engine.status[0].rule >= WEIGHT:
        other = engine.vertices[64 * block + lowest_bit(bits)]
        vertex.around += other.weight
        vertex.log_cells += other.log_states
        bits = without_lowest(bits)


@inlined
def touch(engine: Engine, v: int) -> None:
    status = engine.status[0]
    if engine.vertices[v].touched_at != status.left:
        engine.vertices[v].touched_at = status.left
        engine.touched[status.touched] = v
        status.touched += 1


@inlined
def common_weight(engine: Engine, a: int, b: int, relief: int) -> int:
    """The weight of the common neighbours of a and b, each of whose fill falls by ``relief``."""
    if engine.vertices[a].blocks > engine.vertices[b].blocks:
        a, b = b, a
    total, visited, block = 0, 0, engine.vertices[a].head - 1
    count_only = relief == 0 and engine.status[0].rule < WEIGHTED_FILL
    while block >= 0:
        slot = slot_of(engine, a, block)
        common = engine.words[slot] & engine.words[slot_of(engine, b, block)]
        if count_only:
            total += popcount(common)
        else:
            visited += popcount(common)
            while common:
                u = 64 * block + lowest_bit(common)
                total += engine.vertices[u].weight
                if relief:
                    engine.vertices[u].unjoined -= relief
                    touch(engine, u)
                common = without_lowest(common)
        block = engine.links[slot] - 1
    engine.status[0].work += visited + 2 * engine.vertices[a].blocks + 8
    return total


@inlined
def _tally_common(engine: Engine, a: int, b: int) -> int:
    """As ``common_weight`` with a relief of 1, for dense rows of a matrix: eight vertices at a time."""
    status, total = engine.status[0], 0
    first, second = engine.words[a * status.stride :], engine.words[b * status.stride :]
    for w in range(status.stride):
        total += popcount(first[w] & second[w])
    for shift in range(8):
        counts = engine.tally[shift]
        for w in range(len(counts)):
            counts[w] += ((first[w] & second[w]) >> np.uint64(shift)) & _LOW_BITS
    status.tallied += 1
    status.work += 15 + status.stride
    if status.tallied == _BYTE:
        _settle_tally(engine)
    return total


@hot
def _settle_tally(engine: Engine) -> None:
    for shift in range(8):
        for w in range(engine.tally.shape[1]):
            counts = engine.tally[shift, w]
            u = 64 * w + shift
            engine.tally[shift, w] = 0
            while counts:
                if counts & np.uint64(_BYTE):
                    engine.vertices[u].unjoined -= np.int64(counts & np.uint64(_BYTE))
                    touch(engine, u)
                counts >>= np.uint64(8)
                u += 8
    engine.status[0].tallied = 0


@hot
def _add_fill_edge(engine: Engine, a: int, b: int, is_dense: bool) -> None:
    first, second = engine.vertices[a], engine.vertices[b]
    shared = (
        _tally_common(engine, a, b) if is_dense else common_weight(engine, a, b, first.weight * second.weight)
    )
    first.unjoined += second.weight * (first.around - shared)
    second.unjoined += first.weight * (second.around - shared)
    link(engine, a, b >> 6, bit(b))
    link(engine, b, a >> 6, bit(a))


@hot
def list_neighbours(engine: Engine, v: int, into: Ints, end: int) -> int:
    block = engine.vertices[v].head - 1
    while block >= 0:
        slot = slot_of(engine, v, block)
        bits = engine.words[slot]
        while bits:
            into[end] = 64 * block + lowest_bit(bits)
            end += 1
            bits = without_lowest(bits)
        block = engine.links[slot] - 1
    return end


@hot
def complete(engine: Engine, v: int, degree: int) -> None:
    """Join the neighbours of v, which are listed in ``clique``."""
    status = engine.status[0]
    counts_fill = status.rule >= FILL
    is_dense = status.rule == FILL and len(engine.keys) == 0 and degree > max(status.stride, _DENSE_FROM)
    for i in range(degree):
        a, first = engine.clique[i], 0
        while first < degree:
            block = engine.clique[first] >> 6
            wanted = engine.words[slot_of(engine, v, block)]
            first += popcount(wanted)
            missing = wanted & ~engine.words[slot_of(engine, a, block)]
            if block == a >> 6:
                missing &= ~bit(a)
            if missing and not counts_fill:
                link(engine, a, block, missing)
            while missing and counts_fill:
                _add_fill_edge(engine, a, 64 * block + lowest_bit(missing), is_dense)
                missing = without_lowest(missing)
    if status.tallied:
        _settle_tally(engine)
    status.work += 3 * degree * min(degree, engine.vertices[v].blocks)


@kernel
def list_rows(engine: Engine, rows: Ints, neighbours: Ints) -> None:
    """Write the neighbours of some vertices end to end."""
    end = 0
    for v in rows:
        end = list_neighbours(engine, v, neighbours, end)


@kernel
def count_blocks(graph: Adjacency) -> int:
    """How many words the rows of a graph fill."""
    total = 0
    for v in range(len(graph.start) - 1):
        for e in range(graph.start[v], graph.start[v + 1]):
            total += e == graph.start[v] or graph.neighbours[e] >> 6 != graph.neighbours[e - 1] >> 6
    return total
