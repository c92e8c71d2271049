"""Seeded families of networks, named by specs such as ``random-dag:n=80,parents=3,states=2-4,seed=1``.

Every generator takes time in proportion to what it returns. ``states`` is one count, or a range from which
each variable draws its own. The structure depends on the seed, and not on ``states``.
"""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vegraph.base.errors import InputError, LimitExceeded, VegraphError, unknown
from vegraph.model import sat
from vegraph.model.network import Network
from vegraph.model.random_tables import check_entries, with_random_tables

MOST_VARIABLES = 1_000_000
MOST_LINKS = 5_000_000
States = int | tuple[int, int]
_MAY_BE_ZERO = {"seed", "parents", "clauses"}


def random_dag(
    n: int = 30,
    parents: int | None = None,
    p: float | None = None,
    window: int | None = None,
    states: States = 2,
    seed: int = 0,
) -> Network:
    """Each variable has from 1 to ``parents`` (3) earlier ones as parents, or each with probability ``p``.

    With both, ``parents`` caps the in-degree. ``window`` keeps parents among that many predecessors,
    which bounds the treewidth.
    """
    _check_size(n)
    rng = np.random.default_rng(seed)
    choices = np.minimum(np.arange(n), window or n)
    if p is None:
        most = 3 if parents is None else parents
        degrees = np.minimum(rng.integers(min(most, 1), most + 1, n), choices)
    else:
        degrees = np.minimum(rng.binomial(choices, p), n if parents is None else parents)
    return _bayesian(_draw_parents(rng, np.arange(n) - choices, choices, degrees), states, seed)


def layered(layers: int = 5, size: int = 6, parents: int = 2, states: States = 2, seed: int = 0) -> Network:
    """Layers of ``size`` variables, each with ``parents`` parents in the layer above."""
    _check_size(layers * size)
    layer = np.repeat(np.arange(layers), size)
    choices = np.where(layer > 0, size, 0)
    rng = np.random.default_rng(seed)
    return _bayesian(_draw_parents(rng, (layer - 1) * size, choices, parents), states, seed)


def chain(n: int = 10, states: States = 2, seed: int = 0) -> Network:
    """A Markov chain of ``n`` variables."""
    _check_size(n)
    return _bayesian([[v - 1] if v else [] for v in range(n)], states, seed)


def hmm(n: int = 10, states: States = 2, symbols: States | None = None, seed: int = 0) -> Network:
    """A hidden Markov model of ``n`` steps: H0, H1, … emit O0, O1, …, which have ``symbols`` states."""
    _check_size(2 * n)
    families = [family for t in range(n) for family in ([2 * t - 2] if t else [], [2 * t])]
    counts = _state_counts(states, 1, seed) + _state_counts(symbols or states, 1, seed + 1)
    names = [f"{kind}{t}" for t in range(n) for kind in "HO"]
    return with_random_tables(names, counts * n, parents=families, seed=seed)


def dbn(slices: int = 10, size: int = 4, parents: int = 2, states: States = 2, seed: int = 0) -> Network:
    """A dynamic network whose slices of ``size`` variables all have one structure.

    A variable's ``parents`` parents are its own past, and others from the last slice or earlier in its own.
    """
    _check_size(slices * size, slices * size * min(parents, 2 * size))
    place = np.arange(size)
    others = _draw_parents(np.random.default_rng(seed), 0 * place, size - 1 + place, max(parents - 1, 0))
    # Numbered from the start of the previous slice.
    pattern = [sorted([v] + [u + (u >= v) for u in drawn])[:parents] for v, drawn in enumerate(others)]
    families = [
        [(t - 1) * size + u for u in family if t or u >= size] for t in range(slices) for family in pattern
    ]
    names = [f"X{v}_{t}" for t in range(slices) for v in range(size)]
    return with_random_tables(names, _state_counts(states, size, seed) * slices, parents=families, seed=seed)


