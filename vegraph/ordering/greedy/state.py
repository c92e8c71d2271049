"""What a greedy elimination holds: the graph with its fill so far, and every vertex's score."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vegraph.base.arrays import Ints, Words, record_type


class Score(IntEnum):
    """What the next vertex has least of."""

    WIDTH = 0  # neighbours, with no fill added
    CARDINALITY = 1  # minus the neighbours already taken, with no fill added
    DEGREE = 2
    WEIGHT = 3  # cells of its product factor
    FILL = 4
    WEIGHTED_FILL = 5  # fill edges, each counted as the product of its ends' state counts


WIDTH, CARDINALITY, DEGREE, WEIGHT, FILL, WEIGHTED_FILL = range(6)
LOG_UNIT = 2**32  # logarithms are held in fixed point, so that adding and subtracting leaves no residue

VERTEX = record_type(
    ("score", "f8"),
    ("tie", "i8"),
    ("degree", "i8"),
    ("unjoined", "i8"),  # pairs of neighbours with no edge, by weight: its fill
    ("weight", "i8"),  # 1, or the state count
    ("around", "i8"),  # the neighbours' weights, summed
    ("log_states", "i8"),
    ("log_cells", "i8"),  # log_states of the vertex and its neighbours, summed
    ("first_degree", "i4"),
    ("tier", "i4"),
    ("place", "i4"),  # in the heap, or -1 once eliminated
    ("head", "i4"),  # the first block of 64 neighbours plus 1, or -1
    ("blocks", "i4"),
    ("touched_at", "i4"),  # the last step that changed the score
    ("noise", "f8"),
)
STATUS = record_type(
    *[(name, "i8") for name in ("rule", "stride", "left", "tier", "used", "touched", "last_degree", "width")],
    ("widest", "i8"),  # it stops before a step that is wider, and says so in ``width``
    ("announced", "i8"),  # the work of the next step, if it is a long one
    ("tallied", "i8"),  # fill edges in the tally
    ("work", "i8"),
    ("power", "f8"),  # fill is divided by the neighbours' weight to this power
)


class Engine(NamedTuple):
    """A graph part way through its elimination."""

    vertices: NDArray[Any]  # (n,) VERTEX
    status: NDArray[Any]  # (1,) STATUS
    words: Words  # (slots,)
    links: NDArray[np.int32]  # (slots,) the row's next block plus 1; -1 ends a row, and 0 marks a free slot
    keys: Ints  # (slots,) for hashing, else (0,)
    heap: Ints  # (n,) the vertices left, and behind them those gone, the first at the end
    touched: Ints  # (n,) vertices whose scores the last step changed
    clique: Ints  # (n,) the last pivot's neighbours
    tally: Words  # (8, stride) a byte for each vertex, by which its fill is still to fall
