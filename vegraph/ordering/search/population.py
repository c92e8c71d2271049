"""The few orderings that a search keeps."""

from dataclasses import dataclass

from vegraph.ordering.search.chance import Chance
from vegraph.ordering.search.crossing import cross
from vegraph.ordering.search.pace import Pace
from vegraph.ordering.search.scoring import Scored, Scorer
from vegraph.ordering.search.starts import Start

_LINEAGES = 6
_RIVALS_UNTIL = 0.85  # of the budget; by then only the best is annealed
_WORTH_FOLLOWING = 0.98  # of the best measure


@dataclass(eq=False)
class Lineage:
    """The best ordering that has come from one start."""

    best: Scored
    start: Start
    core: int | None = None  # of a sweep: its vertices, which all need annealing
    gain: float = 0.0  # in measure, by its latest anneal


class Population:
    def __init__(self, scorer: Scorer, pace: Pace, first: list[Lineage]) -> None:
        self._scorer, self._pace = scorer, pace
        self.lineages = _ranked(first)
        pace.reserve_for(self.best.elimination)

    @property
    def best(self) -> Scored:
        return self.lineages[0].best

    @property
    def rivals(self) -> list[Lineage]:
        """Those that may still overtake the best, and that one first."""
        return [*filter(self._is_rival, self.lineages)]

    def pick(self, chance: Chance) -> Lineage:
        """One of the rivals; the better, the likelier."""
        rivals = len(self.rivals) - 1
        contenders = 1 + round(rivals * max(1 - self._pace.budget.used / _RIVALS_UNTIL, 0))
        return self.lineages[int(contenders * chance.share() ** 1.5)]

    def falling(self) -> Lineage | None:
        """One that would be clearly the best after another gain like its last."""
        goal = _WORTH_FOLLOWING * self.best.measure
        return next((each for each in self.lineages if each.best.measure - each.gain < goal), None)

    def admit(self, lineage: Lineage) -> None:
        self.lineages.append(lineage)
        self._settle(lineage, self.lineages[0])

    def advance(self, lineage: Lineage, found: Scored, crossed_with: Scored | None = None) -> None:
        before = lineage.best
        lineage.best = found if crossed_with is before else self._cross(before, found)
        lineage.gain = before.measure - lineage.best.measure
        self._settle(lineage, self.lineages[0])

    def _settle(self, changed: Lineage, leader: Lineage) -> None:
        if changed is not leader and self._is_rival(changed):
            better, worse = _ranked([leader, changed])
            better.best = self._cross(worse.best, better.best)
        if changed not in self.lineages:  # it dropped out while its task ran
            self.lineages.append(changed)
        self.lineages = _ranked(self.lineages)[:_LINEAGES]
        self._pace.reserve_for(self.best.elimination)

    def _cross(self, old: Scored, new: Scored) -> Scored:
        if self._pace.budget.work_left < self._pace.overhead:
            return min(new, old, key=lambda each: each.rank)
        return cross(self._scorer, old, new)

    def _is_rival(self, lineage: Lineage) -> bool:
        return lineage.best.measure <= self._scorer.objective.rival_limit(self.best.measure)


def _ranked(lineages: list[Lineage]) -> list[Lineage]:
    return sorted(lineages, key=lambda each: each.best.rank)
