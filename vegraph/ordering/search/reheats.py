"""How much of an ordering to anneal, how hot, and for how long."""

import math

from vegraph.graph.elimination import Elimination
from vegraph.ordering.search.annealing import Schedule
from vegraph.ordering.search.chance import Chance
from vegraph.ordering.search.improvement import Reheat
from vegraph.ordering.search.scoring import Scorer

LEAST_WORK = 3e3  # of an anneal, for each vertex
_SHAKE_WORK = 4e4  # for each vertex
_HOT_VERTICES = 1000, 10_000  # of a bushy tree; annealing more spreads the work too thin
_HOTTEST = 2.0  # as a focus, nearly always the costliest bag


def broad(
    scorer: Scorer, chance: Chance, work: float, best: Elimination, size: float | None = None
) -> Reheat:
    """Anneal so many vertices; by default most of the tree, leaving out the cheapest subtrees."""
    n = scorer.graph.vertex_count
    if scorer.tuning.is_spread:
        size = n
    elif size is None:
        size = min(
            n * chance.between(0.55, 1.3),
            16 + work / LEAST_WORK * chance.between(0.2, 1),
            chance.between(*_HOT_VERTICES),
        )
    window, schedule = chance.between(*scorer.tuning.window), _schedule(scorer, chance, best, 1.0)
    return Reheat(math.ceil(size), int(window), _HOTTEST, 0.0, schedule, work, chance.seed())


def shake(scorer: Scorer, chance: Chance, most_work: float, best: Elimination) -> Reheat:
    """Anneal the costliest part briefly, to get another tree of about the same cost."""
    size = min(scorer.graph.vertex_count, _HOT_VERTICES[0])
    return broad(scorer, chance, min(_SHAKE_WORK * size, most_work), best, size)


def polish(scorer: Scorer, chance: Chance, least_work: float, most_work: float, best: Elimination) -> Reheat:
    """Anneal one small window thoroughly."""
    tuning = scorer.tuning
    smallest = 10 + tuning.polish_per_width * best.width
    size = int(min(chance.between(smallest, 8 * smallest), scorer.graph.vertex_count, tuning.window[1]))
    work = min(max(size * chance.between(*tuning.polish_work), least_work), most_work)
    # Stiffness freezes the costly bags, whose noise would hide a gain among the cheap ones.
    schedule = _schedule(
        scorer, chance, best, chance.between(3, 3e4) if chance.holds(tuning.freezing) else 1.0
    )
    return Reheat(
        size, size, chance.pick(*tuning.focus), chance.between(0.05, 2.0), schedule, work, chance.seed()
    )


def _schedule(scorer: Scorer, chance: Chance, best: Elimination, stiffening: float) -> Schedule:
    tuning = scorer.tuning
    return Schedule(
        chance.between(*tuning.first_temperature),
        tuning.last_temperature,
        stiffening * chance.between(*tuning.first_stiffness),
        stiffening * tuning.last_stiffness,
        int(chance.between(tuning.reach[0], max(tuning.reach[1], tuning.reach_per_width * best.width))),
    )
