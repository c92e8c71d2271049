"""Graphviz's DOT language."""

import itertools
import re

from vegraph.base.errors import InputError
from vegraph.graph.core import DEFAULT_STATES, Graph
from vegraph.io import limits
from vegraph.io.named_graph import NamedGraph, named_links, state_count
from vegraph.io.scanner import STRING, Scanner, quote, unquote
from vegraph.io.source import decode

_GAP = r"(?:^[ \t]*+\#[^\n]*+|[^\S\n]++|\n|//[^\n]*+|/\*.*?(?:\*/|\Z))*+"
_WORD = r"-?[\w.\x80-\U0010ffff]++"
_TOKEN = re.compile(rf"{_GAP}({STRING}|->|--|{_WORD}|.|)", re.DOTALL | re.MULTILINE)
_IDENTIFIER = re.compile(rf"{STRING}|{_WORD}", re.DOTALL)
_ANGLE = re.compile("[<>]")
_KEYWORDS = ("node", "edge", "graph", "digraph", "subgraph", "strict")

Members = dict[int, None]  # vertices, each once, in order


class _Reader:
    def __init__(self, scanner: Scanner) -> None:
        scanner.accept("strict")
        directed = scanner.accept("digraph")
        if not directed and not scanner.accept("graph"):
            raise scanner.unexpected("'graph' or 'digraph'")
        self.scanner, self.graph = scanner, NamedGraph(directed)
        self.subgraphs: dict[str, Members] = {}

    def read(self) -> None:
        if self.scanner.token != "{":
            self._identifier()
        self._block(1, DEFAULT_STATES)
        self.scanner.accept(";")
        if self.scanner.token:
            raise self.scanner.unexpected("the end of the file after one graph")

    def _block(self, depth: int, states: int) -> Members:
        limits.check(depth, limits.NESTING, "levels of nesting")
        scanner, members = self.scanner, Members()
        scanner.expect("{")
        while not scanner.accept("}"):
            if scanner.accept("node"):
                states = self._attributes() or states
            elif scanner.accept("edge") or scanner.accept("graph"):
                self._attributes()
            elif not scanner.accept(";"):
                self._statement(depth, states, members)
        return members

    def _statement(self, depth: int, states: int, members: Members) -> None:
        arrow, ends = "->" if self.graph.directed else "--", [self._operand(depth, states)]
        while self.scanner.accept(arrow):
            ends.append(self._operand(depth, states))
        if self.scanner.token in ("->", "--"):
            raise self.scanner.unexpected(f"{arrow!r} in this kind of graph")
        own_states = self._attributes()
        if own_states and len(ends) == 1:
            self.graph.states |= dict.fromkeys(ends[0], own_states)
        for tails, heads in itertools.pairwise(ends):
            limits.check(len(self.graph.links) // 2 + len(tails) * len(heads), limits.EDGES, "edges")
            self.graph.links.extend(itertools.chain.from_iterable(itertools.product(tails, heads)))
        for end in ends:
            members |= end

    def _operand(self, depth: int, states: int) -> Members:
        """The vertices of a subgraph or of a list of nodes. An assignment has none."""
        scanner, members = self.scanner, Members()
        if scanner.accept("subgraph") and scanner.token != "{":
            # Subgraphs of one name are one subgraph.
            members = self.subgraphs.setdefault(self._identifier(), members)
            members |= self._block(depth + 1, states)
            return members.copy()
        if scanner.token == "{":
            return self._block(depth + 1, states)
        while True:
            name = self._identifier()
            if scanner.accept("="):
                self._identifier()
                return members
            members[self.graph.vertex(name, states)] = None
            while scanner.accept(":"):
                self._identifier()
            if not scanner.accept(","):
                return members

    def _attributes(self) -> int | None:
        """Pass over lists of attributes, and give the value of ``states`` if it is a count."""
        scanner, states = self.scanner, None
        while scanner.accept("["):
            while not scanner.accept("]"):
                if scanner.accept(",") or scanner.accept(";"):
                    continue
                name = self._identifier()
                value = self._identifier() if scanner.accept("=") else ""
                states = state_count(value) if name == "states" else states
        return states

    def _identifier(self) -> str:
        scanner = self.scanner
        if scanner.token == "<":
            return self._html()
        if not _IDENTIFIER.fullmatch(scanner.token) or scanner.token.lower() in _KEYWORDS:
            raise scanner.unexpected("a name")
        parts = [scanner.take()]
        while scanner.accept("+"):
            if not scanner.token.startswith('"'):
                raise scanner.unexpected("a quoted string")
            parts.append(scanner.take())
        return "".join(map(_unescaped, parts))

    def _html(self) -> str:
        scanner, depth = self.scanner, 0
        for angle in _ANGLE.finditer(scanner.text, scanner.start):
            depth += 1 if angle[0] == "<" else -1
            if depth == 0:
                inside = scanner.text[scanner.end : angle.start()]
                scanner.move_to(angle.end())
                return inside
        raise InputError("the file ends unexpectedly inside <...>; is it truncated?")


def _unescaped(token: str) -> str:
    """A backslash before the end of a line continues the string."""
    return unquote(re.sub(r"(\\\\)|\\\n", r"\1", token) if "\\\n" in token else token)


def read(data: bytes) -> Graph:
    scanner = Scanner(decode(data), _TOKEN)
    with scanner.locating():
        reader = _Reader(scanner)
        reader.read()
    return reader.graph.finish()


def write(graph: Graph) -> str:
    kind, arrow = ("graph", "--") if graph.arcs is None else ("digraph", "->")
    lines = [f"{kind} {quote(graph.name or 'unknown')} {{"]
    for label, states in zip(graph.labels, graph.states.tolist(), strict=True):
        lines.append(f"  {quote(label)}{'' if states == DEFAULT_STATES else f' [states={states}]'};")
    lines += [f"  {quote(tail)} {arrow} {quote(head)};" for tail, head in named_links(graph)]
    return "\n".join([*lines, "}\n"])
