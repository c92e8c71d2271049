import networkx as nx
import numpy as np

import vegraph as vg
from tests.ordering.exact.oracle import optimum
from vegraph.graph.minors import Minor
from vegraph.graph.separators import Split


def test_pieces_are_minors_and_the_widest_has_the_treewidth():
    splits = 0
    for seed in range(150):
        source = nx.gnm_random_graph(11, 14 + seed % 12, seed)
        start, lower = vg.order(source, "random" if seed % 2 else "min-fill", seed=seed), seed % 3
        split = Split(start, lower)
        splits += len(split.pieces) > 1
        assert vg.Elimination(start.graph, split.order).width == start.width
        assert max([lower, *(optimum(piece.graph.to_networkx()) for piece in split.pieces)]) == optimum(
            source
        )
        for piece in split.pieces:
            minor = Minor(start.graph, piece.owner())
            assert all(nx.is_connected(source.subgraph(members)) for members in minor.branch_sets)
            assert np.array_equal(minor.graph.edges(), piece.graph.edges())
    assert splits > 50


def test_without_a_bound_only_cliques_separate():
    start = vg.order(nx.ladder_graph(5))
    assert [piece.graph.vertex_count for piece in Split(start, None).pieces] == [4] * 4
    assert not Split(vg.order(nx.cycle_graph(8)), None).is_proper
