"""The sizes past which a file is refused, before memory is spent on it."""

from vegraph.base import units
from vegraph.base.errors import LimitExceeded

FILE_BYTES = 2**30  # after decompression
VERTICES = 50_000_000
EDGES = 200_000_000  # that the cliques of a file stand for, repeats included
STATES = 10_000_000  # of one variable
ENTRIES = 2**27  # of all tables together
NESTING = 100


def check(amount: int, limit: int, what: str) -> int:
    if amount > limit:
        raise LimitExceeded(f"too many {what}: {units.count(amount)}, and the limit is {limit:,}")
    return amount
