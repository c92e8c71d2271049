"""UAI files whose writer orders its tables otherwise than the format, told apart by what the file shows."""

import re

import numpy as np

from vegraph.base.arrays import Floats
from vegraph.base.errors import InputError
from vegraph.model.network import ROUNDING_ALLOWED

Scopes = list[list[int]]

# pyAgrum names the child after each scope, and indents the rows of each table.
_PYAGRUM_SCOPE = re.compile(r"^[ \t]*\d[\d ]*\d   # \S", re.MULTILINE)
_PYAGRUM_TABLE = re.compile(r"^\d+ *\n+  [\d.]", re.MULTILINE)
# For a Markov network it lists each table's variables, the fastest first, in a comment.
_PYAGRUM_MARKOV = re.compile(r"# nbr Factors")
_PYAGRUM_AXES = re.compile(r"# \{(\d{1,9}(?:, \d{1,9})*)?\}")
_EXACT, _INEXACT = 1e-9, 1e-6


def as_meant(
    text: str, directed: bool, states: list[int], scopes: Scopes, tables: list[Floats]
) -> tuple[Scopes, list[Floats]]:
    """Scopes and tables in the format's own order: the last variable fastest."""
    if not directed:
        return _scopes_from_comments(text, scopes) if _PYAGRUM_MARKOV.search(text) else scopes, tables
    if not scopes or not all(scopes) or not all(table.size for table in tables):
        return scopes, tables  # malformed, which Network reports
    if "#" in text and len(_PYAGRUM_SCOPE.findall(text)) == len(scopes):
        if len(_PYAGRUM_TABLE.findall(text)) != len(scopes) and max(map(len, scopes)) > 2:
            raise InputError(
                "the comments on the scopes are pyAgrum's, which writes tables with the parents in reverse "
                "order, but the layout is not; save it as BIF, or drop the comments if the order is standard"
            )
        return [[*reversed(scope[:-1]), scope[-1]] for scope in scopes], tables
    if _has_child_slowest([states[scope[-1]] for scope in scopes], tables):
        return _from_pgmpy(states, scopes, tables)
    return scopes, tables


def _scopes_from_comments(text: str, scopes: Scopes) -> Scopes:
    listed = [[*map(int, re.findall(r"\d+", axes))] for axes in _PYAGRUM_AXES.findall(text)]
    if [*map(sorted, listed)] != [*map(sorted, scopes)]:
        raise InputError(
            "pyAgrum wrote this file, and gives the order of each table only in a comment such as "
            "'# {2, 0}'; these comments are missing or do not match the scopes"
        )
    return [axes[::-1] for axes in listed]


def _has_child_slowest(child_states: list[int], tables: list[Floats]) -> bool:
    """Whether the rows sum to 1 with the child slowest, and not with it fastest."""
    slowest = 0.0
    with np.errstate(all="ignore"):
        for count, table in zip(child_states, tables, strict=True):
            error = _error(table.reshape(count, -1).sum(axis=0))
            if not error <= ROUNDING_ALLOWED:
                return False
            slowest = max(slowest, error)
        fastest = max(
            _error(table.reshape(-1, count).sum(axis=1))
            for count, table in zip(child_states, tables, strict=True)
        )
    return fastest > (_INEXACT if slowest < _EXACT else ROUNDING_ALLOWED)


def _error(sums: Floats) -> float:
    return float(np.abs(sums - 1).max())


def _from_pgmpy(states: list[int], scopes: Scopes, tables: list[Floats]) -> tuple[Scopes, list[Floats]]:
    """pgmpy runs each table over its scope backwards, and sorts the variables by state count as text."""
    if states != sorted(states, key=str) and max(map(len, scopes)) > 2:
        raise InputError(
            "the rows sum to 1 only with the child slowest, as pgmpy writes them and against the UAI format, "
            "and the order of the parents cannot be told; save the network as BIF or XMLBIF instead"
        )
    turned = [
        table.reshape(states[scope[-1]], -1).T.ravel() for scope, table in zip(scopes, tables, strict=True)
    ]
    return [[*reversed(scope[:-1]), scope[-1]] for scope in scopes], turned
