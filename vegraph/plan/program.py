"""A plan as the executor reads it: one record for each contraction, and its loops.

A contraction runs tile by tile. A tile spans three groups of axes: *summed* ones, *main* ones (kept, and
walked along the larger operand ``a``) and *side* ones (kept, and in ``b`` alone). Outer loops walk the rest.
"""

from typing import Any, NamedTuple

import numpy as np

# How a tile is multiplied.
DIRECT = 0  # cell by cell, for a tiny one
ROWS = 1  # in vectors along the main axes
DOTS = 2  # in vectors along the summed axes
BLAS = 3  # as a matrix product

AXIS = np.dtype(
    [
        ("extent", np.int64),
        ("a", np.int64),  # strides; that of the result is 0 on an axis that is eliminated
        ("b", np.int64),
        ("out", np.int64),
        ("step", np.int64),  # the variable, by its place in the ordering
    ]
)
OP = np.dtype(
    [
        ("a", np.int64),  # nodes
        ("b", np.int64),
        ("out", np.int64),
        ("method", np.int64),
        ("first_axis", np.int64),  # its axes: outer, summed, main, side
        ("summed_axis", np.int64),
        ("main_axis", np.int64),
        ("side_axis", np.int64),
        ("end_axis", np.int64),
        ("summed", np.int64),  # cells of each group
        ("main", np.int64),
        ("side", np.int64),
        ("tiles", np.int64),
        (
            "pieces",
            np.int64,
        ),  # runs of tiles that write to different cells, and so can go to different threads
        ("maximizes", np.bool_),
        ("a_in_place", np.bool_),  # the vectors are contiguous in the table, so need no packing
        ("b_in_place", np.bool_),
        ("out_in_place", np.bool_),
    ],
    align=True,
)

# What the time of a contraction is made of, and the nanoseconds that each takes on a typical core.
EFFORTS = {
    "contractions": 150.0,
    "axes": 5.0,
    "offsets": 1.5,
    "tiles": 25.0,
    "vectors": 10.0,
    "direct products": 2.5,
    "row products": 0.12,
    "dot products": 0.12,
    "matrix calls": 300.0,
    "matrix cells": 0.15,
    "matrix products": 0.05,
    "cells packed": 0.35,
    "cells scattered": 0.5,
    "cells far apart": 0.8,
    "cells from the last cache": 0.05,
    "cells from memory": 0.4,
    "maxima": 0.2,
}
(
    CONTRACTIONS,
    AXES,
    OFFSETS,
    TILES,
    VECTORS,
    DIRECT_PRODUCTS,
    ROW_PRODUCTS,
    DOT_PRODUCTS,
    MATRIX_CALLS,
    MATRIX_CELLS,
    MATRIX_PRODUCTS,
    PACKED,
    SCATTERED,
    FAR_APART,
    FROM_CACHE,
    FROM_MEMORY,
    MAXIMA,
) = range(len(EFFORTS))
# The planner always uses the typical prices, so that a plan is the same on any machine.
TYPICAL_PRICES = np.array(list(EFFORTS.values()))

SHARED_FROM = 2**19  # products in a contraction that is worth handing to several threads


class Program(NamedTuple):
    ops: Any  # of OP, in the order in which they run
    axes: Any  # of AXIS
    nodes: Any  # of NODE
    one: int  # the node of the constant 1; the inputs come before it
