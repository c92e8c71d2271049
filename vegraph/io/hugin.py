"""Hugin's NET language, for discrete chance nodes."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from vegraph.base.arrays import Floats
from vegraph.base.errors import InputError
from vegraph.io.declarations import Declarations, families
from vegraph.io.scanner import STRING, Scanner, quote, unquote
from vegraph.io.source import decode, to_floats
from vegraph.model.network import Network

if TYPE_CHECKING:
    from vegraph.graph.core import Graph

_MARKS = '";=(){}|'
_TOKEN = re.compile(rf"(?:[\s,]++|%[^\n]*+)*+({STRING}|[^\s,%{_MARKS}]++|.|)", re.DOTALL)
# A state is quoted, or is whatever pyAgrum writes bare, such as the interval [0;1[.
_STATE = re.compile(rf'{STRING}|[(\[][^\s;"%]*+;[^\s\[\])]*+[\[\])]|[^\s,%"();{{}}]*+', re.DOTALL)
_VALUE = re.compile(rf'(?:[^"%;{{}}]++|{STRING}|%[^\n]*+)*+', re.DOTALL)
_OTHER_KINDS = ("continuous", "decision", "utility", "function")
_SEPARATORS = str.maketrans("(),", "   ")


def read(data: bytes) -> "Network | Graph":
    scanner, declared, potentials = Scanner(decode(data), _TOKEN), Declarations(), []
    with scanner.locating():
        while scanner.token:
            scanner.accept("discrete")
            if scanner.accept("node"):
                _read_node(scanner, declared)
            elif scanner.accept("potential"):
                potentials.append((scanner.start, _read_potential(scanner)))
            elif scanner.accept("net"):
                list(_attributes(scanner, ""))
            elif scanner.token.lower() in _OTHER_KINDS:
                raise InputError(f"this is a {scanner.token} node; only discrete chance nodes can be read")
            else:
                raise scanner.unexpected("'net', 'node' or 'potential'")
        for scanner.start, potential in potentials:
            declared.add_table(*potential)
    return declared.model()


def _attributes(scanner: Scanner, wanted: str) -> Iterator[None]:
    """Walk a block, and stop at the value of the wanted attribute for the caller to read it."""
    scanner.expect("{")
    while not scanner.accept("}"):
        name = scanner.name(_MARKS).lower()
        scanner.expect("=")
        if name == wanted:
            yield
        else:
            scanner.span(_VALUE)
        scanner.expect(";")


def _read_node(scanner: Scanner, declared: Declarations) -> None:
    start, name, states = scanner.start, scanner.name(_MARKS), []
    for _ in _attributes(scanner, "states"):
        scanner.expect("(")
        while state := scanner.span(_STATE):
            states.append(unquote(state))
        scanner.expect(")")
    following, scanner.start = scanner.start, start
    if states and not any(states):  # Hugin's numbered and unnamed states have empty labels
        states = [*map(str, range(len(states)))]
    declared.add_variable(name, states)
    scanner.start = following


def _read_potential(scanner: Scanner) -> tuple[str, list[str], Floats | None]:
    scanner.expect("(")
    child, parents, values = scanner.name(_MARKS), [], None
    if scanner.accept("|"):
        while scanner.token != ")":
            parents.append(scanner.name(_MARKS))
    scanner.expect(")")
    for _ in _attributes(scanner, "data"):
        text = re.sub("%.*", "", scanner.span(_VALUE))
        if scanner.token != ";":
            raise scanner.unexpected("';'")
        if text.count("(") != text.count(")"):
            raise InputError(f"the brackets in the data of {child!r} do not match")
        values = to_floats(text.translate(_SEPARATORS).split())
    return child, parents, values


def write(network: Network) -> str:
    lines = ["net", "{", "}"]
    for name, states in network.states.items():
        lines += ["", f"node {_spelled(name)}", "{", f"  states = ({' '.join(map(quote, states))});", "}"]
    for child, parents, rows in families(network):
        nested = [f"({row})" for row in rows]
        for parent in reversed(parents):
            size = len(network.states[parent])
            nested = ["(" + "\n    ".join(nested[i : i + size]) + ")" for i in range(0, len(nested), size)]
        given = f" | {' '.join(map(_spelled, parents))}" if parents else ""
        lines += ["", f"potential ({_spelled(child)}{given})", "{", f"  data = {nested[0]};", "}"]
    return "\n".join(lines) + "\n"


def _spelled(name: object) -> str:
    return str(name) if re.fullmatch(r"[\w.-]+", str(name)) else quote(name)
