"""One try at improving an ordering: cut out windows, anneal them, and put them back."""

import math
from dataclasses import dataclass, replace

import numpy as np

from vegraph.base import clock
from vegraph.base.arrays import Flags, Ints
from vegraph.base.budget import Budget
from vegraph.graph.elimination import Elimination
from vegraph.ordering.search.annealing import Schedule, anneal
from vegraph.ordering.search.crossing import cross
from vegraph.ordering.search.scoring import Scored, Scorer
from vegraph.ordering.search.tree import WindowTree
from vegraph.ordering.search.window import Windows, hottest_around

_CHUNK = 4_000_000  # work between looks at the clock
_MOST_PASSES, _WORK_PER_PASS = 3, 8  # in scorings
_WINDOW_SHRINK = 0.78
_WORK_PER_WINDOW = 60_000  # of cutting it out


@dataclass(frozen=True)
class Reheat:
    size: int  # the most vertices to anneal
    window: int  # the most in one window
    focus: float  # their centre is drawn in proportion to its bag's cells, to this power
    decay: float  # how strongly they keep near that centre, and not to the costliest bags
    schedule: Schedule
    work: float
    seed: int


def improve(scorer: Scorer, base: Scored, reheat: Reheat, budget: Budget) -> Scored:
    """No worse than the base."""
    rng, passes = np.random.default_rng(reheat.seed), 1
    if reheat.size > reheat.window:  # the bags between two windows stay, until the next pass cuts elsewhere
        passes = min(max(int(reheat.work / (_WORK_PER_PASS * scorer.work)), 1), _MOST_PASSES)
    for left in range(passes, 0, -1):
        seconds = budget.seconds_left
        share = budget.part(time=None if seconds is None else seconds / left)
        window = max(int(reheat.window * _WINDOW_SHRINK ** (left - 1)), 2)
        work = reheat.work / passes - (passes > 1) * 3 * scorer.work
        found = anneal_windows(scorer, base, replace(reheat, window=window, work=work), share, rng)
        base = cross(scorer, base, found)
    return base


def anneal_windows(
    scorer: Scorer, base: Scored, reheat: Reheat, budget: Budget, rng: np.random.Generator
) -> Scored:
    windows = Windows(scorer, base.elimination, choose_steps(base.elimination, reheat, rng), reheat.window)
    vertices = vertices_left = int(windows.sizes[windows.pieces].sum())
    for piece in rng.permutation(windows.pieces):
        size, seconds = int(windows.sizes[piece]), budget.seconds_left
        work = reheat.work * size / vertices - _WORK_PER_WINDOW
        if work > 0 and not budget.halted():
            share = None if seconds is None else seconds * size / vertices_left
            inside = windows.order[windows.run(piece)]
            inside[:] = inside[_annealed(windows.tree(piece, rng), reheat.schedule, work, share, budget)]
        vertices_left -= size
    return scorer.score(windows.order)


def _annealed(
    tree: WindowTree, schedule: Schedule, work: float, seconds: float | None, budget: Budget
) -> Ints:
    """The best order that annealing met, or if none beat the first, the last."""
    order = np.arange(len(tree.factors))
    anneal(tree, order, schedule, 0.0, 0.0, 0)
    before, done, started = float(tree.state[0]["best"]), 0.0, clock.now()
    chunks = math.ceil(work / _CHUNK)
    while done < 1 and not budget.halted():
        end = min(done + 1 / chunks + 1e-9, 1.0)
        anneal(tree, order, schedule, done, end, int(work / chunks))
        # On a slow or busy machine, cool faster, so as to be cold by the deadline.
        done = end if seconds is None else max(end, (clock.now() - started) / max(seconds, 1e-9))
    if tree.state[0]["best"] == before:
        tree.state[0]["best"] = np.inf
        anneal(tree, order, schedule, 1.0, 1.0, 0)
    return order


def choose_steps(base: Elimination, reheat: Reheat, rng: np.random.Generator) -> Flags:
    """They are all held to the end, or none is."""
    n = len(base.vertices)
    free = n - base.held
    held_share = 0 if base.held < 2 else 1 if free < 2 else min(max(base.held / n, 0.1), 0.5)
    first, end = (free, n) if rng.random() < held_share else (0, free)
    chosen = np.zeros(n, np.bool_)
    if end - first <= reheat.size:
        chosen[first:end] = True
        return chosen
    parent = base.parent[first:end] - first
    parent[(parent < 0) | (parent >= end - first)] = -1
    heat = base.step_log2_cells[first:end] + rng.random(end - first)
    centre = int((reheat.focus * math.log(2) * heat + rng.gumbel(size=end - first)).argmax())
    chosen[first + hottest_around(parent, heat, centre, reheat.decay, reheat.size)] = True
    return chosen
