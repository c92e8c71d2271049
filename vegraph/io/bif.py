"""The Bayesian Interchange Format, as bnlearn, JavaBayes, pgmpy and pyAgrum write it."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vegraph.base.arrays import Floats
from vegraph.base.errors import InputError, unknown
from vegraph.base.labels import Labels
from vegraph.io.declarations import Declarations, families
from vegraph.io.scanner import STRING, Scanner, quote, unquote
from vegraph.io.source import decode, to_floats
from vegraph.model.network import Network

if TYPE_CHECKING:
    from vegraph.graph.core import Graph

_MARKS = '";(){}[]|'
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_GAP = rf"(?:[\s,]++|{_COMMENT})*+"
_WORD = r'(?:[^\s,"/|;(){}\[\]]++|/(?![/*]))++'


def _text_before(marks: str) -> str:
    return rf'(?:[^"/{marks}]++|{STRING}|{_COMMENT}|/)*+'


_TOKEN = re.compile(rf"{_GAP}({STRING}|{_WORD}|.|)", re.DOTALL)
_LIST_ITEM = re.compile(rf'{_COMMENT}|({STRING}|(?:[^\s,"/]++|/(?![/*]))++)', re.DOTALL)
_ROW = re.compile(rf"{_GAP}\(({_text_before('(){};')})\)({_text_before('(){};')});", re.DOTALL)
_ROW_WITH_BRACKETS = re.compile(rf"{_GAP}\(([^{{}};\n]*)\)({_text_before('(){};')});", re.DOTALL)
_BETWEEN_COMMAS = re.compile(r"\s*+(?:([(\[][^,()\[\]]*,[^,()\[\]]*[)\]])\s*|([^,]+))(?:,|$)")
_LIST = re.compile(_text_before("(){};"), re.DOTALL)
_STATES = re.compile(_text_before("{}"), re.DOTALL)
_FREE_TEXT = re.compile(r'(?:"[^"\n]*+"|"[^"]*+"(?=\s*;)|[^;])*+')
_TITLE = re.compile(_text_before("{"), re.DOTALL)
_BARE = re.compile(r"[\w.+<>=-]+(/[\w.+<>=-]+)*")
_ENTRY_BYTES = 8
_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}


@dataclass
class _Block:
    """A ``probability`` block, kept as text until every variable is known."""

    start: int
    family: str
    child: str = ""
    parents: list[str] = field(default_factory=list)
    rows: list[re.Match[str]] = field(default_factory=list)
    lists: dict[str, Floats] = field(default_factory=dict)  # "table" and "default"


class _Rows(NamedTuple):
    names: Callable[[str, int], list[str]]
    numbers: Callable[[str], bytes]


def read(data: bytes) -> "Network | Graph":
    scanner, declared, blocks = Scanner(decode(data), _TOKEN), Declarations(), []
    with scanner.locating():
        while scanner.token:
            if scanner.accept("variable"):
                _read_variable(scanner, declared)
            elif scanner.accept("probability"):
                blocks.append(_read_block(scanner))
            elif scanner.accept("network"):
                scanner.span(_TITLE)
                scanner.expect("{")
                while not scanner.accept("}"):
                    _skip_property(scanner, "'property' or '}'")
            else:
                _skip_property(scanner, "'network', 'variable' or 'probability'")
        # Real networks repeat most of their rows, so each spelling is converted once.
        rows = _Rows(cache(_names), cache(_numbers))
        for block in blocks:
            scanner.start = block.start
            block.child, *block.parents = _family(block.family, declared)
            declared.add_table(block.child, block.parents, _table(scanner, block, declared, rows))
    return declared.model()


def _skip_property(scanner: Scanner, wanted: str) -> None:
    if scanner.token.lower() == "property":
        scanner.span(_FREE_TEXT)
        scanner.expect(";")
    elif not scanner.accept(";"):
        raise scanner.unexpected(wanted)


def _read_variable(scanner: Scanner, declared: Declarations) -> None:
    start, name, states = scanner.start, scanner.name(_MARKS), []
    while scanner.token not in _MARKS and scanner.token.lower() not in _KEYWORDS:
        name += " " + scanner.take()  # pgmpy does not quote a name with spaces
    scanner.expect("{")
    while scanner.token != "}":
        if not scanner.accept("type"):
            _skip_property(scanner, "'type', 'property' or '}'")
            continue
        scanner.expect("discrete")
        scanner.expect("[")
        if not (scanner.token.isdecimal() and len(scanner.token) < 30):
            raise scanner.unexpected("a number of states")
        count = int(scanner.take())
        scanner.expect("]")
        scanner.expect("{")
        states = _names(scanner.span(_STATES), count)
        if scanner.token == "}" and len(states) != count:
            raise InputError(f"the variable {name!r} lists {len(states)} states; expected {count}")
        scanner.expect("}")
    scanner.start = start
    declared.add_variable(name, states)
    scanner.take()


def _read_block(scanner: Scanner) -> _Block:
    scanner.expect("(")
    block = _Block(scanner.start, scanner.span(_LIST))
    scanner.expect(")")
    scanner.expect("{")
    while not scanner.accept("}"):
        keyword = scanner.token.lower()
        if keyword == "(":
            _read_rows(scanner, block.rows)
        elif keyword in ("table", "default"):
            if keyword in block.lists:
                raise InputError(f"this block has two {keyword!r} lines")
            scanner.take()
            numbers = scanner.span(_LIST)
            if scanner.token != ";":
                raise scanner.unexpected("';'")
            block.lists[keyword] = to_floats(_words(numbers))
        else:
            _skip_property(scanner, "a row, 'table', 'default' or '}'")
    return block


def _family(text: str, declared: Declarations) -> list[str]:
    """The child and then its parents."""
    parts = [part.strip() for part in re.split("[|,]", text)]
    if '"' not in text and all(part in declared.states for part in parts):
        return parts
    names = [unquote(token) for token in _TOKEN.findall(text) if token not in ("", "|")]
    if not names:
        raise InputError("a probability block names no variable")
    return names


def _read_rows(scanner: Scanner, rows: list[re.Match[str]]) -> None:
    position, text = scanner.start, scanner.text
    while row := _ROW.match(text, position) or _ROW_WITH_BRACKETS.match(text, position):
        rows.append(row)
        position = row.end()
    if position > scanner.start:
        scanner.move_to(position)
        return
    for mark in "()":  # the row is malformed: walk up to the fault
        scanner.expect(mark)
        scanner.span(_LIST)
    raise scanner.unexpected("';'")


def _words(text: str) -> list[str]:
    if '"' in text or "/" in text:
        return [unquote(item) for item in _LIST_ITEM.findall(text) if item]
    return text.replace(",", " ").split()


def _names(text: str, count: int) -> list[str]:
    """The names in a list. Where the count shows it, unquoted ones hold spaces or are intervals."""
    names = _words(text)
    if len(names) > count and len(parts := _BETWEEN_COMMAS.findall(text)) == count:
        return [interval or " ".join(_words(other)) for interval, other in parts]
    return names


def _numbers(text: str) -> bytes:
    """Packed, because joining bytes is the quickest way to lay many short rows end to end."""
    return to_floats(_words(text)).tobytes()


def _table(scanner: Scanner, block: _Block, declared: Declarations, parse: _Rows) -> Floats | None:
    if not block.rows and not block.lists:
        return None
    size, width = declared.table_size(block.child, block.parents), len(declared.states[block.child])
    if "table" in block.lists:
        if block.rows:
            raise InputError(f"{block.child!r} has both a 'table' and rows")
        flat = block.lists["table"]
        return flat.reshape(width, -1).T.ravel() if len(flat) == size else flat
    parents = [declared.states[name] for name in block.parents]
    numbering = [{state: number for number, state in enumerate(states)} for states in parents]
    rows: dict[int, bytes] = {}
    for row in block.rows:
        scanner.start = row.start(1)
        key, numbers, place = parse.names(row[1], len(parents)), parse.numbers(row[2]), 0
        if len(key) != len(parents):
            raise InputError(f"a row of {block.child!r} names {len(key)} states; expected {len(parents)}")
        for axis, number in enumerate(numbering):
            if key[axis] not in number:
                raise unknown("state", key[axis], number, f"of {block.parents[axis]!r}")
            place = place * len(number) + number[key[axis]]
        if len(numbers) != width * _ENTRY_BYTES:
            found = len(numbers) // _ENTRY_BYTES
            raise InputError(f"a row of {block.child!r} has {found} entries; expected {width}")
        if rows.setdefault(place, numbers) != numbers:
            raise InputError(f"the row ({', '.join(key)}) of {block.child!r} is given twice")
    scanner.start = block.start
    return _filled(block, parents, rows, size // width, width)


def _filled(block: _Block, parents: list[Labels], rows: dict[int, bytes], height: int, width: int) -> Floats:
    default = block.lists.get("default")
    if default is None and len(rows) < height:
        key = next(key for place, key in enumerate(itertools.product(*parents)) if place not in rows)
        raise InputError(f"the table of {block.child!r} is incomplete: the row ({', '.join(key)}) is missing")
    if default is not None and len(default) != width:
        raise InputError(f"the default of {block.child!r} has {len(default)} entries; expected {width}")
    table = np.empty((height, width)) if default is None else np.tile(default, (height, 1))
    table[list(rows)] = np.frombuffer(b"".join(rows.values())).reshape(-1, width)
    return table.ravel()


def write(network: Network) -> str:
    states = {name: [*map(_spelled, labels)] for name, labels in network.states.items()}
    lines = [f"network {_spelled(re.sub(r'[^A-Za-z0-9]+', '_', network.name) or 'unknown')} {{", "}"]
    for name, labels in states.items():
        kind = f"  type discrete [ {len(labels)} ] {{ {', '.join(labels)} }};"
        lines += [f"variable {_spelled(name)} {{", kind, "}"]
    for child, parents, rows in families(network):
        given = f" | {', '.join(map(_spelled, parents))}" if parents else ""
        lines.append(f"probability ( {_spelled(child)}{given} ) {{")
        for key, row in zip(itertools.product(*(states[name] for name in parents)), rows, strict=True):
            lines.append(f"  {'(' + ', '.join(key) + ')' if parents else 'table'} {row.replace(' ', ', ')};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _spelled(name: str) -> str:
    return str(name) if _BARE.fullmatch(str(name)) and str(name).lower() not in _KEYWORDS else quote(name)
