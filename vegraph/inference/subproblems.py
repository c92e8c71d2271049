"""The cheapest way to pose a problem: as it is, with the structure in its tables, or in groups."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vegraph.base.arrays import Ints
from vegraph.base.budget import Budget
from vegraph.executor.fitting import HOPELESS_SECONDS, price
from vegraph.executor.lowering import Program
from vegraph.inference.choosing import is_cheap, quick_program
from vegraph.model.network import Tables
from vegraph.plan.planner import Output
from vegraph.question.problem import NONE, Problem, is_listed
from vegraph.question.structure import Rewrite, Structure

if TYPE_CHECKING:
    from vegraph.ordering.registry import MethodLike

# Posing, ordering and planning once more, as measured on the bnlearn and Promedus networks.
_SECONDS_A_PLAN, _SECONDS_AN_AXIS, _SECONDS_AN_ENTRY = 5e-4, 4e-6, 5e-9
_PLANS_A_LOOK = 30  # a run that is shorter than so many plans is not worth a look at the tables
_HOPELESS_WIDTH = 100  # a greedy ordering takes most of its time beyond this
_PLANS_A_SPLIT = 4  # nor is such a group worth halving


class Subproblem(NamedTuple):
    problem: Problem
    program: Program  # from ``quick_program``


def cheapest_subproblems(
    problem: Problem, output: Output, budget: Budget, method: "MethodLike | None", in_groups: bool = True
) -> list[Subproblem]:
    """Each has the problem's total. Only marginals take several, which share out the query variables."""
    plain = [Subproblem(problem, quick_program(problem, output, budget, method))]
    if is_cheap(plain[0].program) or is_listed(method) or problem.question.evidence_last:
        return plain
    planning = _planning_seconds(problem.cut.tables)
    if price(plain[0].program) < _PLANS_A_LOOK * planning:
        return plain
    structure, best = Structure(problem), plain
    leaves = structure.leaves() if in_groups and problem.question.task == "marginals" else NONE

    for rewrite in _rewrites(structure, leaves, output, budget):
        plan = partial(_planned, structure, rewrite, output, budget)
        whole = plan(problem.kept) if any(rewrite.changes) or structure.drops else plain[0]
        best = min(best, [whole], _grouped(whole, leaves, plan, budget), key=_seconds)
        if _seconds(best) < max(len(best) * _PLANS_A_SPLIT, _PLANS_A_LOOK) * planning or budget.reached():
            break
    if method is not None and best is not plain:
        best = [Subproblem(each, quick_program(each, output, budget, method)) for each, _ in best]
    return min(plain, best, key=_seconds)


def variables_in_groups(whole: Subproblem, budget: Budget, runs: int) -> list[Ints]:
    """For marginals that are to be found so many times, from other tables of the same shapes."""
    if runs * price(whole.program) < _PLANS_A_LOOK * _planning_seconds(whole.problem.cut.tables):
        return [whole.problem.variables]
    structure = Structure(whole.problem)
    plan = partial(_planned, structure, structure.as_given(), Output.MARGINALS, budget)
    return [each.problem.variables for each in _grouped(whole, structure.leaves(), plan, budget, runs)]


def _planned(
    structure: Structure, rewrite: Rewrite, output: Output, budget: Budget, asked: Ints
) -> Subproblem:
    problem = structure.posed(rewrite, asked)
    return Subproblem(problem, quick_program(problem, output, budget, widest=_HOPELESS_WIDTH))


def _rewrites(structure: Structure, leaves: Ints, output: Output, budget: Budget) -> Iterator[Rewrite]:
    """The likeliest first. Chains take long to find, and can wait if only the leaves are costly."""
    with_splits = structure.with_splits(budget)
    chains_wait = len(leaves) > 1 and is_cheap(_planned(structure, with_splits, output, budget, NONE).program)
    if chains_wait:
        yield with_splits
    if (with_chains := structure.with_chains(with_splits, budget)).changes.chained:
        yield with_chains
    if not chains_wait:
        yield with_splits


def _grouped(
    whole: Subproblem, leaves: Ints, plan: Callable[[Ints], Subproblem], budget: Budget, runs: int = 1
) -> list[Subproblem]:
    """A leaf joins its parents only in the group that asks for it. Groups are halved while that pays."""
    if len(leaves) < 2 or (without_leaves := price(plan(NONE).program)) > HOPELESS_SECONDS:
        return [whole]

    def halved(group: Ints, together: Subproblem) -> list[Subproblem]:
        seconds, planning = price(together.program), _planning_seconds(together.problem.cut.tables) / runs
        if len(group) == 1 or seconds < 2 * without_leaves + _PLANS_A_SPLIT * planning or budget.reached():
            return [together]
        halves, found = np.array_split(group, 2), list[Subproblem]()
        planned = [*map(plan, halves)]
        if seconds <= min(_seconds(planned), HOPELESS_SECONDS):
            return [together]
        for half, subproblem in zip(halves, planned, strict=True):
            found += halved(half, subproblem)
            if _seconds(found) >= min(seconds, HOPELESS_SECONDS):
                return [together]
        return found

    groups, asked = halved(leaves, whole), whole.problem.variables[whole.problem.kept]
    # A table that sums to a constant over each of two variables can take one of them out of every group.
    is_held = np.isin(asked, np.concatenate([each.problem.variables for each in groups]))
    return groups if is_held.all() else [whole]


def _planning_seconds(tables: Tables) -> float:
    return _SECONDS_A_PLAN + _SECONDS_AN_AXIS * len(tables.scope) + _SECONDS_AN_ENTRY * len(tables.values)


def _seconds(subproblems: list[Subproblem]) -> float:
    return sum(price(each.program) for each in subproblems)
