"""Positive-instance-driven dynamic programming: feasible blocks give bags, and bags give larger blocks.

The bags are potential maximal cliques. Such a bag has a vertex, the pivot, on the border of the block that
was visited last among those below it and not on the border above it. The pivot's other neighbours each lie in
the bag or in another block below, and the bag holds nothing but the pivot, those neighbours and the borders
of those blocks. So a visit branches on the neighbours of each pivot, and needs no table of partial bags.
"""

from typing import NamedTuple

import numpy as np

from vegraph.base.arrays import Floats, Ints
from vegraph.kernels.fixed_sets import Bits, Sets, digest, get, lowest, nothing, only, put
from vegraph.kernels.jit import inlined, kernel
from vegraph.ordering.blocks.store import (
    SMALLEST_FIRST,
    Blocks,
    find_partners,
    is_small,
    number_in,
    record,
    slot_of,
    take,
)

PAUSED, SOLVED, EXHAUSTED, FULL = range(4)
EVERYONE, PIVOTS, ROOT = range(3)  # places in Scratch.named
_VERTEX, _OTHERS, _CURSOR, _END = range(4)  # columns of Scratch.frames


class Scratch(NamedTuple):
    """The graph, and the search under way. Frame d chooses block d + 1 of the bag; block 0 is the visited."""

    rows: Sets  # (vertices,) neighbours
    states: Floats  # (vertices,) for a limit on table size, else (0,)
    named: Sets  # (3,) all vertices, the pivots still to try, and the bag at the root
    judged: Sets  # (a power of two,) recent bags that have nothing more to give
    parts: Sets  # (2 * vertices + 2,) the components around a bag
    borders: Sets  # and their borders
    costs: Floats  # and their costs
    bags: Sets  # (vertices,) the bag so far, by frame
    covered: Sets  # (vertices,) the union of the blocks chosen, by frame
    frames: Ints  # (vertices, 4) the neighbour to settle; partners[others:end] hold it, and cursor is next
    partners: Ints  # (capacity,)


@inlined
def _price(scratch: Scratch, bag: Bits) -> float:
    """The cells of a clique; or without states, the edges that it lacks."""
    if len(scratch.states) == 0:
        lacking = 0
        for vertex in bag:
            lacking += len(bag - get(scratch.rows, vertex)) - 1
        return lacking / 2
    cells = 1.0
    for vertex in bag:
        cells *= scratch.states[np.uint64(vertex)]
    return cells


@inlined
def _component(rows: Sets, region: Bits, bag: Bits) -> tuple[Bits, Bits]:
    """The component of a region that holds its lowest vertex, and its neighbours in the bag."""
    part = frontier = only(rows, lowest(region))
    reached = nothing(rows)
    while frontier:
        for vertex in frontier:
            reached |= get(rows, vertex)
        frontier = (reached & region) - part
        part |= frontier
        if part == region:
            for vertex in bag - reached:
                if get(rows, vertex) & frontier:
                    reached |= only(rows, vertex)
            break
    return part, reached & bag


@inlined
def _surround(scratch: Scratch, bag: Bits, rest: Bits, first: int, end: int) -> int:
    """Add the components of ``rest`` to parts[first:end]. The new end, or -1 if the bag is of no use."""
    while rest:
        part, border = _component(scratch.rows, rest, bag)
        if border == bag:
            return -1
        put(scratch.parts, end, part)
        put(scratch.borders, end, border)
        rest -= part
        end += 1
    for vertex in bag:
        alone = only(scratch.rows, vertex)
        joined = get(scratch.rows, vertex) | alone
        for i in range(first, end):
            border = get(scratch.borders, i)
            joined |= border if border & alone else alone
        if not bag <= joined:
            return -1
    for i in range(first, end):
        if get(scratch.borders, i) == bag:
            return -1
    return end


@inlined
def _offer(blocks: Blocks, scratch: Scratch, bag: Bits, covered: Bits, first: int, known: int) -> None:
    """Record each block that a bag caps. parts[first:known] are feasible blocks, and make up ``covered``."""
    state = blocks.state[0]
    memo = digest(bag) & (len(scratch.judged) - 1)
    if get(scratch.judged, memo) == bag:
        return
    state.work += 10 + len(scratch.rows) // 4
    end = _surround(scratch, bag, get(scratch.named, EVERYONE) - bag - covered, first, known)
    if end < 0:
        put(scratch.judged, memo, bag)
        return
    priced = state.limit > 0
    unsolved, open_border = 0, nothing(scratch.rows)
    total = own = _price(scratch, bag) if priced else 0.0
    for i in range(first if priced else known, end):
        number = number_in(blocks.slots, slot_of(blocks.slots, blocks.inside, get(scratch.parts, i))[0])
        if number < 0:
            unsolved += 1
            open_border |= get(scratch.borders, i)
        elif priced:
            scratch.costs[i] = blocks.cost[number]
            total += blocks.cost[number]
    if unsolved == 0 and total <= state.limit:
        put(scratch.named, ROOT, bag)
        state.solved = 1
        if priced:
            state.limit = max(total - 1, 0.5)
    if unsolved == 1 and not priced:
        put(scratch.judged, memo, bag)
    for above in range(first, end):
        border = get(scratch.borders, above)
        if open_border <= border:
            inside, cost = bag - border, own
            for i in range(first, end):
                if not get(scratch.borders, i) <= border:
                    inside |= get(scratch.parts, i)
                    cost += scratch.costs[i]
            beyond = _price(scratch, border) if priced else 0.0  # the least that the other side adds
            if len(scratch.states):
                beyond *= 2  # a clique that holds the border and one more vertex
            else:
                cost -= beyond  # the border's own fill is counted there
            if not priced or cost + beyond <= state.limit:
                record(blocks, inside, border, bag, cost)


