"""A plan: the contraction tree of an ordering, with its slices and exact counts. It knows no machine."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vegraph.base.arrays import Ints, ints, offsets
from vegraph.base.labels import Labels
from vegraph.graph.adjacency import join_groups
from vegraph.graph.core import Graph
from vegraph.graph.elimination import Elimination
from vegraph.model.network import Tables
from vegraph.plan import tree as rule
from vegraph.plan.buckets import grow
from vegraph.plan.counts import Counts, count_work
from vegraph.plan.covering import Scopes
from vegraph.plan.tree import FINE, FULL, NODES, STATUS, ContractionTree, empty_tree
from vegraph.plan.way_back import add_messages, add_trace
from vegraph.question.problem import NONE, Problem
from vegraph.question.restriction import Cut, restrict, still_here

_FIRST_ROOM = 6  # enough for most trees at the first attempt


class Output(Enum):
    JOINT = "the table over the kept variables, which is one number if there are none"
    MARGINALS = "one table for each variable"
    ARGMAX = "the best states of the kept variables, the others summed out"


class Slices(NamedTuple):
    """A plan runs once for each assignment of some variables."""

    whole: "Plan"  # without slices
    variables: Ints  # numbered as in the whole; the maximized ones come first

    @property
    def states(self) -> list[int]:
        return self.whole.tables.states[self.variables].tolist()

    def assignment(self, number: int) -> Ints:
        """The states in a slice. The last variable changes fastest."""
        found = []
        for states in reversed(self.states):
            number, state = divmod(number, states)
            found.append(state)
        return ints(found[::-1])


@dataclass(eq=False)
class Plan:
    """With ``slices``, all other fields describe one slice.

    Attributes
    ----------
    rules : array
        What is done with each variable: ``SUM``, ``MAXIMIZE``, ``KEEP`` and so on.
    log2_constant : float
        Of a number that multiplies the tables.
    tree : ContractionTree or None
        None if the plan is too large to write down.
    schedule : array
        The nodes in the order in which they are computed. The first ``forward`` lead to the root.
    outputs : array
        The nodes that the answer is read from.
    """

    tables: Tables
    order: Ints
    output: Output
    rules: Ints
    log2_constant: float
    tree: ContractionTree | None
    schedule: Ints
    forward: int
    outputs: Ints
    slices: Slices | None = None

    @property
    def whole(self) -> "Plan":
        return self.slices.whole if self.slices else self

    @property
    def slice_count(self) -> int:
        return math.prod(self.slices.states) if self.slices else 1

    @property
    def free_variables(self) -> Ints:
        """Each variable's number in the whole."""
        return np.delete(np.arange(len(self.whole.order)), self.slices.variables if self.slices else NONE)

    @property
    def root(self) -> int:
        return self.schedule.item(self.forward - 1)

    @property
    def batched(self) -> bool:
        return len(self.rules) > 0 and self.rules.item(-1) == rule.ROW

    @property
    def rows(self) -> int:
        return self.tables.states.item(-1) if self.batched else 1

    @property
    def answer_cells(self) -> int:
        if self.output is Output.JOINT:
            return math.prod(self.tables.states[self.rules >= rule.KEEP].tolist())
        return int(self.tables.states[self.rules != rule.ROW].sum()) * self.rows

    @cached_property
    def counts(self) -> Counts | None:
        """Over all slices."""
        if self.tree is None:
            return None
        return Counts(*(int(each) * self.slice_count for each in count_work(self.tree, self.schedule)))

    @cached_property
    def graph(self) -> Graph:
        """Its vertices are labelled by their numbers."""
        states, scope_start, scope, _, _ = self.tables
        return Graph(Labels(range(len(states))), join_groups(len(states), scope_start, scope), states)

    @property
    def elimination(self) -> Elimination:
        return Elimination(self.graph, self.order)

    def reordered(self, order: Ints) -> "Plan":
        """As near to another ordering as the rules allow. The axes of the answer stay as they are."""
        order = order[self.rules[order].argsort(kind="stable")]
        axes = self.rules[order] >= rule.KEEP
        order[axes] = self.order[axes]
        return replace(
            _build(self.tables, order, self.output, self.rules, self.log2_constant), slices=self.slices
        )

    def sliced(self, variables: Ints) -> "Plan":
        """With these of its variables fixed as well, and the others in the same order."""
        whole, fixed = self.whole, self.free_variables[variables]
        fixed = np.append(self.slices.variables, fixed) if self.slices else fixed
        fixed = fixed[np.argsort(-whole.rules[fixed], kind="stable")]
        cut = whole.cut_at(fixed, np.zeros_like(fixed))
        order = still_here(cut.local, self.free_variables[self.order])
        output, rules = whole.output, whole.rules[cut.variables]
        if output is Output.ARGMAX and (whole.rules[fixed] < rule.MAXIMIZE).any():
            output, rules[rules == rule.MAXIMIZE] = Output.JOINT, rule.KEEP  # the maximum waits for the sum
        return replace(_build(cut.tables, order, output, rules, 0.0), slices=Slices(whole, fixed))

    def scopes(self) -> Scopes:
        """Of the inputs, and of the tables on the way to the root."""
        assert self.tree is not None
        nodes = self.tree.nodes[np.append(np.arange(self.tree.one), self.schedule[: self.forward])]
        lengths = nodes["end"] - nodes["first"]
        table = np.repeat(np.arange(len(nodes)), lengths)
        places = np.arange(len(table)) + (nodes["first"] - offsets(lengths)[:-1])[table]
        return Scopes(table, self.order[self.tree.scope[places]])

    def cut_at(self, variables: Ints, states: Ints) -> Cut:
        return restrict(self.tables, np.ones(len(self.order), np.bool_), variables, states, False)


