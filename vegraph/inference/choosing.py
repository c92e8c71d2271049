"""The plan for a question: from the ordering given, or from as much search as pays for itself."""

from collections.abc import Iterable

import numpy as np

from vegraph.base.arrays import Ints
from vegraph.base.errors import InputError
from vegraph.cost.prediction import predict
from vegraph.cost.profile import Profile
from vegraph.graph.elimination import Elimination
from vegraph.inference.question import Question
from vegraph.ordering.api import order
from vegraph.ordering.greedy import Score, greedy_order
from vegraph.plan.compiler import Goal, Plan, compile_plan
from vegraph.plan.problem import Problem

# Prices and effort that do not depend on the machine, so that a query gives the same digits everywhere.
_TYPICAL = Profile()
_SECONDS_AN_EFFORT = 1e-3
_SECOND_OPINION_FROM = (
    3e-6  # seconds of arithmetic for each variable, which is about what a greedy pass takes
)
_SEARCH_FROM = 0.01  # seconds
_EXPECTED_SAVING = 0.25  # of the predicted time
_LONGEST_SEARCH = 120.0
_LONGEST_SEARCH_IN_VAIN = 2.0  # while the plan is far beyond the time allowed
_WITHIN_REACH = 30  # times the time allowed


def is_listed(ordering: object) -> bool:
    return isinstance(ordering, Elimination | Iterable) and not isinstance(ordering, str)


def plan_for(question: Question, problem: Problem, goal: Goal) -> Plan:
    unconstrained = question.task == "mpe" or goal is Goal.MARGINALS
    held = problem.held[: len(problem.held) - len(problem.kept)] if unconstrained else problem.held
    if question.order is None and question.time is None:
        return _worthwhile_plan(question, problem, goal, held)
    method = "search" if question.order is None else question.order
    if is_listed(method):
        method = _still_present(problem, method.order if isinstance(method, Elimination) else method)
    last = problem.graph.labels.pick(held.tolist())
    limits = {"time": question.time, "objective": "time"} if method == "search" or question.time else {}
    found = order(problem.graph, method, last=last, seed=question.seed, threads=question.threads, **limits)
    return compile_plan(problem, found.vertices, goal)


def _still_present(problem: Problem, names: Iterable[str]) -> list[str]:
    """A list may name variables that were pruned or observed."""
    numbers = [problem.network.variables.number(name) for name in names]
    if len(set(numbers)) < len(numbers):
        twice = problem.network.variables[int(np.bincount(numbers).argmax())]
        raise InputError(f"the ordering lists {twice} more than once")
    return problem.network.variables.pick(v for v in numbers if problem.cut.local[v] >= 0)


def _price(plan: Plan) -> float:
    return predict(plan, 1, _TYPICAL).seconds


def _worthwhile_plan(question: Question, problem: Problem, goal: Goal, held: Ints) -> Plan:
    states = problem.cut.tables.states
    tiers = np.zeros(len(states), np.int64)
    tiers[held] = 1

    def greedy(score: Score) -> Plan:
        return compile_plan(
            problem, greedy_order(problem.adjacency, states, tiers, score, question.seed), goal
        )

    best = greedy(Score.WEIGHTED_FILL)
    if best.multiplications is not None and best.multiplications * 1e-9 < _SECOND_OPINION_FROM * (
        len(states) + 30
    ):
        return best
    best = min(best, greedy(Score.WEIGHT), key=_price)
    return _search_while_it_pays(question, best, held) if _price(best) > _SEARCH_FROM else best


def _search_while_it_pays(question: Question, best: Plan, held: Ints) -> Plan:
    """Search in rounds of growing length, while the time spent is less than the saving to be expected."""
    problem, spent, rounds = best.problem, 0.0, 0
    last = problem.graph.labels.pick(held.tolist())
    start = Elimination(problem.graph, best.order)
    while True:
        price = _price(best)
        in_reach = price < _WITHIN_REACH * question.max_run
        allowed = min(_EXPECTED_SAVING * price, _LONGEST_SEARCH if in_reach else _LONGEST_SEARCH_IN_VAIN)
        seconds = min(max(2 * spent, _SEARCH_FROM), allowed - spent)
        if start.optimal or seconds < max(0.25 * spent, _SEARCH_FROM * _EXPECTED_SAVING):
            return best
        settings = {
            "effort": seconds / _SECONDS_AN_EFFORT,
            "seed": question.seed + rounds,
            "threads": question.threads,
        }
        start = order(problem.graph, "search", objective="time", last=last, start=start, **settings)
        best = min(best, compile_plan(problem, start.vertices, best.goal), key=_price)
        if start.interrupted:  # the first Ctrl-C ends the search, and a second one the run
            return best
        spent, rounds = spent + seconds, rounds + 1
