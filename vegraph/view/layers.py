"""Places for boxes in layers, after Sugiyama: choose layers, untangle each, then straighten the edges."""

import itertools
import math
import random
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy.optimize import isotonic_regression, linprog

from vegraph.base.arrays import Floats

Pairs = Sequence[tuple[int, int]]

BOX_GAP = 30.0  # points between neighbours in a layer
_LANE_GAP = 11.0  # and beside an edge that passes through it
_LEAF_PULL = 0.1  # against 1, so that a spine stays straight beside its leaves
_MIDDLE_PULL = 0.06
_SWEEPS = 6
_UNTANGLING_WORK = 1600  # restarts times slots


def dag_layers(widths: Sequence[float], arcs: Pairs, order: Sequence[int]) -> list[int]:
    """A layer for each vertex, parents above children, with short arcs and no layer much too wide.

    ``order`` is topological.
    """
    parents: list[list[int]] = [[] for _ in widths]
    for parent, child in arcs:
        parents[child].append(parent)
    layer, height = _shortest_arcs(len(widths), arcs), [0] * len(widths)
    for v in reversed(order):
        for parent in parents[v]:
            height[parent] = max(height[parent], height[v] + 1)

    widest = max(700.0, 1.5 * math.sqrt(80 * sum(width + BOX_GAP for width in widths)))
    for level in range(2 * len(widths)):
        row = sorted((v for v in order if layer[v] == level), key=lambda v: -height[v])
        ends = itertools.accumulate(widths[v] + BOX_GAP for v in row)
        overflow = [v for v, end in zip(row, ends, strict=True) if end > widest and v != row[0]]
        for v in overflow:
            layer[v] += 1
        for v in order if overflow else ():
            layer[v] = max([layer[v], *(layer[parent] + 1 for parent in parents[v])])
    return layer


def _shortest_arcs(count: int, arcs: Pairs) -> list[int]:
    """The layers with the least total length of arcs, and of those the highest. The optimum is whole."""
    rise = np.zeros((len(arcs), count))
    for row, arc in zip(rise, arcs, strict=True):
        row[list(arc)] = 1, -1
    solution = linprog(0.5 / count - rise.sum(axis=0), rise, -np.ones(len(arcs)), method="highs-ds")
    return np.rint(solution.x).astype(int).tolist()


def place_in_layers(sizes: Floats, layer: Sequence[int], arcs: Pairs, ties: Pairs, gap: float) -> Floats:
    """The centre of each box, y growing downwards. Vertices that are tied are kept near each other."""
    grid = _Slots(sizes[:, 0].tolist(), layer, arcs, ties)
    grid.untangle()
    depth = np.array([max((sizes[v, 1] for v in row if v < len(sizes)), default=0) for row in grid.rows])
    y = np.cumsum(depth + gap) - depth / 2
    return np.column_stack((grid.straightened()[: len(sizes)], y[list(layer)]))


