"""A clock that stands still while kernels load or compile.

Every reported time and every deadline reads this clock, so compilation is inside neither.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

_lock = threading.Lock()
_pauses = 0
# Seconds spent paused, and the reading while paused. One tuple, so that readers need no lock.
_state: tuple[float, float | None] = (0.0, None)


def now() -> float:
    """Seconds from an arbitrary start."""
    skipped, frozen = _state
    return perf_counter() - skipped if frozen is None else frozen


def pause() -> None:
    global _pauses, _state
    with _lock:
        _pauses += 1
        _state = (_state[0], now())


def resume() -> None:
    global _pauses, _state
    with _lock:
        _pauses -= 1
        if _pauses == 0:
            _state = (perf_counter() - now(), None)


@contextmanager
def paused() -> Iterator[None]:
    pause()
    try:
        yield
    finally:
        resume()
