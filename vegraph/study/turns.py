"""How the worker processes on one machine take turns, so that timed runs do not disturb one another."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from vegraph.base import clock

_PATIENCE_SECONDS = 2_000_000


def lock_path(token: str) -> Path:
    return Path(tempfile.gettempdir(), f"vegraph-{token}.lock")


class Turns:
    """A readers-writer lock between processes.

    It is the lock of an empty SQLite file, which is portable, and is freed when its holder is killed.
    ``crowded`` says that there are more workers than cores, so that any work would slow a timed run.
    """

    def __init__(self, token: str, crowded: bool) -> None:
        self._file = sqlite3.connect(lock_path(token), timeout=_PATIENCE_SECONDS, isolation_level=None)
        self._crowded = crowded
        with clock.paused():
            self._file.execute("PRAGMA journal_mode = OFF")

    def alone(self) -> AbstractContextManager[None]:
        return self._holding("BEGIN EXCLUSIVE")

    def alongside(self) -> AbstractContextManager[None]:
        return self._holding("BEGIN", "PRAGMA schema_version") if self._crowded else nullcontext()

    @contextmanager
    def _holding(self, *statements: str) -> Iterator[None]:
        with clock.paused():
            for statement in statements:
                self._file.execute(statement).fetchall()
        try:
            yield
        finally:
            self._file.execute("COMMIT")
