"""Edge lists: two columns of names, perhaps under a header."""

import re
from collections.abc import Collection
from unicodedata import normalize

from vegraph.base.errors import InputError
from vegraph.graph.core import Graph
from vegraph.io.named_graph import link_graph
from vegraph.io.source import is_number, quoted

_HEADERS = {
    "parent": ("child",),
    "source": ("target", "destination", "dest", "sink"),
    "from": ("to",),
    "src": ("dst", "dest", "tgt", "trg"),
    "origin": ("destination",),
    "start": ("end",),
    "tail": ("head",),
    "1": ("2",),
    "a": ("b",),
    "u": ("v",),
}
_COMMON = ("parent", "source", "from")
_FILLER = re.compile(r"node|vertex|variable|name|id|[\W_]")
_TITLE_ROWS = 10


def read(rows: list[list[str]], lines: list[int], directed: bool) -> Graph:
    first, columns, of_parents = _layout(rows)
    tail, head = columns
    numbers: dict[str, int] = {}
    ends: list[int] = []
    for row, line in zip(rows[first:], lines[first:], strict=True):
        if len(row) <= max(columns) or not row[tail] or not row[head]:
            raise InputError(f"line {line}: expected the two ends of an edge, not {quoted(' '.join(row))}")
        ends += numbers.setdefault(row[tail], len(numbers)), numbers.setdefault(row[head], len(numbers))
    if not ends:
        raise InputError("the file has a header and no edges")
    _check_spellings(numbers)
    return link_graph(numbers, ends, directed or of_parents)


def _check_spellings(names: Collection[str]) -> None:
    """Programs write 7 as 7.0, and accents in two ways, and either would split a vertex in two."""
    for name in names:
        plain = name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else normalize("NFC", name)
        if plain != name and plain in names:
            raise InputError(f"{name!a} and {plain!a} look like one vertex; spell them alike, or rename one")


def header_columns(row: list[str]) -> tuple[int, int, bool] | None:
    """The columns that a row names as the ends of an edge, and whether they are parent and child."""
    # A bare "a" or "1" is a vertex, and "node a" or "id1" is a heading.
    names = [_FILLER.sub("", cell.lower()) if _is_wordy(cell) else "" for cell in row]
    for tail, heads in _HEADERS.items():
        for head in heads:
            if tail in names and head in names:
                return names.index(tail), names.index(head), tail == "parent"
    return None


def _is_wordy(cell: str) -> bool:
    return sum(map(str.isalpha, cell)) > 1


def _layout(rows: list[list[str]]) -> tuple[int, tuple[int, int], bool]:
    """The first row of edges, the columns of their ends, and whether the header says parent and child."""
    for i, row in enumerate(rows[:_TITLE_ROWS]):
        found = header_columns(row)
        if found and _is_heading(rows, i, found[0], found[1]):
            shift = int(_has_row_numbers(row, rows[i + 1 :]))
            return i + 1, (found[0] + shift, found[1] + shift), found[2]
    if len(rows) > 1 and (_is_text_over_numbers(rows) or _is_short_heading(rows)):
        shift = int(not rows[0][0])  # the unnamed index that pandas and R write
        return 1, (shift, shift + 1), False
    return 0, (0, 1), False


def _is_heading(rows: list[list[str]], index: int, tail: int, head: int) -> bool:
    """Whether a row is a header with only titles above it. An uncommon one must not name vertices."""
    header, body = rows[index], rows[index + 1 :]
    named = {cell for row in body for cell in row[:2]}
    above = [row for row in rows[:index] if len(row) > 1 and row[1]]
    if header[tail].lower() in _COMMON:
        if index and (header[tail] in named or any(not named.isdisjoint(row[:2]) for row in above)):
            return False
        if header in body:
            raise InputError(f"the header {quoted(' '.join(header))} appears twice")
        return True
    return (
        not above
        and named.isdisjoint((header[tail], header[head]))
        and not _has_likeness(header[tail], named)
    )


def _has_likeness(word: str, names: Collection[str]) -> bool:
    """Whether vertices have names like this one: ``node3`` beside ``node1``, or ``w`` beside ``u``."""
    like = re.compile(r"[^\W\d]" if len(word) == 1 else re.escape(word[:-1]) + r"\d+")
    return (len(word) == 1 or word.endswith("1")) and any(map(like.fullmatch, names))


def _is_short_heading(rows: list[list[str]]) -> bool:
    """Whether the first row starts with ``u,v`` or with a pair such as ``V1,V2`` that no vertex is like."""
    first = rows[0][:2]
    stem = first[0][:-1]
    is_pair = first == ["u", "v"] or (stem.strip("_. ").isalpha() and first == [stem + "1", stem + "2"])
    return is_pair and _is_heading(rows, 0, 0, 1)


def _has_row_numbers(header: list[str], body: list[list[str]]) -> bool:
    """R's write.table starts each row with its number, and gives that column no heading."""
    return len(body) > 2 and all(
        len(row) == len(header) + 1 and row[0] == str(number) for number, row in enumerate(body, 1)
    )


def _is_text_over_numbers(rows: list[list[str]]) -> bool:
    """Whether the first row holds words over columns of numbers: over both ends, or over a later column."""
    first, body = rows[0], rows[1:]
    if len(first) < 2 or any(first[0] in row[:2] or first[1] in row[:2] for row in body):
        return False
    headings = [
        not is_number(cell.replace(",", "."))
        and all(len(row) > column and is_number(row[column].replace(",", ".")) for row in body)
        for column, cell in enumerate(first)
    ]
    return all(headings[:2]) or any(headings[2:]) or (headings[0] and not first[0] and len(first) > 2)
