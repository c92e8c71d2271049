"""Minimal triangulations of a graph held as bit rows.

The recursion makes thousands of them, on small graphs that it holds in this form only. Here one takes 10 µs
on 40 vertices and 40 µs on 100, where ``Elimination.minimal`` takes 200 µs.
"""

import numpy as np

from vegraph.base.arrays import Ints, Words
from vegraph.kernels.bitset import add, count, count_shared, discard, list_members, next_member, unite
from vegraph.kernels.jit import hot, kernel

QUICKER_UP_TO = 256  # vertices


@kernel
def filled_rows(rows: Words, order: Ints) -> Words:
    """The graph with the fill edges of an order."""
    n, words = rows.shape
    filled, later = rows.copy(), np.zeros(words, np.uint64)
    position, members = np.empty(n, np.int64), np.empty(n, np.int64)
    gone = np.zeros(words, np.uint64)
    for step in range(n):
        position[order[step]] = step
    for vertex in order:
        add(gone, vertex)
        for w in range(words):
            later[w] = filled[vertex, w] & ~gone[w]
        parent = -1
        for other in members[: list_members(later, members)]:
            add(filled[other], vertex)
            if parent < 0 or position[other] < position[parent]:
                parent = other
        if parent >= 0:
            unite(filled[parent], later)
            discard(filled[parent], parent)
    return filled


@hot
def _is_clique(filled: Words, vertices: Words) -> bool:
    vertex, size = next_member(vertices, 0), count(vertices)
    while vertex >= 0 and count_shared(filled[vertex], vertices) == size - 1:
        vertex = next_member(vertices, vertex + 1)
    return vertex < 0


@kernel
def drop_redundant_fill(rows: Words, filled: Words) -> None:
    """A fill edge can go if its ends' common neighbours form a clique; none can if the rest is minimal."""
    n, words = rows.shape
    touched = np.zeros(n, np.int64)  # the last sweep in which the vertex lost an edge
    ends, some = np.empty(n, np.int64), np.empty(words, np.uint64)
    sweep, changed = 0, True
    while changed:
        sweep, changed = sweep + 1, False
        for u in range(n):
            if touched[u] < sweep - 1:
                continue
            for w in range(words):
                some[w] = filled[u, w] & ~rows[u, w]
            for v in ends[: list_members(some, ends)]:
                if v < u and touched[v] >= sweep - 1:
                    continue
                for w in range(words):
                    some[w] = filled[u, w] & filled[v, w]
                if _is_clique(filled, some):
                    discard(filled[u], v)
                    discard(filled[v], u)
                    touched[u] = touched[v] = sweep
                    changed = True


@kernel
def perfect_order(filled: Words) -> tuple[Ints, Words, int]:
    """An order without fill of a chordal graph, by maximum cardinality search.

    Also returns the maximal cliques, each after those below it in a clique tree, and the width.
    """
    n, words = filled.shape
    order, members, weight = np.empty(n, np.int64), np.empty(n, np.int64), np.zeros(n, np.int64)
    cliques, placed = np.empty((n, words), np.uint64), np.zeros(words, np.uint64)
    first, previous, width = n, n, 0
    for step in range(n):
        heaviest = 0
        for v in range(n):
            heaviest = max(heaviest, weight[v] * n + v)
        vertex = heaviest % n
        if weight[vertex] <= previous:
            first -= 1
        previous, width = weight[vertex], max(width, weight[vertex])
        order[n - 1 - step], weight[vertex] = vertex, -n
        for w in range(words):
            cliques[first, w] = filled[vertex, w] & placed[w]
        add(cliques[first], vertex)
        add(placed, vertex)
        for other in members[: list_members(filled[vertex], members)]:
            weight[other] += 1
    return order, cliques[first:], width


@kernel
def seed_bags(cliques: Words, most: int) -> Words:
    """The cliques that are small enough, up the tree and down again, so that blocks form on both sides."""
    seeds, found = np.empty((2 * len(cliques), cliques.shape[1]), np.uint64), 0
    for i in range(2 * len(cliques)):
        clique = cliques[min(i, 2 * len(cliques) - 1 - i)]
        if count(clique) <= most:
            for w in range(len(clique)):
                seeds[found, w] = clique[w]
            found += 1
    return seeds[:found]


@kernel
def closed_neighbourhoods(rows: Words, most: int) -> Words:
    """Those that are small enough to be a bag."""
    seeds, found = np.empty_like(rows), 0
    for vertex in range(len(rows)):
        if count(rows[vertex]) < most:
            for w in range(rows.shape[1]):
                seeds[found, w] = rows[vertex, w]
            add(seeds[found], vertex)
            found += 1
    return seeds[:found]


def minimal_triangulation(rows: Words, order: Ints) -> tuple[Ints, Words, int]:
    """The order, maximal cliques and width of a minimal triangulation within that of an order."""
    filled = filled_rows(rows, order)
    drop_redundant_fill(rows, filled)
    return perfect_order(filled)
