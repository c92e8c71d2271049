"""What a search may still spend, by the clock or by a count of work."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vegraph.base import clock
from vegraph.ordering.registry import DEFAULT_SECONDS

WORK_PER_SECOND = 1e9  # roughly, on one core
WORK_PER_EFFORT = 1e6
_ENDLESS = 1e14


class Budget:
    """Without a time limit, nothing here reads the clock, so every choice made from it repeats."""

    def __init__(
        self, time: float | None, effort: float | None, stop: Callable[[], bool] | None = None
    ) -> None:
        self._stop = stop
        self.started = clock.now()
        self.seconds = DEFAULT_SECONDS if time is None and effort is None else time
        self.timed = self.seconds is not None
        self.deadline = math.inf if self.seconds is None else self.started + self.seconds
        self.threads = 1
        self.spent = 0.0
        self.stopped = self.interrupted = False
        self._most = _ENDLESS if effort is None else min(effort * WORK_PER_EFFORT, _ENDLESS)

    def expired(self) -> bool:
        return self.left_by_clock() == 0

    def left_by_clock(self) -> float:
        """The work that one thread has time for. Effort has no part in it, so running tasks may read it."""
        if self.stopped or (self._stop is not None and self._stop()):
            return 0.0
        return max((self.deadline - clock.now()) * WORK_PER_SECOND, 0.0) if self.timed else math.inf

    def left(self) -> float:
        """The work that one more task can do."""
        return max(min(self._most - self.spent, self.left_by_clock()), 0.0)

    def total(self) -> float:
        """The work of all threads from start to end."""
        return min(self._most, self.seconds * WORK_PER_SECOND * self.threads if self.seconds else _ENDLESS)

    def used(self) -> float:
        """The share that is gone."""
        by_time = (clock.now() - self.started) / self.seconds if self.seconds else 0.0
        return min(max(by_time, self.spent / max(self._most, 1.0)), 1.0)

    @contextmanager
    def ending_on_interrupt(self) -> Iterator[None]:
        """Let the first Ctrl-C end the search in good order. A second one interrupts as usual."""
        usual = signal.default_int_handler
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) != usual
        ):
            yield
            return

        def stop(*_: object) -> None:
            self.stopped = self.interrupted = True
            signal.signal(signal.SIGINT, usual)

        signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)