def polytree(n: int = 30, parents: int = 3, states: States = 2, seed: int = 0) -> Network:
    """A random tree with directed edges, and at most ``parents`` parents for each variable."""
    _check_size(n)
    rng = np.random.default_rng(seed)
    families: list[list[int]] = [[]]
    for v, (u, upwards) in enumerate(
        zip(rng.integers(np.arange(1, n)), rng.random(n - 1) < 0.5, strict=True)
    ):
        if upwards and len(families[u]) < parents:
            families[u].append(v + 1)
            families.append([])
        else:
            families.append([int(u)][:parents])
    return _bayesian(families, states, seed)


def grid(
    rows: int = 5, cols: int | None = None, directed: bool = False, states: States = 2, seed: int = 0
) -> Network:
    """A Markov grid, square unless ``cols`` is given; ``directed`` points arcs right and down."""
    cols = cols or rows
    _check_size(rows * cols)
    earlier = [[v - cols] * (v >= cols) + [v - 1] * (v % cols > 0) for v in range(rows * cols)]
    names = [f"X{row}_{col}" for row in range(rows) for col in range(cols)]
    return (_bayesian if directed else _markov)(earlier, states, seed, names)


def partial_k_tree(
    n: int = 30, k: int = 4, keep: float = 0.7, directed: bool = False, states: States = 2, seed: int = 0
) -> Network:
    """A random k-tree that keeps each edge with probability ``keep``; its treewidth is at most ``k``."""
    _check_size(n, n * min(k, n))
    rng = np.random.default_rng(seed)
    cliques = [list(range(v)) for v in range(min(n, k + 1))]
    for v in range(k + 1, n):
        host = int(rng.integers(k, v))
        cliques.append([*cliques[host], host])
        del cliques[v][rng.integers(k + 1)]
    kept = iter(rng.random(sum(map(len, cliques))) < keep)
    earlier = [[u for u in clique if next(kept)] for clique in cliques]
    return (_bayesian if directed else _markov)(earlier, states, seed)


def k_tree(n: int = 30, k: int = 4, directed: bool = False, states: States = 2, seed: int = 0) -> Network:
    """A random k-tree, whose treewidth is ``k``."""
    return partial_k_tree(n, k, 1.0, directed, states, seed)


def diagnostic(
    diseases: int = 15, findings: int = 30, parents: int = 3, states: States = 2, seed: int = 0
) -> Network:
    """Two layers: each finding F0, F1, … has ``parents`` of the diseases D0, D1, … as parents."""
    _check_size(diseases + findings)
    choices = np.repeat([0, diseases], [diseases, findings])
    families = _draw_parents(np.random.default_rng(seed), 0 * choices, choices, parents)
    names = [f"D{i}" for i in range(diseases)] + [f"F{i}" for i in range(findings)]
    return _bayesian(families, states, seed, names)


def random_3sat(n: int = 10, clauses: int | None = None, seed: int = 0) -> Network:
    """The network of a random 3-SAT formula on ``n`` variables; by default, 4.26 clauses for each."""
    clauses = round(4.26 * n) if clauses is None else clauses
    _check_size(n + 2 * clauses)
    rng = np.random.default_rng(seed)
    chosen = _draw_parents(rng, np.ones(clauses, int), np.full(clauses, n), 3)
    signs = rng.choice([-1, 1], (clauses, min(n, 3)))
    return sat.encode(n, (signs * np.reshape(chosen, signs.shape)).tolist())


GENERATORS: dict[str, Callable[..., Network]] = {
    make.__name__.replace("_", "-"): make
    for make in (random_dag, layered, chain, hmm, dbn, polytree, grid, k_tree, partial_k_tree, diagnostic)
} | {"random-3sat": random_3sat}


