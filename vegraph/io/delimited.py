"""Text in columns: finds the separator, and whether the rows are an adjacency matrix or edges."""

import csv
import re
from io import StringIO

from vegraph.base.errors import InputError
from vegraph.graph.core import Graph
from vegraph.io import edge_list, matrix, modelstring
from vegraph.io.source import decode

_SAMPLED_LINES = 1000
_COMMENT = re.compile(r'^[ \t]*#.*|^"#[^"\n]*"[,;\t]*$', re.MULTILINE)  # a spreadsheet quotes some comments
_NETWORKX_ATTRIBUTES = re.compile(r"[ \t,;]\{(?:'.*)?\}[ \t]*$", re.MULTILINE)
_STATED_SEPARATOR = re.compile(r"sep=(.)$", re.MULTILINE | re.IGNORECASE)
_OTHER_FORMAT = re.compile(r"\s*+(?:c\b.*+\s++)*+p\s+(tw|edge|cnf)\s+\d+\s+\d+\s")
_MODEL_STRING = re.compile(r"\s*\[[^\[\]\n]+\]\s*(\[[^\[\]\n]+\]\s*)?(\[|\Z)")
_EXTENSION = {"tw": ".gr", "edge": ".col", "cnf": ".cnf"}


def read(data: bytes, directed: bool = False) -> Graph:
    text = decode(data)
    text = _COMMENT.sub("", text) if "#" in text else text
    if other := _OTHER_FORMAT.match(text):
        raise InputError(f"this has the header 'p {other[1]}'; give it the extension {_EXTENSION[other[1]]}")
    if _MODEL_STRING.match(text) and ("][" in text or "|" in text):
        return modelstring.parse(text)
    text = _NETWORKX_ATTRIBUTES.sub("", text) if "}" in text else text
    stated = _STATED_SEPARATOR.match(text)
    text = text[stated.end() :] if stated else text
    rows, lines = _split(text, stated[1] if stated else _separator(text))
    if not rows:
        raise InputError("the file has no edges")
    while all(not row[-1] for row in rows):  # a separator at the end of each line
        for row in rows:
            row.pop()
    found = matrix.read(rows, lines, directed)
    return edge_list.read(rows, lines, directed) if found is None else found


def _separator(text: str) -> str:
    """Semicolons and tabs come before commas, because their files may hold decimal commas."""
    head = "\n".join(text.lstrip().split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES])
    sample = [line.strip(" ") for line in re.sub(r'"[^"]*"', "_", head).split("\n") if line.strip(" \t,;")]

    def share(pattern: str) -> int:
        return sum(bool(re.search(pattern, line)) for line in sample)

    tabs, spaced = share(r"[^,;\s] *\t\s*[^,;\s]"), share(r"\S\s+\S")
    if tabs < spaced and not share(r"^[^\t]*\S +\S[^\t]*\t|^[^\t]+\t[^\t]*\S +\S"):
        tabs = 0  # tabs and spaces are mixed, and no name holds a space
    commas = share(r",\s*\S") - share(r"^[^\s,]+\s+[^\s,]+\s+-?\d+,\d+$")
    counts = {";": share(r";\s*\S"), "\t": tabs, ",": commas}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] and 2 * counts[best] >= len(sample) else " "


def _split(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows that are not blank, and the line of each."""
    if separator == " ":
        text = "\n".join([" ".join(line.split()) for line in text.split("\n")])
    elif '" ' in text:
        text = re.sub(rf'(?m)" ++(?={re.escape(separator)}|$)', '"', text)
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, lines, line = [], [], 0
    try:
        for raw in reader:
            row = [cell.strip() for cell in raw]
            if any(row):
                rows.append(row)
                lines.append(line + 1)
            line = reader.line_num
    except (csv.Error, ValueError) as error:
        raise InputError(f"line {line + 1}: a quote is misplaced or not closed ({error})") from None
    return rows, lines
