"""A progress bar on stderr, shown on a terminal only, once a job has lasted long enough to need one."""

import sys
from typing import Any, ClassVar, Self

from vegraph.base import clock

_QUIET_SECONDS = 0.5


class Progress:
    """Use as a context manager. Of nested bars, only the outermost shows."""

    _outermost: ClassVar["Progress | None"] = None

    def __init__(self, title: str, total: float | None = None) -> None:
        self._title, self._total = title, total
        self._started = clock.now()
        self._bar: Any = None

    def __enter__(self) -> Self:
        if Progress._outermost is None:
            Progress._outermost = self
        return self

    def __exit__(self, *_: object) -> None:
        if Progress._outermost is self:
            Progress._outermost = None
        if self._bar is not None:
            self._bar.stop()

    def update(self, done: float, note: str = "") -> None:
        if self._bar is None:
            due = Progress._outermost is self and clock.now() - self._started > _QUIET_SECONDS
            if not (due and sys.stderr.isatty()):
                return
            self._start()
        self._bar.update(self._bar.task_ids[0], completed=done, description=f"{self._title}  {note}")

    def _start(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.BarColumn(bar_width=20),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True, emoji=False),
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task(self._title, total=self._total)
        self._bar.start()
