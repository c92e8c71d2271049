"""A graph with named vertices, directed or not, as DOT, GraphML and edge lists give it."""

from collections.abc import Iterator
from typing import Any

from vegraph.graph.core import DEFAULT_STATES, Graph
from vegraph.io import limits


class NamedGraph:
    """Numbers the vertices as they first appear."""

    def __init__(self, directed: bool) -> None:
        self.directed = directed
        self.numbers: dict[str, int] = {}
        self.states: dict[int, int] = {}
        self.links: list[tuple[int, int]] = []

    def vertex(self, name: str, states: int = DEFAULT_STATES) -> int:
        number = self.numbers.setdefault(name, len(self.numbers))
        self.states.setdefault(number, states)
        return number

    def finish(self) -> Graph:
        build = Graph.from_arcs if self.directed else Graph.from_edges
        return build(self.numbers, self.links, list(self.states.values()))


def state_count(text: str) -> int | None:
    """The value of an attribute called ``states``, unless it is something other than a count."""
    if not (text.isdecimal() and len(text) < 100 and int(text) > 0):
        return None
    return limits.check(int(text), limits.STATES, "states of one vertex")


def named_links(graph: Graph) -> Iterator[tuple[Any, Any]]:
    """The arcs of a DAG, or else the edges."""
    labels = list(graph.labels)
    return ((labels[u], labels[v]) for u, v in (graph.edges() if graph.arcs is None else graph.arcs).tolist())
