"""Two ways to find a small separator of a connected graph, and one to improve on it."""

import math
from typing import NamedTuple

import numpy as np

from vegraph.base.arrays import Ints, ints
from vegraph.graph.flow import best_cut, empty_flow
from vegraph.graph.traversal import breadth_first
from vegraph.ordering.dissection.coarsening import Level, coarsen, merged
from vegraph.ordering.dissection.refinement import SEPARATOR, empty_sides, refine

_FIRST_SEEDS = 3  # vertices of the coarsest level from which a side is grown
_BAND_DEPTH = 40  # the vertices on each side of a cut, for each one in it
_MOST_IN_BAND = 0.7  # of a side
_MOST_PASSES = 50  # over the level, in the work of its flows
_WORK_PER_FLOW_ENTRY = 4


class VertexCut(NamedTuple):
    cost: float  # infinite if none was found
    side: Ints  # of each vertex
    work: float

    @property
    def vertices(self) -> Ints:
        return np.flatnonzero(self.side == SEPARATOR)


def multilevel_cut(level: Level, power: float, rng: np.random.Generator) -> VertexCut:
    """Cut a coarse likeness of the graph, and refine the cut on each finer one."""
    levels, groups = coarsen(level, rng)
    sides, cost, side = empty_sides(level), math.inf, ints([])
    for coarse, group in zip(levels[::-1], [None, *groups[::-1]], strict=True):
        current = sides.side[: len(coarse.sizes)]
        if cost < math.inf:
            current[:] = side[group]
            cost, side = refine(coarse, sides, power), current.copy()
            continue
        for seed in rng.integers(len(current), size=_FIRST_SEEDS):  # a dense level may have no cut at all
            current[:] = 1
            current[seed] = SEPARATOR
            if (grown := refine(coarse, sides, power)) < cost:
                cost, side = grown, current.copy()
    return VertexCut(cost, side, 3 * sum(each.work for each in levels))


def layer_cut(level: Level, power: float, rng: np.random.Generator) -> VertexCut:
    """Refine the middle layer of a search from a far vertex. On a grid this finds the diagonal cuts."""
    far = breadth_first(level.graph, [rng.integers(len(level.sizes))]).visits[-1]
    walk, sides = breadth_first(level.graph, [far]), empty_sides(level)
    middle = walk.level[walk.visits[len(walk.visits) // 2]]
    sides.side[:] = np.where(walk.level == middle, SEPARATOR, walk.level > middle)
    return VertexCut(refine(level, sides, power), sides.side, 2 * level.work)


def banded_cut(level: Level, near: VertexCut, power: float, most_work: float) -> VertexCut:
    """The better of a cut and the best that flows find in a band around it.

    Moving single vertices cannot shift a long cut across a ridge. This saves 3 to 10% of a mesh's fill.
    """
    separator = near.vertices
    most_work = min(most_work, _MOST_PASSES * level.work)
    work_a_vertex = len(separator) * _WORK_PER_FLOW_ENTRY * (1 + len(level.bonds) / len(level.sizes))
    depth = min(_BAND_DEPTH, most_work / work_a_vertex / (2 * len(separator)))
    if depth < 2:
        return near._replace(work=0)
    band = _band(level, near, int(depth * len(separator)))
    first_end = len(band.lean) - 2
    flow = empty_flow(band.lean, band.level.mass / band.level.mass.sum())
    flow.sides["source"] = first_end, first_end + 1
    cut, region = np.zeros((2, len(band.lean)), np.int64)
    # Flows weigh the lighter side alone, and not the product of the two.
    size, _ = best_cut(flow, band.level.graph, power / 2, 2 * len(separator), 2.0 * most_work, cut)
    region[cut[:size]] = -1
    is_beyond = breadth_first(band.level.graph, [first_end], region=region).level == 0
    sides = empty_sides(level)
    sides.side[:] = np.where(region < 0, SEPARATOR, is_beyond)[band.group]
    work = 3 * level.work + float(flow.sides["work"].sum())
    found = VertexCut(refine(level, sides, power), sides.side, work)
    return found if found.cost < near.cost else near._replace(work=work)


class _Band(NamedTuple):
    """The vertices near a cut, and then the rest of each side as one vertex."""

    level: Level
    group: Ints  # each vertex's number here
    lean: Ints  # how deep each of these lies in the first side, or minus that in the second


def _band(level: Level, cut: VertexCut, most_a_side: int) -> _Band:
    walk = breadth_first(level.graph, cut.vertices, together=True)
    group, ends = np.zeros(len(level.sizes), np.int64), []
    for side in (0, 1):
        outward = walk.visits[cut.side[walk.visits] == side]
        ends.append(outward[min(most_a_side, int(_MOST_IN_BAND * len(outward))) :])
        group[ends[-1]] = 1 + side
    near = np.flatnonzero(group == 0)
    group += len(near) - 1
    group[near] = np.arange(len(near))
    small = merged(level, np.concatenate((near, *ends)), group, len(near) + 2, len(level.bonds))
    return _Band(small, group, np.append((walk.level[near] - 1) * (1 - 2 * cut.side[near]), [0, 0]))