def make_plan(
    tables: Tables, order: Ints, output: Output = Output.JOINT, *, kept: int = 0, batched: bool = False
) -> Plan:
    """Plan the elimination of all variables, each of which must be in some table.

    The order ends with the ``kept`` variables. If ``batched``, the row of evidence follows them; it has the
    highest number, and is the last axis of each table that has it.
    """
    end = len(order) - batched
    rules = _rules(len(order), output, order[end - kept : end])
    rules[end:] = rule.ROW
    return _build(tables, order, output, rules, 0.0)


def plan_problem(
    problem: Problem, order: Ints, output: Output = Output.JOINT, rules: Ints | None = None
) -> Plan:
    """The order ends with the variables that the problem holds last. ``rules_for`` may be at hand."""
    rules = rules_for(problem, output) if rules is None else rules
    held, kept = problem.held, problem.kept
    if len(held) > 1 and (output is Output.JOINT or (output is Output.ARGMAX and len(held) > len(kept))):
        order = np.concatenate((order[: -len(held)], held))
    return _build(problem.cut.tables, order, output, rules, problem.cut.log2_constant)


def rules_for(problem: Problem, output: Output) -> Ints:
    rules = _rules(len(problem.variables), output, problem.kept)
    if observed := len(problem.held) - len(problem.kept):
        rules[problem.held[:observed]] = rule.SELECT
    return rules


def _rules(variables: int, output: Output, kept: Ints) -> Ints:
    rules = np.zeros(variables, np.int64)
    if output is not Output.MARGINALS:
        rules[kept] = rule.KEEP if output is Output.JOINT else rule.MAXIMIZE
    return rules


def _build(tables: Tables, order: Ints, output: Output, rules: Ints, log2_constant: float) -> Plan:
    room, status = _FIRST_ROOM, FULL
    while status == FULL:
        tree = empty_tree(tables, room)
        schedule = grow(tuple(tree), tuple(tables), order, rules)
        forward, outputs = len(schedule), schedule[-1:]
        if output is not Output.JOINT and tree.used.item(STATUS) == FINE:
            schedule, outputs = _with_way_back(tree, schedule, order, output)
        room, status = 2 * room, tree.used.item(STATUS)
    written = tree if status == FINE else None
    return Plan(tables, order, output, rules, log2_constant, written, schedule, forward, outputs)


def _with_way_back(tree: ContractionTree, forward: Ints, order: Ints, output: Output) -> tuple[Ints, Ints]:
    first, outputs = tree.used.item(NODES), NONE
    if output is Output.MARGINALS:
        outputs = add_messages(tree, forward, order)
    else:
        add_trace(tree, forward)
    return np.concatenate((forward, np.arange(first, tree.used.item(NODES)))), outputs
