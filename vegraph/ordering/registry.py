"""The ordering methods by name. Listing them loads no kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from vegraph.base.arrays import Ints
from vegraph.base.errors import InputError, unknown

if TYPE_CHECKING:
    from vegraph.graph.core import Graph
    from vegraph.graph.elimination import Elimination

OBJECTIVES = ("width", "table-size", "time")
DEFAULT_SECONDS = 1.0  # of a search that is given no limit
PACE_PREFIX = "pace:"


@dataclass(frozen=True)
class Request:
    """What is asked of a method, beside the graph."""

    objective: str
    time: float | None
    effort: int | None
    seed: int
    threads: int | None  # None: every core
    last: Ints  # distinct vertex numbers, to be eliminated after all the others
    start: Ints | None = None  # an ordering to improve on
    price: Callable[[Ints], float] | None = None  # predicted seconds of an ordering's plan
    stop: Callable[[], bool] | None = None  # asked often, from any thread; true ends a search

    def hold_last(self, vertices: Ints, vertex_count: int) -> Ints:
        """Move the held vertices to the end of an ordering, and add any of them that it lacks."""
        if len(self.last) == 0:
            return vertices
        is_held = self.tiers(vertex_count)[vertices] == 1
        missing = self.last[~np.isin(self.last, vertices[is_held])]
        return np.concatenate((vertices[~is_held], vertices[is_held], missing))

    def tiers(self, vertex_count: int) -> Ints:
        """1 for the vertices held to the end, and 0 for the others."""
        tiers = np.zeros(vertex_count, np.int64)
        tiers[self.last] = 1
        return tiers


# A method returns vertex numbers, or an Elimination if it has bounds or a trace to report.
Finder: TypeAlias = Callable[["Graph", Request], "Ints | Elimination"]


@dataclass(frozen=True)
class Method:
    name: str
    find: Finder
    summary: str
    needs_dag: bool = False
    peer: bool = False  # another project's code, which may not be installed


_METHODS: dict[str, Method] = {}
_OWN: set[str] = set()


def ordering_method(name: str, *, needs_dag: bool = False, peer: bool = False) -> Callable[[Finder], Finder]:
    """Register a function under a name. The first line of its docstring is its summary."""

    def register(find: Finder) -> Finder:
        _METHODS[name] = Method(name, find, (find.__doc__ or "").strip().partition("\n")[0], needs_dag, peer)
        return find

    return register


def register_own(method: Method) -> None:
    """Add a user's method, in place of an earlier one of theirs with the same name."""
    if method.name in registered() and method.name not in _OWN:
        raise InputError(f"{method.name!r} is the name of a built-in method; choose another")
    _OWN.add(method.name)
    _METHODS[method.name] = method


@cache
def registered() -> dict[str, Method]:
    import_module("vegraph.ordering.builtin")
    return _METHODS


def methods() -> dict[str, str]:
    """The name and a one-line summary of each ordering method.

    Examples
    --------
    >>> import vegraph as vg
    >>> "min-fill" in vg.methods()
    True
    """
    return {name: method.summary for name, method in registered().items()}


def names_a_method(text: str) -> bool:
    """Whether text is meant as a method, and not as a list of variables."""
    return text in registered() or ".py:" in text or text.startswith(PACE_PREFIX)


def resolve(method: Any) -> Method:
    """The method meant by a name, ``file.py:function``, ``pace:COMMAND``, a function or a list of labels."""
    if isinstance(method, Method):
        return method
    if isinstance(method, str):
        if method in registered():
            return _METHODS[method]
        if method.startswith(PACE_PREFIX):
            return import_module("vegraph.ordering.peers").pace_solver(method)
        if ".py:" in method:
            return import_module("vegraph.ordering.custom").from_file(method)
        raise unknown("ordering method", method, _METHODS)
    if callable(method):
        return import_module("vegraph.ordering.custom").from_function(method)
    try:
        labels = list(getattr(method, "order", method))
    except TypeError:
        raise InputError(f"a method is a name, a function or a list of variables, not {method!r}") from None
    return Method("given", lambda graph, _: graph.numbers(labels), "A list of variables.")
