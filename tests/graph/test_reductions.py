import networkx as nx
import numpy as np

import vegraph as vg
from tests.ordering.exact.oracle import optimum
from tests.strategies import random_graph
from vegraph.graph.reductions import reduce_for_width


def test_a_reduction_keeps_the_treewidth():
    for seed in range(300):
        source = random_graph(seed, 10)
        graph, width = vg.as_graph(source), optimum(source)
        lower = max(width - seed % 2, 0)
        removed, kept, minor = reduce_for_width(graph, lower)
        assert max(lower, optimum(minor.graph.to_networkx())) == width
        sizes = vg.Elimination(graph, np.concatenate((removed, kept))).step_sizes
        assert (sizes[: len(removed)] <= lower + 1).all()


def test_graphs_of_width_two_vanish_and_others_do_not():
    assert len(reduce_for_width(vg.as_graph(nx.ladder_graph(500)), 2).kept) == 0
    assert len(reduce_for_width(vg.as_graph(nx.petersen_graph()), 4).kept) == 10
