"""Text in columns, as people and spreadsheets save it."""

import csv
import re
from io import StringIO

from vegraph.base.errors import InputError

_SAMPLED_LINES = 1000
_STATED_SEPARATOR = re.compile(r"sep=(.)$", re.MULTILINE | re.IGNORECASE)


def stated_separator(text: str) -> tuple[str | None, str]:
    """The separator that a first line such as ``sep=;`` names for spreadsheets, and the text after it."""
    stated = _STATED_SEPARATOR.match(text)
    return (stated[1], text[stated.end() :]) if stated else (None, text)


def likely_separator(text: str) -> str:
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


def split(text: str, separator: str, keep_empty: bool = False) -> tuple[list[list[str]], list[int]]:
    """The rows that are not blank, and the line of each. ``keep_empty`` keeps a row of empty cells."""
    if separator == " ":
        text = "\n".join([" ".join(line.split()) for line in text.split("\n")])
    elif '" ' in text:
        text = re.sub(rf'(?m)" ++(?={re.escape(separator)}|$)', '"', text)
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    lines, line = [], 0
    try:
        for raw in reader:
            row = [cell.strip() for cell in raw]
            if any(row) or (keep_empty and rows and (len(raw) > 1 or raw == [""])):
                rows.append(row)
                lines.append(line + 1)
            line = reader.line_num
    except (csv.Error, ValueError) as error:
        raise InputError(f"line {line + 1}: a quote is misplaced or not closed ({error})") from None
    return rows, lines
