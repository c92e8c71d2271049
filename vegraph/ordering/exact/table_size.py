"""The least total table size over all orderings.

Clique separators cut the graph into atoms, whose sizes add. On each, the dynamic program lists the blocks
that cost less than the best order known. An atom too large for that is bounded by ever larger minors: merging
two neighbours into one with the fewer states, or deleting a vertex, never raises the least size.
"""

import math
from collections.abc import Iterator

import numpy as np

from vegraph.base import units
from vegraph.base.arrays import Ints, ints, rows
from vegraph.graph.core import Graph
from vegraph.graph.elimination import Elimination
from vegraph.graph.minors import Minor
from vegraph.graph.separators import Split
from vegraph.ordering.api import order
from vegraph.ordering.exact.bags import PAUSED
from vegraph.ordering.exact.blocks import SMALLEST_FIRST
from vegraph.ordering.exact.board import MOST_FILL
from vegraph.ordering.exact.limits import WORK_PER_EFFORT, Limits
from vegraph.ordering.exact.parts import MOST_VERTICES, Part
from vegraph.ordering.exact.recursion import SLICE
from vegraph.ordering.exact.solver import Allowance, Solver
from vegraph.ordering.exact.triangulations import closed_neighbourhoods
from vegraph.ordering.greedy import Score, greedy_order

_EXACT_FLOATS = 2**53  # the solver adds costs as floats
_FIRST_MINOR, _MINOR_GROWTH = 20, 1.12
_SOLVER_ALONE_UNTIL = 4 * SLICE


def exact_size(elimination: Elimination) -> int:
    """The table size as an integer, however large."""
    if (size := elimination.table_size) is not None:
        return size
    tree = elimination.decomposition
    return sum(map(math.prod, rows(tree.bag_start, elimination.graph.states[tree.members])))


class _Atom:
    """A part that is not divided further, and a lower bound for it."""

    def __init__(self, part: Part, allowance: Allowance) -> None:
        self.part, self._allowance = part, allowance
        self.upper, self.lower = exact_size(part.best), int(part.graph.states.sum())
        self.proving, self.searching, self.effort = 0, _SOLVER_ALONE_UNTIL, 50
        self.steps = self._prove()

    def improve(self, vertices: Ints) -> None:
        found = self.part.minimal(vertices)
        if (size := exact_size(found)) < self.upper:
            self.part.best, self.upper = found, size

    def search(self, time: float | None, seed: int) -> int:
        effort = self.effort = min(2 * self.effort, 1000)
        settings = {"objective": "table-size", "effort": effort, "time": time, "seed": seed, "threads": 1}
        self.improve(order(self.part.graph, "search", start=self.part.best, **settings).vertices)  # type: ignore[arg-type]
        return effort * WORK_PER_EFFORT

    def solve(self) -> Iterator[int]:
        """Run the dynamic program to its end, yielding the work of each slice."""
        graph, limit = self.part.graph, min(self.upper - 1, _EXACT_FLOATS)
        most = int((np.cumsum(np.log2(np.sort(graph.states))) <= math.log2(limit) + 1e-9).sum())
        solver = Solver(self.part.rows, most, self._allowance, graph.states.astype(float), limit)
        seeds, status = [closed_neighbourhoods(self.part.rows, most)], PAUSED
        while status == PAUSED:
            before = solver.work
            status, seeds = solver.run(SLICE, SMALLEST_FIRST, seeds), []
            yield 2 * (solver.work - before) + 50_000
        if solver.solved:
            self.improve(solver.order())
        solver.release()
        self.lower = max(self.lower, min(self.upper, limit + 1))

    def _prove(self) -> Iterator[int]:
        graph, size = self.part.graph, float(_FIRST_MINOR)
        merges = _weighted_merges(graph) if graph.vertex_count > size * _MINOR_GROWTH else None
        while merges is not None and size * _MINOR_GROWTH < min(graph.vertex_count, MOST_VERTICES):
            minor = Minor.from_merges(graph, *(steps[: -int(size)].copy() for steps in merges))
            states = np.full(minor.vertex_count + 1, graph.states.max())
            np.minimum.at(states, minor.owner, graph.states)
            smaller = _Atoms(minor.graph.with_states(states[:-1]), self._allowance)
            for atom in smaller.atoms:
                yield from atom.solve()
            self.lower, size = max(self.lower, smaller.lower), size * _MINOR_GROWTH
            yield 200_000
        if graph.vertex_count <= MOST_VERTICES:
            yield from self.solve()