def generate(spec: str) -> Network:
    """Build the network that a spec names.

    Examples
    --------
    >>> len(generate("grid:rows=3,cols=4,states=2-3").variables)
    12
    """
    make, settings = parse(spec)
    try:
        network = make(**settings)
    except VegraphError as error:
        raise type(error)(f"{spec}: {error}") from None
    network.name = spec
    return network


def parse(spec: str) -> tuple[Callable[..., Network], dict[str, Any]]:
    """Check a spec without building its network."""
    family, _, listed = (part.strip() for part in spec.partition(":"))
    if family not in GENERATORS:
        raise unknown("generator", family, GENERATORS)
    known = inspect.signature(GENERATORS[family]).parameters
    settings = {}
    for setting in filter(str.strip, listed.split(",")):
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"{spec}: a setting is written KEY=VALUE, not {setting!r}")
        if key not in known:
            raise unknown("setting", key, known, f"in {spec}")
        if key in settings:
            raise InputError(f"{spec}: {key} is set twice")
        try:
            settings[key] = _value(key, text)
        except ValueError as error:
            raise InputError(f"{spec}: {key} must be {error}, not {text!r}") from None
    return GENERATORS[family], settings


def _value(key: str, text: str) -> Any:
    if key == "directed":
        if text.lower() not in ("true", "false"):
            raise ValueError("true or false")
        return text.lower() == "true"
    if key in ("p", "keep"):
        if not (re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-?\d+)?", text, re.IGNORECASE) and float(text) <= 1):
            raise ValueError("a probability from 0 to 1")
        return float(text)
    if key in ("states", "symbols"):
        ends = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)
        if not (ends and 1 <= int(ends[1]) <= int(ends[2] or ends[1])):
            raise ValueError("a positive count, or a range such as 2-4")
        return int(ends[1]), int(ends[2] or ends[1])
    least = 0 if key in _MAY_BE_ZERO else 1
    if not (re.fullmatch(r"\d{1,18}", text) and int(text) >= least):
        raise ValueError(f"a whole number from {least} up, of at most 18 digits")
    return int(text)


def _check_size(variables: int, links: int = 0) -> None:
    if variables > MOST_VARIABLES:
        raise LimitExceeded(f"{variables:,} variables are over the limit of {MOST_VARIABLES:,}")
    if links > MOST_LINKS:
        raise LimitExceeded(f"{links:,} edges are over the limit of {MOST_LINKS:,}")


def _draw_parents(rng: np.random.Generator, first: Any, choices: Any, degrees: Any) -> list[list[int]]:
    """For each variable, distinct numbers among the ``choices`` from ``first`` on (Floyd's sampling)."""
    degrees = np.minimum(degrees, choices)
    _check_size(len(degrees), int(degrees.sum()))
    uniform = iter(rng.random(degrees.sum()).tolist())
    families = []
    for offset, count, degree in zip(first.tolist(), choices.tolist(), degrees.tolist(), strict=True):
        drawn: set[int] = set()
        for top in range(count - degree, count):
            pick = int(next(uniform) * (top + 1))
            drawn.add(top if pick in drawn else pick)
        families.append(sorted(offset + pick for pick in drawn))
    return families


def _state_counts(states: States, variables: int, seed: int) -> list[int]:
    low, high = (states, states) if isinstance(states, int) else states
    check_entries(math.log2(high))
    return np.random.default_rng([seed, 2]).integers(low, high + 1, variables).tolist()


def _bayesian(families: list[list[int]], states: States, seed: int, names: Sequence[str] = ()) -> Network:
    names = names or [f"X{v}" for v in range(len(families))]
    return with_random_tables(names, _state_counts(states, len(names), seed), parents=families, seed=seed)


def _markov(earlier: list[list[int]], states: States, seed: int, names: Sequence[str] = ()) -> Network:
    names = names or [f"X{v}" for v in range(len(earlier))]
    edges = [(u, v) for v, neighbours in enumerate(earlier) for u in neighbours]
    return with_random_tables(names, _state_counts(states, len(names), seed), edges=edges, seed=seed)
