"""DIMACS graphs (``.col``) and formulas (``.cnf``)."""

import re

import numpy as np

from vegraph.base.arrays import Ints, offsets
from vegraph.base.errors import InputError
from vegraph.base.labels import Numbered
from vegraph.graph.adjacency import join_groups
from vegraph.graph.core import Graph
from vegraph.io import limits
from vegraph.io.integer_lines import IntegerLines
from vegraph.io.source import decode

_TRAILER = re.compile(r"^[ \t]*%[ \t]*$", re.MULTILINE)


def read_col(data: bytes) -> Graph:
    lines = IntegerLines(decode(data), "p edge VERTICES EDGES", ("edge", "edges", "col"))
    vertices, declared = lines.declared
    limits.check(vertices, limits.VERTICES, "vertices in the header")
    edges = lines.tagged("e") & (lines.lengths == 2)
    lines.allow(edges | lines.tagged("n"), "an edge 'e VERTEX VERTEX'")
    ends = lines.counted_from_one(edges, vertices, "vertex")
    # Some files count each edge once and list it twice, and some do the reverse.
    if len(ends) // 2 < declared != len(ends):
        lines.expect_count(len(ends) // 2, declared, "edges")
    return Graph.from_edges(Numbered(vertices, 1), ends)


def read_formula(data: bytes) -> tuple[int, Ints, Ints]:
    """The number of variables, and the offsets and literals of the clauses."""
    text = decode(data)
    text = _TRAILER.split(text, maxsplit=1)[0] if "%" in text else text
    lines = IntegerLines(text, "p cnf VARIABLES CLAUSES", ("cnf",))
    variables, declared = lines.declared
    limits.check(variables, limits.VERTICES, "variables in the header")
    lines.allow(lines.tagged(""), "the literals of a clause")
    stray = np.abs(lines.values) > variables
    if stray.any():
        raise lines.out_of_range(int(stray.argmax()), variables, "the variable of the literal")
    sizes = np.diff(np.flatnonzero(lines.values == 0), prepend=-1) - 1
    if lines.values.size and lines.values[-1] != 0:
        raise InputError("the file ends unexpectedly: its last clause has no closing 0; is it truncated?")
    if len(sizes) < declared:
        lines.expect_count(len(sizes), declared, "clauses")
    return variables, offsets(sizes), lines.values[lines.values != 0]


def read_cnf(data: bytes) -> Graph:
    """The primal graph: a clique over the variables of each clause."""
    variables, start, literals = read_formula(data)
    limits.check_cliques(variables, np.diff(start))
    return Graph(Numbered(variables, 1), join_groups(variables, start, np.abs(literals) - 1))