class _Slots:
    """The vertices of each layer, with an empty slot wherever an arc passes through."""

    def __init__(self, widths: list[float], layer: Sequence[int], arcs: Pairs, ties: Pairs) -> None:
        self.boxes, self.widths, self.layer, self.ties = len(widths), widths, list(layer), ties
        self.above: list[list[int]] = [[] for _ in widths]
        self.below: list[list[int]] = [[] for _ in widths]
        for parent, child in arcs:
            path = [parent, *map(self._lane, range(layer[parent] + 1, layer[child])), child]
            for upper, lower in itertools.pairwise(path):
                self.below[upper].append(lower)
                self.above[lower].append(upper)
        self.rows: list[list[int]] = []
        self.rank = [0] * len(self.layer)

    def untangle(self) -> None:
        """Keep the best of several rounds of sorting each layer by where its neighbours are."""
        shuffler = random.Random(0)
        starts = list(range(self.boxes))
        best, least = self.rows, math.inf
        for _ in range(max(1, min(40, _UNTANGLING_WORK // len(self.layer)))):
            self._fill_depth_first(starts)
            for sweep in range(_SWEEPS):
                if (tangle := self._tangle()) < least:
                    best, least = [row[:] for row in self.rows], tangle
                self._sweep(downwards=sweep % 2 == 0)
            if least == 0:
                break
            shuffler.shuffle(starts)
        self.rows = best

    def straightened(self) -> list[float]:
        """Move each slot towards its neighbours, as far as the order and the gaps allow."""
        packed = [self._packed(row) for row in self.rows]
        x = [0.0] * len(self.layer)
        for row, offsets in zip(self.rows, packed, strict=True):
            for slot, offset in zip(row, offsets, strict=True):
                x[slot] = offset - offsets[-1] / 2
        linked = [above + below for above, below in zip(self.above, self.below, strict=True)]
        pull = [1.0 if len(others) > 1 else _LEAF_PULL for others in linked]
        weight = [_MIDDLE_PULL + sum(pull[other] for other in others) for others in linked]
        for _ in range(25):
            for row, offsets in zip(self.rows, packed, strict=True):
                wanted = [
                    sum(pull[other] * x[other] for other in linked[slot]) / weight[slot] - offset
                    for slot, offset in zip(row, offsets, strict=True)
                ]
                shifts = isotonic_regression(wanted, weights=[weight[slot] for slot in row]).x if row else ()
                for slot, offset, shift in zip(row, offsets, shifts, strict=True):
                    x[slot] = offset + float(shift)
        return x

    def _lane(self, level: int) -> int:
        self.layer.append(level)
        self.widths.append(0.0)
        for lists in (self.above, self.below):
            lists.append([])
        return len(self.layer) - 1

    def _fill_depth_first(self, starts: list[int]) -> None:
        self.rows = [[] for _ in range(max(self.layer) + 1)]
        stack, seen = starts[::-1], set()
        while stack:
            if (slot := stack.pop()) not in seen:
                seen.add(slot)
                self.rank[slot] = len(self.rows[self.layer[slot]])
                self.rows[self.layer[slot]].append(slot)
                stack += reversed(self.above[slot] + self.below[slot])

    def _across(self, slot: int) -> float:
        return (self.rank[slot] + 0.5) / len(self.rows[self.layer[slot]])

    def _sweep(self, downwards: bool) -> None:
        fixed = self.above if downwards else self.below
        for row in self.rows if downwards else reversed(self.rows):
            row[:] = sorted(row, key=lambda slot: fmean([*map(self._across, fixed[slot] or [slot])]))
            for rank, slot in enumerate(row):
                self.rank[slot] = rank
            for i in [*range(len(row) - 1), *reversed(range(len(row) - 2))]:
                left, right = row[i : i + 2]
                if self._crossings(right, left) < self._crossings(left, right):
                    row[i : i + 2] = right, left
                    self.rank[right], self.rank[left] = i, i + 1

    def _crossings(self, left: int, right: int) -> int:
        rank = self.rank
        sides = (self.above, self.below)
        return sum(rank[a] > rank[b] for side in sides for a in side[left] for b in side[right])

    def _tangle(self) -> float:
        """Crossings, and a little for each slot that stands between two tied vertices."""
        crossings = 0
        for row in self.rows:
            ends = np.array([rank for slot in row for rank in sorted(self.rank[v] for v in self.below[slot])])
            crossings += int(np.triu(ends[:, None] > ends).sum())
        level_ties = ((u, v) for u, v in self.ties if self.layer[u] == self.layer[v])
        return crossings + 0.4 * sum(abs(self.rank[u] - self.rank[v]) - 1 for u, v in level_ties)

    def _packed(self, row: list[int]) -> list[float]:
        """The centres of a row's slots when they stand as close as they may."""
        distances = (
            (self.widths[a] + self.widths[b]) / 2 + (BOX_GAP if max(a, b) < self.boxes else _LANE_GAP)
            for a, b in itertools.pairwise(row)
        )
        return [0.0, *itertools.accumulate(distances)] if row else []
