"""Nested dissection, with the multilevel separators of METIS."""

import numpy as np

from vegraph.base import clock
from vegraph.base.arrays import Ints, ints
from vegraph.graph.core import Graph


def dissection_order(graph: Graph, seed: int = 0, imbalance: int = 200) -> Ints:
    """Order the vertices so that each separator comes after the parts that it separates.

    A part may be larger than half by ``imbalance`` thousandths of a half.
    """
    if graph.edge_count == 0:
        return np.arange(graph.vertex_count)
    with clock.paused():
        import pymetis

    options = pymetis.Options(seed=seed % 2**31, ufactor=imbalance)
    return ints(pymetis.nested_dissection(pymetis.CSRAdjacency(*graph.adjacency), options=options)[0])
