"""The program for a question: from the ordering given, or from as much search as pays for itself."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vegraph.base.arrays import CELL_BYTES, Ints
from vegraph.base.budget import WORK_PER_EFFORT, WORK_PER_SECOND, Budget
from vegraph.executor.fitting import (
    HOPELESS_SECONDS,
    bytes_needed,
    dealt_to_threads,
    fit,
    made_comfortable,
    price,
    sliceable,
    spread,
)
from vegraph.executor.lowering import Program, lower
from vegraph.executor.prediction import predict
from vegraph.graph.adjacency import join_groups
from vegraph.graph.core import Graph
from vegraph.graph.elimination import Elimination
from vegraph.inference.conditioning import resliced
from vegraph.inference.refusal import checked
from vegraph.model.network import Tables
from vegraph.ordering.api import order_within
from vegraph.ordering.greedy import Score, greedy_order
from vegraph.ordering.objectives import TIME
from vegraph.plan.planner import Output, Plan, plan_problem, rules_for
from vegraph.question.problem import Problem

if TYPE_CHECKING:
    from vegraph.ordering.registry import MethodLike

_ANY_ORDER_BELOW = 2**15  # cells of the full joint, for which choosing takes longer than the worst ordering
# What ordering and planning take for each variable, counted in products, and their fixed cost in variables.
_PRODUCTS_A_GREEDY_STEP, _GREEDY_START = 3000, 30
_TRIVIAL_CELLS, _TRIVIAL_PRODUCTS = 2**21, 2**26  # which take 16 MiB, and well under a second
_GREEDY_UP_TO = 10_000  # variables in scopes; a search can be cut short, and a greedy ordering cannot
_SCOPE_AN_EFFORT = 100  # enough for that search to finish its first orderings on a sparse graph
_SEARCH_FROM = 0.01  # seconds
# The share of the predicted time that more search is expected to save. It halves after each round in vain.
_MOST_SAVING, _LEAST_SAVING = 0.25, 0.02
_TELLING_FROM = 0.2  # seconds of a round whose failure says something
_PROBE = 0.05  # the share of a given time after which it is clear enough whether slices will be needed
_SLICED_AFRESH_UP_TO = 3000  # variables; a larger model that is too wide is so in too many places
_LONGEST_SEARCH = 120.0
_LONGEST_SEARCH_BEFORE_REFUSAL = 2.0  # while the program is over a limit, so no refusal depends on the limit


def program_for(
    problem: Problem,
    output: Output,
    budget: Budget,
    method: "MethodLike | None" = None,
    remote_threads: int = 0,
    quick: Program | None = None,
) -> Program:
    """One that keeps the budget's memory and ``max_run``, or else a refusal. ``quick`` may be at hand."""
    if budget.time is None:
        program = quick or quick_program(problem, output, budget, method)
        if method is None and not is_cheap(program):
            program = search_while_it_pays(program, budget)
    elif method is None:
        program = min(filter(None, (_searched_for_a_time(problem, output, budget), quick)), key=price)
    else:
        program = first_program(problem, output, budget, method)
    reserved = answer_bytes(problem, output)
    return within_limits(program, budget, reserved, may_reorder=method is None, remote_threads=remote_threads)


def _searched_for_a_time(problem: Problem, output: Output, budget: Budget) -> Program:
    """If slices are likely, half of the time is left for them."""
    probe = first_program(problem, output, budget.share(_PROBE), "search")
    rest = budget if bytes_needed(probe, budget.threads) <= budget.memory else budget.share(0.5 - _PROBE)
    return probe if rest.reached() else min(probe, first_program(problem, output, rest, "search"), key=price)


def answer_bytes(problem: Problem, output: Output) -> int:
    """A joint is read from the arena, and then widened to all states."""
    if output is not Output.JOINT or len(problem.query) < 2:
        return 0
    return 2 * CELL_BYTES * math.prod(problem.network.arrays.states[problem.query].tolist())


def first_program(problem: Problem, output: Output, budget: Budget, method: "MethodLike | None") -> Program:
    """By the method given, or else by a greedy one. It is not fitted to the limits."""
    rules = rules_for(problem, output)
    if method is None:
        states = problem.cut.tables.states
        order = greedy_order(problem.adjacency, states, rules, Score.WEIGHTED_FILL, budget.seed)
    elif (method := problem.applicable(method)) == "search":
        planner = partial(plan_problem, problem, output=output)
        order = _searched(budget, problem.graph, problem.cut.tables, rules, planner).vertices
    else:
        order = order_within(
            budget, problem.graph, method, last=problem.graph.labels.pick(_last(rules))
        ).vertices
    return lower(plan_problem(problem, order, output))


def program_within(
    problem: Problem, output: Output, budget: Budget, method: "MethodLike | None" = None
) -> Program:
    """However costly, from no more ordering than a limited budget allows, and no more than pays."""
    if method is not None:
        return first_program(problem, output, budget, method)
    return search_while_it_pays(quick_program(problem, output, budget), budget)


def quick_program(
    problem: Problem,
    output: Output,
    budget: Budget,
    method: "MethodLike | None" = None,
    widest: float = math.inf,
) -> Program:
    """By the method given, unless that has a time to spend; or else by the better of two greedy ones.

    Those may give up past the width ``widest``.
    """
    if method is not None and budget.time is None:
        return first_program(problem, output, budget, method)
    states, scope_start, scope, _, _ = problem.cut.tables
    if len(scope) > _GREEDY_UP_TO and budget.is_limited:
        first = budget.part(time=budget.time and budget.time / 2, effort=len(scope) / _SCOPE_AN_EFFORT)
        return first_program(problem, output, first, "search")
    tiers = rules_for(problem, output)
    if len(states) < _ANY_ORDER_BELOW.bit_length() and math.prod(states.tolist()) < _ANY_ORDER_BELOW:
        return lower(plan_problem(problem, tiers.argsort(kind="stable"), output, tiers))
    adjacency = join_groups(len(states), scope_start, scope)

    def greedy(score: Score) -> Program:
        order = greedy_order(adjacency, states, tiers, score, budget.seed, widest)
        return lower(plan_problem(problem, order, output, tiers))

    best = greedy(Score.WEIGHTED_FILL)
    return best if is_cheap(best) else min(best, greedy(Score.WEIGHT), key=price)


