"""Connected pieces of an elimination tree, cut out so that each can be reordered on its own.

Each subtree that hangs below such a window leaves a clique in it. The vertices above it stay where they are,
and those that it touches are its boundary. No bag outside a window depends on the order inside it.
"""

import numpy as np

from vegraph.base.arrays import Flags, Floats, Ints, offsets
from vegraph.base.labels import Numbered
from vegraph.graph.adjacency import Adjacency
from vegraph.graph.core import Graph
from vegraph.graph.elimination import Elimination
from vegraph.graph.symbolic import clique_members
from vegraph.kernels.bitset import add, bit, unite
from vegraph.kernels.jit import kernel
from vegraph.ordering.search.scoring import Scorer
from vegraph.ordering.search.tree import LOG_UNIT, NODE, STATE, WindowTree, row_weight
from vegraph.ordering.tuning import Total

_NEARER = 1e-6
_FINGERPRINT = 2**16  # the range of the random low bits of a weight


class Windows:
    """An elimination tree in pieces. Those of the ``chosen`` steps, at most ``most`` in each, are windows.

    ``order`` has each piece in one run, and is as good as the ordering that was given.
    """

    def __init__(self, scorer: Scorer, base: Elimination, chosen: Flags, most: int) -> None:
        self._scorer, self._parent, n = scorer, base.parent, len(chosen)
        top = np.empty(n, np.int64)
        _find_tops(base.parent, chosen, most, np.ones(n, np.int64), top)
        self._steps, tops = np.argsort(top, kind="stable"), np.flatnonzero(top == np.arange(n))
        self.order, self.sizes = base.vertices[self._steps], np.bincount(top)[tops]
        self.pieces = np.flatnonzero(chosen[tops] & (self.sizes > 1))
        self._run_start, self._bag_start = (
            offsets(self.sizes),
            offsets(self.sizes + base.step_sizes[tops] - 1),
        )
        self._bags = clique_members(
            base.graph.adjacency, base.vertices, base.parent, top, tops, self._bag_start
        )
        above = np.where(base.parent[tops] < 0, len(tops), np.searchsorted(tops, top[base.parent[tops]]))
        self._below = np.argsort(above, kind="stable")
        self._below_start = offsets(np.bincount(above, minlength=len(tops)))
        self._local = np.full(n, -1)

    def run(self, piece: int) -> slice:
        """Where a piece lies in ``order``."""
        return slice(self._run_start[piece], self._run_start[piece + 1])

    def bag(self, piece: int) -> Ints:
        """A piece's own vertices, and then its boundary."""
        return self._bags[self._bag_start[piece] : self._bag_start[piece + 1]]

    def tree(self, piece: int, rng: np.random.Generator) -> WindowTree:
        """A window as bitsets, with its vertices numbered in their present order."""
        bag, steps = self.bag(piece), self._steps[self.run(piece)]
        tree = _empty_tree(self._scorer, bag, len(steps), rng)
        parent = np.append(np.searchsorted(steps, self._parent[steps[:-1]]), len(steps))
        below = self._below[self._below_start[piece] : self._below_start[piece + 1]]
        self._local[bag] = np.arange(len(bag))
        _join_boundaries(
            tree,
            self._local,
            self._bags,
            self._bag_start[below] + self.sizes[below],
            self._bag_start[below + 1],
        )
        _plant(tree, self._local, self._scorer.graph.adjacency, bag, parent)
        self._local[bag] = -1
        return tree

    def graph(self, piece: int) -> Graph:
        """A window and its boundary, numbered as in ``bag``, with the cliques that lie below and above."""
        m, n = self.sizes[piece], len(self.bag(piece))
        rows = self.tree(piece, np.random.default_rng(0)).rows[m + 1 :]
        joined = np.ones((n, n), np.bool_)
        joined[:m] = np.unpackbits(rows.view(np.uint8), axis=1, count=n, bitorder="little")
        return Graph.from_edges(Numbered(n), np.argwhere(np.triu(joined, 1)))


