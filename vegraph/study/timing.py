"""How a run is timed."""

import statistics
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from vegraph.base import clock

T = TypeVar("T")

_LONG_SECONDS = 0.5  # a cold start is lost in a run this long, so it is not repeated
_REPEAT_FOR_SECONDS = 0.1
_MOST_REPEATS = 7


class Timing(NamedTuple, Generic[T]):
    result: T
    seconds: float  # the median
    spread: float | None  # the interquartile range
    repeats: int


def measure(work: Callable[[], T]) -> Timing[T]:
    """Run once to warm up, and then from two to seven times, as a tenth of a second allows."""
    started = clock.now()
    result = work()
    if (first := clock.now() - started) > _LONG_SECONDS:
        return Timing(result, first, None, 1)
    times: list[float] = []
    while len(times) < 2 or (len(times) < _MOST_REPEATS and sum(times) < _REPEAT_FOR_SECONDS):
        started = clock.now()
        work()
        times.append(clock.now() - started)
    low, median, high = statistics.quantiles(times, n=4, method="inclusive")
    return Timing(result, median, high - low, len(times))
