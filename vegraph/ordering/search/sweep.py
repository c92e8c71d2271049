"""An ordering that crosses a graph from one far end to the other, which suits grids and long networks."""

import numpy as np

from vegraph.base.arrays import Flags, Ints
from vegraph.base.jit import kernel
from vegraph.graph.adjacency import Adjacency


def sweep_order(graph: Adjacency, seed: int) -> Ints:
    """Search breadth first, search again from the vertex reached last, and list the vertices backwards."""
    order = np.random.default_rng(seed).permutation(len(graph.start) - 1)
    for _ in range(2):
        roots, order = order, np.empty_like(order)
        _breadth_first(graph, roots, np.zeros(len(order), np.bool_), order)
    return order


@kernel
def _breadth_first(graph: Adjacency, roots: Ints, seen: Flags, order: Ints) -> None:
    """Fill ``order`` from its end, starting each component at its first vertex in ``roots``."""
    reached = done = len(order)
    for root in roots:
        if not seen[root]:
            reached -= 1
            order[reached], seen[root] = root, True
        while done > reached:
            done -= 1
            for e in range(graph.start[order[done]], graph.start[order[done] + 1]):
                if not seen[graph.neighbours[e]]:
                    reached -= 1
                    order[reached], seen[graph.neighbours[e]] = graph.neighbours[e], True