def _empty_tree(scorer: Scorer, bag: Ints, m: int, rng: np.random.Generator) -> WindowTree:
    total = scorer.tuning.total
    weights = (np.log2(scorer.graph.states[bag]) * LOG_UNIT).astype(np.int64)
    is_shared = scorer.is_uniform and total != Total.CELLS_OF_CLIQUES
    if not is_shared:
        weights += rng.integers(1, _FINGERPRINT, len(bag))
    return WindowTree(
        np.zeros(m + 1, NODE),
        np.array([(weights[0] * is_shared, total, 0, 0, rng.integers(2**62), np.inf)], STATE),
        np.zeros((2 * m + 1, (len(bag) + 63) // 64), np.uint64),
        weights,
        np.zeros(m),
        np.zeros(1 << (16 * m).bit_length() if total == Total.CELLS_OF_CLIQUES else 1, np.int64),
    )


def hottest_around(parent: Ints, heat: Floats, centre: int, decay: float, count: int) -> Ints:
    """So many steps, connected to the centre, where heat counts for ``decay`` less with each step away."""
    rank = np.append(heat, -np.inf)
    _rank_around(parent, rank, centre, decay, *np.zeros((2, len(rank)), np.int64))
    return np.argpartition(-rank[:-1], count - 1)[:count]


@kernel
def _rank_around(parent: Ints, heat: Floats, centre: int, decay: float, toward: Ints, distance: Ints) -> None:
    """Turn each step's heat into a rank such that the steps above any rank are connected to the centre.

    The arrays have one more place, for the parent -1, and ``toward`` and ``distance`` are zeroed scratch.
    """
    n, step = len(parent), centre
    distance[centre] = 1
    while step >= 0:
        toward[parent[step]], distance[parent[step]] = step, distance[step] + 1
        step = parent[step]
    for step in range(n - 1, -1, -1):
        if distance[step] == 0:
            toward[step], distance[step] = parent[step], distance[parent[step]] + 1
        heat[step] -= decay * distance[step]
    for step in range(n):
        if toward[step] == parent[step] and step != centre:
            heat[parent[step]] = max(heat[parent[step]], heat[step] + _NEARER)
    step = -1
    while step != centre:
        heat[toward[step]] = max(heat[toward[step]], heat[step] + _NEARER)
        step = toward[step]


@kernel
def _find_tops(parent: Ints, chosen: Flags, most: int, size: Ints, top: Ints) -> None:
    """For each step, the last one of its piece. ``size`` is scratch that starts at 1."""
    for step in range(len(parent)):
        above, top[step] = parent[step], step
        if (
            above >= 0
            and chosen[above] == chosen[step]
            and not (chosen[step] and size[above] + size[step] > most)
        ):
            size[above] += size[step]
            top[step] = above
    for step in range(len(parent) - 1, -1, -1):
        top[step] = top[top[step]]


@kernel
def _join_boundaries(tree: WindowTree, local: Ints, bags: Ints, firsts: Ints, ends: Ints) -> None:
    """Make a clique of the boundary of each piece that hangs below the window."""
    rows, m = tree.rows, len(tree.nodes) - 1
    for i in range(len(firsts)):
        for at in range(firsts[i], ends[i]):
            add(rows[m], local[bags[at]])
        weight = row_weight(tree, m)
        tree.covered[weight & (len(tree.covered) - 1)] = weight
        for at in range(firsts[i], ends[i]):
            if local[bags[at]] < m:
                unite(rows[m + 1 + local[bags[at]]], rows[m])
        for w in range(rows.shape[1]):
            rows[m, w] = 0


@kernel
def _plant(tree: WindowTree, local: Ints, graph: Adjacency, bag: Ints, parent: Ints) -> None:
    """A separator is the later ones among a vertex's neighbours and in its children's separators."""
    nodes, rows, m = tree.nodes, tree.rows, len(tree.nodes) - 1
    for v in range(m + 1):
        nodes[v].vertex, nodes[v].parent, nodes[v].child, nodes[v].sibling = v, -1, -1, -1
    for v in range(m):
        for e in range(graph.start[bag[v]], graph.start[bag[v] + 1]):
            if local[graph.neighbours[e]] >= 0:
                add(rows[m + 1 + v], local[graph.neighbours[e]])
        unite(rows[v], rows[m + 1 + v])
        for w in range(v >> 6):
            rows[v, w] = 0
        rows[v, v >> 6] &= ~(bit(v) | (bit(v) - np.uint64(1)))
        unite(rows[parent[v]], rows[v])
        nodes[v].weight = row_weight(tree, v)
        nodes[v].parent, nodes[v].sibling, nodes[parent[v]].child = parent[v], nodes[parent[v]].child, v
