"""The order of a directed graph, or the cycle that stands in its way."""

from collections.abc import Sequence

from vegraph.base.arrays import Ints, ints
from vegraph.base.errors import InputError
from vegraph.base.labels import Labels

_CYCLE_SHOWN = 12


def topological_order(parents: Sequence[Sequence[int]], labels: Labels) -> Ints:
    """Parents before children, and otherwise as near the given numbering as possible."""
    order: list[int] = []
    done, on_path = [False] * len(parents), [False] * len(parents)
    for first in range(len(parents)):
        path = [] if done[first] else [(first, iter(parents[first]))]
        while path:
            vertex, unvisited = path[-1]
            on_path[vertex] = True
            for parent in unvisited:
                if done[parent]:
                    continue
                if on_path[parent]:
                    walked = [step for step, _ in path]
                    raise _cycle_error(labels.pick([parent, *reversed(walked[walked.index(parent) :])]))
                path.append((parent, iter(parents[parent])))
                break
            else:
                done[vertex] = True
                order.append(path.pop()[0])
    return ints(order)


def _cycle_error(cycle: list[object]) -> InputError:
    shown = cycle if len(cycle) <= _CYCLE_SHOWN else [*cycle[: _CYCLE_SHOWN - 2], "...", cycle[-1]]
    return InputError(f"the arcs form a cycle: {' -> '.join(map(str, shown))}")