class _Atoms:
    """A graph in which every vertex has two states or more, with the atoms that are not complete."""

    def __init__(self, graph: Graph, allowance: Allowance, start: Ints | None = None) -> None:
        self._root = Part(Elimination(graph, np.arange(graph.vertex_count) if start is None else start))
        self._root.best = _greedy(self._root)
        best, parts = self._root.best, [self._root]
        if best.fill_edges == 0:
            parts = []
        elif best.step_sizes.sum() <= MOST_FILL:
            split = Split(best, None)
            parts = [Part((self._root, piece)) for piece in split.pieces]
            self._root.division = split.order, parts
        for part in parts:
            part.best = _greedy(part) if part is not self._root else best
        self.atoms = [_Atom(part, allowance) for part in parts]
        # What the rest adds to the atoms' sizes is the same for all minimal triangulations.
        exact = all(part.graph.vertex_count <= MOST_VERTICES for part in parts)
        self._rest = exact_size(self.best) - sum(atom.upper for atom in self.atoms) if exact else None

    @property
    def best(self) -> Elimination:
        return self._root.candidates()[0]

    @property
    def lower(self) -> int:
        bounds = [atom.lower for atom in self.atoms]
        return max(*bounds, 0, 0 if self._rest is None else self._rest + sum(bounds))

    def note(self) -> str:
        upper = (self._rest or 0) + sum(atom.upper for atom in self.atoms)
        return f"{units.count(self.lower)} to {units.count(upper)}"


def _greedy(part: Part) -> Elimination:
    graph, tiers = part.graph, np.zeros_like(part.graph.states)
    scores = (Score.WEIGHTED_FILL, Score.FILL, Score.WEIGHT)[2 * (graph.vertex_count > MOST_VERTICES) :]
    orders = [greedy_order(graph.adjacency, graph.states, tiers, score) for score in scores]
    return min(map(part.minimal, [*orders, part.best.vertices]), key=lambda each: each.log2_table_size)


def _weighted_merges(graph: Graph) -> tuple[Ints, Ints]:
    """Merge or delete the vertex with the smallest table, so as to keep the most weight on the edges."""
    around = [set(row) for row in rows(*graph.adjacency)]
    weight = np.log(graph.states).tolist()
    mass = np.array([weight[v] + sum(weight[u] for u in row) for v, row in enumerate(around)])
    merged, targets = [], []

    def gain(vertex: int, target: int) -> float:
        least = min(weight[vertex], weight[target])
        joined = sum(weight[u] for u in around[vertex] - around[target] - {target})
        return least * joined - (weight[target] - least) * (mass[target] - weight[target] - weight[vertex])

    for _ in around:
        vertex = int(mass.argmin())
        target = max([(0.0, 0.0, -1), *((gain(vertex, u), -mass[u], u) for u in around[vertex])])[2]
        changed = set(around[vertex])
        for other in around[vertex]:
            around[other].remove(vertex)
        if target >= 0:
            for other in around[vertex] - {target}:
                around[other].add(target)
                around[target].add(other)
            weight[target] = min(weight[target], weight[vertex])
            changed |= around[target]
        for other in changed:
            mass[other] = weight[other] + sum(weight[u] for u in around[other])
        mass[vertex] = np.inf
        merged.append(vertex)
        targets.append(target)
    return ints(merged), ints(targets)


def _narrow(atoms: _Atoms, limits: Limits, seed: int) -> None:
    """Take the atoms in turn, and prove or search, whichever is behind."""
    waiting, rng = list(atoms.atoms), np.random.default_rng(seed)
    waiting.sort(key=lambda atom: -atom.part.graph.vertex_count)
    turn = len(waiting)
    while waiting and not limits.reached():
        turn = (turn - 1) % len(waiting)
        atom = waiting[turn]
        if atom.proving > 2 * atom.searching:
            work = atom.search(limits.seconds_left, int(rng.integers(2**31)))
            atom.searching += work
        else:
            work = next(atom.steps, -1)
            atom.proving += work
        limits.work += work
        if work < 0 or atom.lower == atom.upper:
            waiting.pop(turn)


def least_table_size(graph: Graph, limits: Limits, seed: int, start: Ints | None) -> Elimination:
    """An ordering, with ``lower`` and ``optimal`` set. Vertices with one state are left out of the proof."""
    kept, single = np.flatnonzero(graph.states > 1), np.flatnonzero(graph.states == 1)
    core = Minor.induced(graph, kept)
    begin = None if start is None else core.owner[start][core.owner[start] >= 0]
    atoms = _Atoms(core.graph.with_states(graph.states[kept]), Allowance(limits.memory), begin)
    if atoms.atoms:
        limits.run([lambda: _narrow(atoms, limits, seed)], "table size", atoms.note)
    lower, found = atoms.lower, Elimination(graph, np.concatenate((kept[atoms.best.vertices], single)))
    if len(single):
        found, lower = _with_single_states(graph, kept, atoms.best), max(lower, 1)
    found.lower, found.optimal = lower, lower == exact_size(found)
    found.trace = [(limits.elapsed, found.log2_table_size)]
    return found


def _with_single_states(graph: Graph, kept: Ints, core: Elimination) -> Elimination:
    """Vertices with one state add no cells, but where they go can change the number of cliques."""
    single = np.flatnonzero(graph.states == 1)
    inner = kept[core.vertices]
    orders = [np.concatenate((inner, single)), np.concatenate((single, inner))]
    best = min((Elimination(graph, vertices) for vertices in orders), key=exact_size)
    if exact_size(best) > exact_size(core):
        best = order(graph, "search", objective="table-size", effort=20, threads=1, start=best)
    return best
