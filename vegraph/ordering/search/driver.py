"""The anytime search from start to end: a first ordering, bounds, reductions, and the loop over tasks."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace

import numpy as np

from vegraph.base import clock, units
from vegraph.base.arrays import Ints
from vegraph.base.machine import thread_count
from vegraph.base.progress import Progress
from vegraph.graph.core import Graph
from vegraph.graph.elimination import Elimination
from vegraph.ordering.registry import Request
from vegraph.ordering.search import starts
from vegraph.ordering.search.budget import Budget
from vegraph.ordering.search.goal import Goal, Scored
from vegraph.ordering.search.strategy import Line, Outcome, Strategy

_WORTH_THREADS = 3e7  # work
_WORTH_PLANNING_AHEAD = 3e8  # work
_PLANNED_AHEAD = 4  # tasks, when only effort limits a search; fixed, so that threads do not change the result
_WORK_PER_SUBSET = 3e4  # a graph of n vertices gets no more than this for each of its 2^n subsets
_WORTH_PRICING = 22  # log2 cells; below this, pricing takes longer than running
_CLEAR_GAIN = 0.95

Lift = Callable[[Ints], Ints]  # from an ordering of the reduced graph to one of the whole


def search_order(graph: Graph, request: Request) -> Elimination:
    """The best ordering for the request's objective that is found within its limits."""
    search = _Search(graph, request)
    with search.budget.ending_on_interrupt(), Progress("search", 1.0) as progress:
        search.run(progress)
    return search.result()


