"""The store of feasible blocks: a hash table to find one, a queue to visit them, and a sieve to pair them.

A block is a connected set of vertices whose neighbours, its border, form a minimal separator. It is feasible
if its vertices can be eliminated before all others within the limit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vegraph.base.arrays import Floats, Ints
from vegraph.kernels.bitset import lowest_bit
from vegraph.kernels.fixed_sets import Bits, Sets, digest, get, nothing, only, put
from vegraph.kernels.jit import inlined, kernel

LANES = 512  # blocks that the sieve tests at once
MARGINS = 16  # the queue tells apart so many sizes of border
SMALLEST_FIRST, LARGEST_FIRST = range(2)
VISITED = -2
# The first columns of each chunk of the sieve: three bits of a counter, whether to count, and occupancy.
_ONES, _TWOS, _FOURS, _COUNTED, _OCCUPIED, _COUNTER_COLUMNS = range(6)
_COUNTER_TOP = 7
_LOW_HALF = 2**32 - 1

STATE = np.dtype(
    [
        ("most", np.int64),  # vertices in a bag
        ("limit", np.float64),  # total cost; 0 when only the size of bags matters
        ("count", np.int64),  # blocks stored
        ("sieved", np.int64),  # of which in the sieve
        ("work", np.int64),
        ("seeded", np.int64),
        ("solved", np.int64),
        ("depth", np.int64),  # frames on the stack
        ("pivot", np.int64),
        ("partners", np.int64),
    ],
    align=True,
)


class Blocks(NamedTuple):
    state: NDArray[np.void]  # (1,) of STATE
    inside: Sets  # (capacity,)
    border: Sets  # (capacity,)
    cap: Sets  # (capacity,) the bag that shows the block to be feasible
    cost: Floats  # (capacity,) of the cap and all bags below it
    slots: Ints  # (2 * capacity,) the upper half of a hash above a block's number plus one, or 0
    queued: Ints  # (capacity,) the next block in the same bucket, -1, or VISITED
    buckets: Ints  # (vertices + 1, MARGINS + 1) the first block by size and margin; last, a mask of margins
    columns: Sets  # (capacity / LANES * chunk_size,) of LANES bits, one for each sieved block
    lanes: Ints  # (capacity,) the block in each lane


def chunk_size(vertices: int) -> int:
    return 2 * vertices + _COUNTER_COLUMNS


_chunk_size = inlined(chunk_size)


@inlined
def slot_of(slots: Ints, inside: Sets, block: Bits) -> tuple[int, int]:
    """The slot that holds a block or is free for it, and the tag that goes there."""
    code = digest(block)
    tag, slot = code & ~_LOW_HALF, code & (len(slots) - 1)
    while True:
        entry = slots[np.uint64(slot)]
        if entry == 0 or (entry & ~_LOW_HALF == tag and get(inside, (entry & _LOW_HALF) - 1) == block):
            return slot, tag
        slot = (slot + 1) & (len(slots) - 1)


@inlined
def number_in(slots: Ints, slot: int) -> int:
    """The block in a slot, or -1."""
    return (slots[np.uint64(slot)] & _LOW_HALF) - 1


@kernel
def rehash(slots: Ints, inside: Sets, count: int) -> None:
    for number in range(count):
        slot, tag = slot_of(slots, inside, get(inside, number))
        slots[slot] = tag | (number + 1)


@inlined
def is_small(vertices: int, inside: Bits, border: Bits) -> bool:
    """Every decomposition has a bag with only small blocks around it, so the others need no visit."""
    return 2 * len(inside) + len(border) <= vertices


@inlined
def _mark(columns: Sets, column: int, lane: int) -> None:
    columns[column].words[lane >> 6] |= np.uint64(1) << np.uint64(lane & 63)


@inlined
def _sieve(blocks: Blocks, number: int, inside: Bits, border: Bits) -> None:
    state, vertices = blocks.state[0], len(blocks.buckets) - 1
    first, lane = state.sieved // LANES * _chunk_size(vertices), state.sieved % LANES
    blocks.lanes[state.sieved] = number
    state.sieved += 1
    margin = state.most - len(border)
    counter = 0 if margin > _COUNTER_TOP else (1 << _COUNTED) | (_COUNTER_TOP - margin)
    flags = (1 << _OCCUPIED) | counter
    for column in range(_COUNTER_COLUMNS):
        if flags >> column & 1:
            _mark(blocks.columns, first + column, lane)
    for vertex in border:
        _mark(blocks.columns, first + _COUNTER_COLUMNS + vertex, lane)
    for vertex in inside:
        _mark(blocks.columns, first + _COUNTER_COLUMNS + vertices + vertex, lane)


@inlined
def record(blocks: Blocks, inside: Bits, border: Bits, cap: Bits, cost: float) -> None:
    """Store and queue a new block, or lower the cost of a known one."""
    state = blocks.state[0]
    slot, tag = slot_of(blocks.slots, blocks.inside, inside)
    number = number_in(blocks.slots, slot)
    if number < 0:
        number = state.count
        state.count += 1
        blocks.slots[slot] = tag | (number + 1)
        put(blocks.inside, number, inside)
        put(blocks.border, number, border)
        size, margin = len(inside), max(MARGINS - state.most + len(border), 0)
        blocks.queued[number] = blocks.buckets[size, margin] - 1
        blocks.buckets[size, margin] = number + 1
        blocks.buckets[size, MARGINS] |= 1 << margin
        if is_small(len(blocks.buckets) - 1, inside, border):
            _sieve(blocks, number, inside, border)
    elif state.limit == 0 or blocks.cost[number] <= cost:
        return
    put(blocks.cap, number, cap)
    blocks.cost[number] = cost


@inlined
def take(blocks: Blocks, policy: int) -> int:
    """The next block to visit, or -1 once no small block waits. Of one size, least borders go first."""
    buckets, vertices = blocks.buckets, len(blocks.buckets) - 1
    least = 1
    while 2 * least <= vertices and not buckets[least, MARGINS]:
        least += 1
    if 2 * least > vertices:
        return -1
    size = least
    if policy == LARGEST_FIRST:
        size = vertices
        while not buckets[size, MARGINS]:
            size -= 1
    margin = lowest_bit(np.uint64(buckets[size, MARGINS]))
    number = buckets[size, margin] - 1
    buckets[size, margin] = blocks.queued[number] + 1
    if not buckets[size, margin]:
        buckets[size, MARGINS] ^= 1 << margin
    blocks.queued[number] = VISITED
    return number


@inlined
def find_partners(blocks: Blocks, rows: Sets, number: int, partners: Ints) -> int:
    """List the blocks that lie apart from this one and whose border fits in one bag with its own.

    Each lane has a counter that starts at 7 less the block's margin, counts the vertices of this border that
    its own lacks, and overflows when the union is too large.
    """
    state, columns, vertices = blocks.state[0], blocks.columns, len(rows)
    inside, border = get(blocks.inside, number), get(blocks.border, number)
    closed, size, found = inside | border, len(inside), 0
    probes = nothing(rows)  # a block that overlaps this one nearly always holds or touches one of these
    for vertex in inside:
        probes |= only(rows, vertex)
        if len(probes) == 3:
            break
    for chunk in range((state.sieved + LANES - 1) // LANES):
        first = chunk * _chunk_size(vertices)
        borders = first + _COUNTER_COLUMNS
        ones, twos = get(columns, first + _ONES), get(columns, first + _TWOS)
        fours, counted = get(columns, first + _FOURS), get(columns, first + _COUNTED)
        alive = get(columns, first + _OCCUPIED)
        shared = nothing(columns)
        for vertex in probes:
            alive -= get(columns, borders + vertex) | get(columns, borders + vertices + vertex)
        for vertex in border:
            holding = get(columns, borders + vertex)
            shared |= holding
            carry = counted - holding
            ones, carry = ones ^ carry, ones & carry
            twos, carry = twos ^ carry, twos & carry
            fours, carry = fours ^ carry, fours & carry
            alive -= carry
            if not alive:
                break
        state.work += 8 + len(border) // 2
        for lane in alive & shared:
            other = blocks.lanes[chunk * LANES + lane]
            state.work += 3
            if get(blocks.inside, other) & closed or len(get(blocks.border, other) | border) > state.most:
                continue
            if blocks.queued[other] == VISITED or len(get(blocks.inside, other)) < size:
                partners[found] = other
                found += 1
    return found
