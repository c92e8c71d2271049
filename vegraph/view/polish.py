"""Moves the boxes of a layered drawing, one at a time, to where their edges can be straight and clear."""

import numpy as np

from vegraph.base.arrays import Flags, Floats, Ints
from vegraph.view.layers import BOX_GAP, Pairs

_CLEARANCE = 9.0  # points between an edge and a box that it passes
_THROUGH_A_BOX = 3.5  # in crossings
_TIE_WEIGHT = 0.6  # against an arc's 1
_UPRIGHT = 0.07  # what a vertical edge earns
_NARROW_ANGLE = 0.45  # radians
_PLACES_TRIED = 24
_WORK = 9_000_000  # pairs of a trial edge and an obstacle, in all
_MOST_SWEEPS = 40


def polished(centres: Floats, sizes: Floats, layer: Ints, arcs: Pairs, ties: Pairs) -> Floats:
    """Anneal: each box in turn takes one of some random places, a cheaper one more likely."""
    drawing, rng = _Drawing(centres, sizes, layer, arcs, ties), np.random.default_rng(0)
    edges = len(arcs) + len(ties)
    sweeps = min(_MOST_SWEEPS, _WORK // (2 * _PLACES_TRIED * (edges + 1) * (2 * edges + len(sizes))))
    for heat in np.linspace(0.35, -0.1, sweeps).clip(0) * (sweeps > 4):
        for vertex in range(len(sizes)):
            places, levels = drawing.free_places(vertex, rng)
            best = (drawing.cost(vertex, places) - heat * rng.gumbel(size=len(places))).argmin()
            drawing.at[vertex], drawing.layer[vertex] = places[best], levels[best]
    x = drawing.at.real
    first_on_the_left = x[0] <= x.mean()
    return np.column_stack((x if first_on_the_left else -x, drawing.at.imag))


class _Drawing:
    """Points are complex numbers."""

    def __init__(self, centres: Floats, sizes: Floats, layer: Ints, arcs: Pairs, ties: Pairs) -> None:
        self.at, self.half, self.layer = centres @ np.array([1, 1j]), sizes / 2, layer.copy()
        self.y = np.interp(range(layer.max() + 1), np.sort(layer), np.sort(centres[:, 1]))
        self.arcs = np.array(arcs, np.int64).reshape(-1, 2)
        self.edges = np.array([*arcs, *ties], np.int64).reshape(-1, 2)
        self.weights = np.array([1.0] * len(arcs) + [_TIE_WEIGHT] * len(ties))
        self.touches = (self.edges == np.arange(len(sizes))[:, None, None]).any(axis=2)
        self.neighbours = [self.edges[own].sum(axis=1) - v for v, own in enumerate(self.touches)]
        self.left = (centres[:, 0] - self.half[:, 0]).min() - 30
        self.right = (centres[:, 0] + self.half[:, 0]).max() + 30
        self.usual_length = sizes[:, 0].mean() + 110

    def free_places(self, vertex: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Where the box is now, and other places that are empty and keep every arc pointing down."""
        tails, heads = self.arcs.T
        top = self.layer[tails[heads == vertex]].max(initial=-1) + 1
        end = self.layer[heads[tails == vertex]].min(initial=len(self.y))
        levels = rng.integers(top, end, _PLACES_TRIED)
        levels[::2] = self.layer[vertex]
        x = self.at[vertex].real + rng.normal(size=_PLACES_TRIED) * np.geomspace(6, 250, _PLACES_TRIED)
        if len(neighbours := self.neighbours[vertex]):  # straight below one of them, or amid them all
            x[0], x[2] = (
                self.at[neighbours[rng.integers(len(neighbours))]].real,
                self.at[neighbours].real.mean(),
            )
        x = x.clip(self.left + self.half[vertex, 0], self.right - self.half[vertex, 0])
        places = x + 1j * self.y[levels]
        apart, needed = places[:, None] - self.at, self.half + self.half[vertex]
        clash = (np.abs(apart.real) < needed[:, 0] + 0.8 * BOX_GAP) & (np.abs(apart.imag) < needed[:, 1] + 12)
        clash[:, vertex] = False
        free = ~clash.any(axis=1)
        return np.append(self.at[vertex], places[free]), np.append(self.layer[vertex], levels[free])

    def cost(self, vertex: int, places: Floats) -> Floats:
        """For each place: crossings, edges through boxes, and the lengths and angles of its own edges."""
        own, neighbours = self.touches[vertex], self.neighbours[vertex]
        weights = self.weights[own]
        (tails, heads), other_weights = self.at[self.edges[~own]].T, self.weights[~own]
        start, end = places[:, None, None], self.at[neighbours, None]
        crossing = (_side(start, end, tails) * _side(start, end, heads) < -1) & (
            _side(tails, heads, start) * _side(tails, heads, end) < -1
        )
        blocked = _passes_through(start, end, self.at, self.half)
        blocked[:, :, vertex] = blocked[:, range(len(neighbours)), neighbours] = False
        in_the_way = _passes_through(tails, heads, places[:, None], self.half[vertex])
        along = end[:, 0] - places[:, None]
        shape = (np.abs(along) / self.usual_length) ** 1.5 - _UPRIGHT * (np.abs(along.real) < 0.5)
        angles = np.abs(np.angle(along[:, :, None] / along[:, None]))
        crowding = (1 - angles / _NARROW_ANGLE).clip(0).sum(axis=2)
        each_edge = crossing @ other_weights + _THROUGH_A_BOX * blocked.sum(axis=2) + shape + crowding
        return each_edge @ weights + _THROUGH_A_BOX * in_the_way @ other_weights


def _side(start: Floats, end: Floats, point: Floats) -> Floats:
    return ((end - start).conjugate() * (point - start)).imag


def _passes_through(start: Floats, end: Floats, centre: Floats, half: Floats) -> Flags:
    """A segment meets a box unless x, y or the segment's own normal parts them."""
    along, off = end - start, (start + end) / 2 - centre
    wide, high = half[..., 0] + _CLEARANCE, half[..., 1] + _CLEARANCE
    run, rise = np.abs(along.real), np.abs(along.imag)
    near = (np.abs(off.real) < wide + run / 2) & (np.abs(off.imag) < high + rise / 2)
    return near & (np.abs(_side(start, end, centre)) < run * high + rise * wide)