class _Search:
    def __init__(self, graph: Graph, request: Request) -> None:
        self.graph, self.request = graph, request
        self.budget, self.goal = Budget(request.time, request.effort, request.stop), Goal(graph, request)
        self.trace: list[tuple[float, float]] = []
        self.lines: list[Line] = []
        self.lower: int | None = None
        self.proven = False
        self.vertices = np.arange(graph.vertex_count)

    def run(self, progress: Progress) -> None:
        goal, budget = self.goal, self.budget
        first = starts.repertoire(goal, self.request.seed)[0]
        self._add_line(first)
        if self.request.start is not None:
            self.lines.append(Line(goal.score(self.request.start), first))
            self._note_best_line()
        if self.proven or budget.left() < goal.scoring_work:
            return
        lift: Lift = np.asarray
        bounding_work = 100_000 + 1000 * self.graph.vertex_count + 500 * self.graph.edge_count
        if goal.by_width and budget.left() > 6 * bounding_work:
            budget.spent += bounding_work
            self._add_line(starts.Recipe("sweep"))  # now, because reductions bend a regular graph's levels
            goal, lift = self._reduce()
            if self.proven:
                return
        untried = [each for each in starts.repertoire(goal, self.request.seed) if each != first]
        strategy = Strategy(goal, budget, self.lines, untried)
        enough = _WORK_PER_SUBSET * 2.0 ** min(goal.graph.vertex_count + 2, 60)
        noted = None
        for outcome in _outcomes(strategy):
            strategy.absorb(outcome)
            if strategy.best is not noted:
                noted = strategy.best
                self._note(noted, lift)
            progress.update(budget.used(), self._status())
            budget.stopped |= self.proven or budget.spent > enough
        self.lines = strategy.lines

    def result(self) -> Elimination:
        found = Elimination(self.graph, self._cheapest_to_run() if self.request.price else self.vertices)
        found.trace, found.optimal, found.lower = self.trace, self.proven, self.lower
        found.interrupted = self.budget.interrupted
        if self.proven and not self.goal.by_width:
            found.lower = found.table_size if self.goal.objective == "table-size" else found.cells
        return found

    def _add_line(self, recipe: starts.Recipe) -> None:
        part, work = starts.build(self.goal, recipe, self.budget, math.inf)
        self.budget.spent += work + self.goal.scoring_work
        self.lines.append(Line(self.goal.score(starts.completed(self.goal, part, recipe)), recipe))
        self._note_best_line()

    def _note_best_line(self, lift: Lift = np.asarray) -> None:
        self._note(min((line.best for line in self.lines), key=lambda each: each.cost), lift)

    def _reduce(self) -> tuple[Goal, Lift]:
        """Find a lower bound on the width, and set aside the vertices that it shows to be harmless."""
        with clock.paused():
            from vegraph.graph.reductions import reduce_for_width
            from vegraph.ordering.bounds import minor_min_width

        self.lower = max(minor_min_width(self.graph), self.lower or 0)
        self.proven = self.trace[-1][1] <= self.lower
        if self.proven or len(self.request.last):
            return self.goal, np.asarray
        removed, kept, minor = reduce_for_width(self.graph, self.lower)
        if len(removed) == 0:
            return self.goal, np.asarray
        core = Goal(minor.graph, replace(self.request, start=None))

        def lift(vertices: Ints) -> Ints:
            return np.concatenate((removed, kept[vertices]))

        for line in self.lines:
            numbers = minor.owner[line.best.elimination.vertices]
            line.best = core.score(numbers[np.isin(line.best.elimination.vertices, kept)])
        self._note_best_line(lift)
        return core, lift

    def _note(self, found: Scored, lift: Lift = np.asarray) -> None:
        """Keep an ordering unless a better one is known."""
        cost = max(found.cost[0], self.lower or 0)
        if self.trace and cost > self.trace[-1][1]:
            return
        if not self.trace or cost < self.trace[-1][1]:
            self.trace.append((clock.now() - self.budget.started, cost))
        self.vertices = lift(found.elimination.vertices)
        if self.goal.by_width and found.elimination.fill_edges == 0:
            self.lower = int(cost)
        self.proven |= cost == self.lower or (found.elimination.fill_edges == 0 and self._no_fill_is_best())

    def _no_fill_is_best(self) -> bool:
        """One-state variables can make a larger clique cheaper, and unequal states make the order count."""
        if self.goal.objective == "table-size":
            return bool(self.graph.states.min(initial=2) >= 2)
        return self.goal.uniform

    def _status(self) -> str:
        cost = self.trace[-1][1]
        if self.goal.by_width:
            return f"width {cost:.0f}"
        return f"{'table size' if self.goal.objective == 'table-size' else 'cells'} {units.count(None, cost)}"

    def _cheapest_to_run(self) -> Ints:
        """Cells only approximate time, so let the price of the real plan choose among the finalists."""
        price, least, first = self.request.price, self.trace[-1][1], self.trace[0][1]
        rivals = [line.best for line in self.lines[1:4] if least < line.best.cost[0] <= min(least + 1, first)]
        affordable = self.budget.total() > 400 * self.goal.scoring_work and not self.budget.interrupted
        if price is None or not (rivals and affordable and least > _WORTH_PRICING):
            return self.vertices
        orders = [self.vertices] + [rival.elimination.vertices for rival in rivals]
        prices = [price(each) for each in orders]
        return orders[int(np.argmin(prices))] if min(prices) < _CLEAR_GAIN * prices[0] else self.vertices


def _outcomes(strategy: Strategy) -> Iterator[Outcome]:
    """Run tasks until the budget is gone. Each outcome is taken in before the next task is planned."""
    budget, least = strategy.budget, 3 * strategy.goal.scoring_work
    worth_threads = budget.left() > (_WORTH_THREADS if budget.timed else _WORTH_PLANNING_AHEAD)
    threads = thread_count(strategy.goal.request.threads) if worth_threads else 1
    budget.threads = threads
    ahead = threads if budget.timed or not worth_threads else _PLANNED_AHEAD
    if ahead == 1:
        while budget.left() > least:
            yield strategy.plan()()
        return
    running: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            while True:
                while len(running) < ahead and budget.left() > least:
                    running.append(pool.submit(strategy.plan()))
                if not running:
                    return
                ready = wait(running, return_when=FIRST_COMPLETED).done if budget.timed else running
                finished = next(each for each in running if each in ready)
                running.remove(finished)
                yield finished.result()
        finally:
            budget.stopped = True
