"""A graph with named vertices, directed or not, as DOT, GraphML and edge lists give it."""

from array import array
from collections.abc import Collection, Hashable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vegraph.base.arrays import ints
from vegraph.graph.core import DEFAULT_STATES, Graph
from vegraph.io import limits


class NamedGraph:
    """Numbers the vertices as they first appear."""

    def __init__(self, directed: bool) -> None:
        self.directed = directed
        self.numbers: dict[str, int] = {}
        self.states: dict[int, int] = {}
        self.links = array("q")  # tail, head, tail, head, ...

    def vertex(self, name: str, states: int = DEFAULT_STATES) -> int:
        number = self.numbers.setdefault(name, len(self.numbers))
        self.states.setdefault(number, states)
        return number

    def finish(self) -> Graph:
        return link_graph(self.numbers, self.links, self.directed, list(self.states.values()))


def link_graph(
    labels: Collection[Hashable], links: ArrayLike, directed: bool, states: ArrayLike | None = None
) -> Graph:
    """The graph of some edges, or the moral graph of some arcs, given as pairs of vertex numbers."""
    if not directed:
        return Graph.from_edges(labels, links, states)
    arcs = ints(links).reshape(-1, 2)
    limits.check_cliques(len(labels), np.bincount(arcs[:, 1]) + 1)
    return Graph.from_arcs(labels, arcs, states)


def state_count(text: str) -> int | None:
    """The value of an attribute called ``states``, unless it is something other than a count."""
    if not (text.isdecimal() and len(text) < 100 and int(text) > 0):
        return None
    return limits.check(int(text), limits.STATES, "states of one vertex")


def named_links(graph: Graph) -> Iterator[tuple[Any, Any]]:
    """The arcs of a DAG, or else the edges."""
    labels = list(graph.labels)
    return ((labels[u], labels[v]) for u, v in (graph.edges() if graph.arcs is None else graph.arcs).tolist())