def is_cheap(program: Program) -> bool:
    """Whether one more ordering would cost more than it can save. None saves the reading of the inputs."""
    tables = program.plan.tables
    ordering = _PRODUCTS_A_GREEDY_STEP * (len(tables.states) + _GREEDY_START)
    return program.products < len(tables.values) + ordering


def within_limits(
    program: Program, budget: Budget, reserved: int = 0, *, may_reorder: bool = True, remote_threads: int = 0
) -> Program:
    """With checkpoints or slices if it needs them to leave so many bytes free, or else a refusal."""
    # Pricing a trivial program, and asking the system for its free memory, could take longer than running it.
    is_trivial = program.arena_cells + reserved < _TRIVIAL_CELLS and program.products < _TRIVIAL_PRODUCTS
    if is_trivial and not budget.memory_is_given and budget.max_run >= 1:
        return program
    threads, room = budget.threads, budget.memory - reserved
    fitted = fit(program, room, threads)
    if may_reorder and fitted and not fitted.plan.slices:
        fitted = made_comfortable(fitted, room, threads)
        if fitted.plan.slices:  # the best ordering for a slice is seldom that of the whole
            better = fit(search_while_it_pays(fitted, budget), room, threads)
            fitted = min(fitted, better or fitted, key=price)
    elif may_reorder and (fitted or _slices_may_help(program, room)):
        fitted = _search_slices(program, fitted, budget, room, remote_threads)
    if remote_threads:
        return checked(program, fitted and spread(fitted, room, remote_threads), budget, reserved)
    return dealt_to_threads(checked(program, fitted, budget, reserved), room, threads)


def search_while_it_pays(best: Program, budget: Budget, runs: float = 1) -> Program:
    def cost() -> float:
        return runs * price(best)

    def may_run() -> bool:
        needs = predict(best, budget.threads)
        return needs.seconds <= budget.max_run and needs.bytes <= budget.memory

    plan, found = best.plan, None
    for part in _rounds(budget, cost, may_run):
        start = found or plan.elimination
        found = _searched(part, plan.graph, plan.tables, plan.rules, plan.reordered, start)
        best = min(best, lower(plan.reordered(found.vertices)), key=price)
        if found.optimal or found.interrupted:  # a second Ctrl-C ends the run
            break
    return best


def _searched(
    budget: Budget,
    graph: Graph,
    tables: Tables,
    rules: Ints,
    planner: Callable[[Ints], Plan],
    start: Elimination | None = None,
) -> Elimination:
    return order_within(
        budget,
        graph,
        "search",
        objective=TIME,
        start=start,
        last=graph.labels.pick(_last(rules)),
        price=lambda order: price(lower(planner(order))),
        scopes=(tables.scope_start, tables.scope),
    )


def _slices_may_help(program: Program, room: int) -> bool:
    """Where they do not in the ordering that it has."""
    is_small = len(program.plan.order) <= _SLICED_AFRESH_UP_TO
    return (
        is_small and CELL_BYTES * len(program.plan.tables.values) < room and price(program) < HOPELESS_SECONDS
    )


def _search_slices(
    unfitted: Program, best: Program | None, budget: Budget, room: int, remote_threads: int
) -> Program | None:
    def cost() -> float:
        return price(best) if best else HOPELESS_SECONDS

    def may_run() -> bool:
        if budget.time is not None or best is None:
            return budget.time is not None
        return predict(replace(best, remote_threads=remote_threads), budget.threads).seconds <= budget.max_run

    allowed, threads = sliceable(unfitted.plan, room), budget.threads
    for part in _rounds(budget, cost, may_run):
        start = best or unfitted
        with part.running("slicing"):
            found = resliced(start.plan, math.log2(bytes_needed(start, threads) / room), allowed, part)
        best = min(filter(None, (best, fit(found, room, threads))), key=price, default=None)
        if part.interrupted:
            break
    return best


def _rounds(budget: Budget, cost: Callable[[], float], may_run: Callable[[], bool]) -> Iterator[Budget]:
    """Of growing length, while the time spent is less than the saving to be expected in the cost."""
    spent, seed, saving = 0.0, budget.seed, _MOST_SAVING
    while (before := cost()) >= _SEARCH_FROM:
        longest = _LONGEST_SEARCH if may_run() else _LONGEST_SEARCH_BEFORE_REFUSAL
        seconds = min(max(2 * spent, _SEARCH_FROM), min(saving * before, longest) - spent)
        if seconds < 0.25 * spent or budget.reached():
            return
        yield budget.part(effort=seconds * WORK_PER_SECOND / WORK_PER_EFFORT, seed=seed)
        if seconds >= _TELLING_FROM and cost() > before - seconds:
            saving = max(saving / 2, _LEAST_SAVING)
        spent, seed = spent + seconds, seed + 1


def _last(rules: Ints) -> list[int]:
    """The variables whose rule holds them back."""
    by_rule = rules.argsort(kind="stable")
    return by_rule[rules[by_rule] > rules.min(initial=np.iinfo(np.int64).max)].tolist()