@inlined
def _narrow(blocks: Blocks, partners: Ints, count: int, bag: Bits, pending: Bits) -> tuple[int, Bits]:
    """Move to the front the partners that could settle a pending vertex. Their number and their union."""
    kept, union, most = 0, nothing(blocks.inside), blocks.state[0].most
    for i in range(count):
        number = partners[i]
        inside = get(blocks.inside, number)
        if inside & pending and not inside & bag and len(get(blocks.border, number) | bag) <= most:
            partners[i], partners[np.uint64(kept)] = partners[np.uint64(kept)], number
            kept += 1
            union |= inside
    return kept, union


@inlined
def _push(blocks: Blocks, scratch: Scratch, bag: Bits, covered: Bits, vertex: int, count: int) -> None:
    """Open a frame that tries each partner that holds a vertex, and then the vertex in the bag."""
    state, partners, others = blocks.state[0], scratch.partners, 0
    for i in range(count):
        if not get(blocks.inside, partners[i]) & only(scratch.rows, vertex):
            partners[i], partners[others] = partners[others], partners[i]
            others += 1
    put(scratch.bags, state.depth, bag)
    put(scratch.covered, state.depth, covered)
    frames, depth = scratch.frames, np.uint64(state.depth)
    frames[depth, _VERTEX], frames[depth, _END] = vertex, count
    frames[depth, _OTHERS] = frames[depth, _CURSOR] = others
    state.depth += 1


@inlined
def _branch(blocks: Blocks, scratch: Scratch) -> tuple[Bits, Bits, int]:
    """The next partial bag, the union of its blocks, and how many partners may still join it."""
    state, frames = blocks.state[0], scratch.frames
    if state.depth == 0:
        pivots = get(scratch.named, PIVOTS)
        state.pivot = lowest(pivots)
        put(scratch.named, PIVOTS, pivots - only(scratch.rows, state.pivot))
        return get(scratch.borders, 0), get(scratch.parts, 0), state.partners
    top = np.uint64(state.depth - 1)
    bag, covered = get(scratch.bags, state.depth - 1), get(scratch.covered, state.depth - 1)
    if frames[top, _CURSOR] == frames[top, _END]:
        state.depth -= 1
        return bag | only(scratch.rows, frames[top, _VERTEX]), covered, frames[top, _OTHERS]
    number = scratch.partners[frames[top, _CURSOR]]
    frames[top, _CURSOR] += 1
    inside, border = get(blocks.inside, number), get(blocks.border, number)
    put(scratch.parts, state.depth, inside)
    put(scratch.borders, state.depth, border)
    return bag | border, covered | inside, frames[top, _OTHERS]


@inlined
def _next_bag(blocks: Blocks, scratch: Scratch) -> tuple[Bits, Bits]:
    """Take one branch. A bag that it completes, or else the empty set, and the union of its blocks."""
    state = blocks.state[0]
    bag, covered, count = _branch(blocks, scratch)
    state.work += 6 + count
    if len(bag) > state.most or (state.limit > 0 and _price(scratch, bag) > state.limit):
        return nothing(scratch.rows), covered
    pending = get(scratch.rows, state.pivot) - bag - covered
    if pending:
        count, union = _narrow(blocks, scratch.partners, count, bag, pending)
        bag |= pending - union
        if len(bag) > state.most:
            return nothing(scratch.rows), covered
        if count:
            _push(blocks, scratch, bag, covered, lowest(pending & union), count)
            return nothing(scratch.rows), covered
    return bag, covered


@inlined
def _visit(blocks: Blocks, scratch: Scratch, number: int) -> None:
    put(scratch.parts, 0, get(blocks.inside, number))
    put(scratch.borders, 0, get(blocks.border, number))
    put(scratch.named, PIVOTS, get(blocks.border, number))
    blocks.state[0].partners = find_partners(blocks, scratch.rows, number, scratch.partners)


@kernel
def advance(blocks: Blocks, scratch: Scratch, seeds: Sets, policy: int, until: int) -> int:
    """Offer the seeds as bags, then visit blocks until the count of work reaches ``until``."""
    state, vertices = blocks.state[0], len(scratch.rows)
    while not (state.solved and state.limit == 0):
        if state.count + vertices > len(blocks.inside):
            return FULL
        if state.seeded < len(seeds):
            bag, covered = get(seeds, state.seeded), nothing(seeds)
            first = known = vertices + 1  # clear of a search that is paused
            state.seeded += 1
        elif state.work >= until:
            return PAUSED
        elif state.depth or get(scratch.named, PIVOTS):
            bag, covered = _next_bag(blocks, scratch)
            first, known = 0, state.depth + 1
        else:
            number = take(blocks, policy)
            if number < 0:
                return EXHAUSTED
            state.work += 20
            inside, border = get(blocks.inside, number), get(blocks.border, number)
            if policy != SMALLEST_FIRST or is_small(vertices, inside, border):
                _visit(blocks, scratch, number)
            continue
        if bag:
            _offer(blocks, scratch, bag, covered, first, known)
    return SOLVED


@kernel
def unfold(slots: Ints, inside: Sets, cap: Sets, rows: Sets, named: Sets, stack: Sets, order: Ints) -> None:
    """Write the order that the root and the caps below it stand for."""
    left, height = len(order), 0
    region, bag = get(named, EVERYONE), get(named, ROOT)
    while True:
        for vertex in region & bag:
            left -= 1
            order[left] = vertex
        region -= bag
        while region:
            part = _component(rows, region, bag)[0]
            put(stack, height, part)
            height += 1
            region -= part
        if height == 0:
            return
        height -= 1
        region = get(stack, height)
        bag = get(cap, number_in(slots, slot_of(slots, inside, region)[0]))
