"""Chordal graphs: those that some ordering eliminates without fill."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vegraph.base.arrays import Ints, ints
from vegraph.base.errors import listing
from vegraph.base.table import Shown, Table
from vegraph.graph.adjacency import Adjacency
from vegraph.graph.core import Graph, Model, as_graph
from vegraph.graph.elimination import Elimination
from vegraph.graph.traversal import breadth_first
from vegraph.kernels.jit import starter


@dataclass(repr=False, eq=False)
class Chordality(Shown):
    """Whether a graph is chordal, with the evidence. It is true in a condition if the graph is chordal.

    Attributes
    ----------
    elimination : Elimination
        By maximum cardinality search, which adds no fill exactly if the graph is chordal.
    """

    elimination: Elimination

    @property
    def chordal(self) -> bool:
        return self.elimination.fill_edges == 0

    def __bool__(self) -> bool:
        return self.chordal

    @property
    def order(self) -> list[Hashable] | None:
        """A perfect elimination ordering, if the graph is chordal."""
        return self.elimination.order if self.chordal else None

    @property
    def cliques(self) -> list[frozenset[Hashable]] | None:
        """The maximal cliques, if the graph is chordal."""
        if not self.chordal:
            return None
        return self.elimination.cliques if len(self.elimination.vertices) else []

    @cached_property
    def cycle(self) -> list[Hashable] | None:
        """The vertices along a cycle of four or more that has no chord, if the graph is not chordal."""
        graph = self.elimination.graph
        return None if self.chordal else graph.labels.pick(_chordless_cycle(graph, self.elimination.vertices))

    def to_dict(self) -> dict[str, Any]:
        evidence = {"order": self.order, "cycle": self.cycle}
        return {"chordal": self.chordal} | {key: each and [*map(str, each)] for key, each in evidence.items()}

    def tables(self) -> list[Table]:
        kind = "perfect ordering" if self.chordal else "chordless cycle"
        facts = [
            ["chordal", "yes" if self.chordal else "no"],
            [kind, listing(self.order or self.cycle or [], 40)],
        ]
        return [Table([], facts, "Chordality")]


def chordality(model: Model) -> Chordality:
    """Decide whether a model's graph is chordal, in near-linear time.

    Parameters
    ----------
    model : Network, Graph or networkx graph
        A directed model is moralized first.

    Returns
    -------
    Chordality
        With a perfect elimination ``order`` and the maximal ``cliques``, or else a chordless ``cycle``.

    Examples
    --------
    >>> import networkx as nx, vegraph as vg
    >>> sorted(vg.chordality(nx.wheel_graph(5)).cycle)
    [1, 2, 3, 4]
    """
    graph = as_graph(model)
    return Chordality(Elimination(graph, cardinality_order(graph, ints([]))))


def is_chordal(model: Model) -> bool:
    """Whether every cycle of four or more vertices has a chord; `chordality` gives the evidence."""
    return chordality(model).chordal


def cardinality_order(graph: Graph, last: Ints) -> Ints:
    """Maximum cardinality search, which places ``last`` and then the others from the end backwards.

    The method ``mcs`` has random ties, but its heap and bit rows take eight times as long on a million edges.
    """
    weight = np.zeros(graph.vertex_count, np.int64)
    weight[last] = graph.vertex_count
    return _heaviest_last(graph.adjacency, weight)


def order_ending_in(found: Elimination, last: Ints) -> Ints:
    """An order with no new fill that ends in ``last``, where each other component borders on a clique."""
    graph = found.graph
    if set(found.vertices[graph.vertex_count - len(last) :].tolist()) == set(last.tolist()):
        return found.vertices
    start, scopes = found.step_scopes
    filled = Graph.from_edges(
        graph.labels, np.column_stack((np.repeat(found.vertices, np.diff(start)), scopes))
    )
    return cardinality_order(filled, last)


@starter
def _heaviest_last(graph: Adjacency, weight: Ints) -> Ints:
    """Each weight has a stack of vertices. A vertex that gains weight leaves a stale entry behind."""
    n, top = len(weight), 0
    order, head = np.empty(n, np.int64), np.zeros(2 * n, np.int64)
    room = 1 + n + len(graph.neighbours) // 2  # the entry 0 ends a stack
    vertex, below = np.empty(room, np.int64), np.empty(room, np.int64)
    for v in range(n):
        vertex[v + 1], below[v + 1], head[weight[v]], top = v, head[weight[v]], v + 1, max(top, weight[v])
    entries, left = n, n
    while left:
        while head[top] == 0:
            top -= 1
        v, head[top] = vertex[head[top]], below[head[top]]
        if weight[v] < 0:
            continue
        left -= 1
        order[left], weight[v] = v, -1
        for e in range(graph.start[v], graph.start[v + 1]):
            u = graph.neighbours[e]
            if weight[u] >= 0:
                weight[u] += 1
                entries += 1
                vertex[entries], below[entries], head[weight[u]] = u, head[weight[u]], entries
                top = max(top, weight[u])
    return order


def _chordless_cycle(graph: Graph, order: Ints) -> list[int]:
    """Through the last vertex of a maximum cardinality order whose later neighbours are no clique.

    The first of those neighbours is then apart from another, and a path among the later vertices joins the
    two without touching the vertex (after Tarjan and Yannakakis).
    """
    n, step = graph.vertex_count, np.argsort(order)
    early, late = np.sort(step[graph.edges()], axis=1).T
    following = np.full(n, n)
    np.minimum.at(following, early, late)
    joined = (late == following[early]) | np.isin(following[early] * n + late, early * n + late, kind="sort")
    failing = early[~joined].max()
    vertex, neighbour = order[failing], order[following[failing]]
    region = np.where(step > failing, 0, -1)
    region[np.intersect1d(graph.neighbours(vertex), graph.neighbours(neighbour))] = -1
    found = breadth_first(graph.adjacency, [neighbour], region=region)
    ends = found.visits[np.isin(found.visits, graph.neighbours(vertex))]
    return [vertex, *found.path_to(ends[1])]
