"""Live progress on a terminal's standard error. Work that ends quickly never shows any, nor imports rich."""

from __future__ import annotations

import _thread
import os
import sys
import time

from mpd.core import threads
from mpd.core.record import TYPE_CHECKING
from mpd.core.text import printable

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Self

_QUIET_SECONDS = 0.3
_FRAME_SECONDS = 0.12
_STYLES = {"PASS": "green", "FAIL": "red", "BLOCKED": "yellow", "waiting": "dim"}


class Progress:
    def __init__(self, tasks: dict[str, str]) -> None:
        """`tasks` gives each row's name and first state."""
        self._states: dict[str, str | Callable[[], str]] = {**tasks}
        self._started: dict[str, float] = {}
        self._ended: dict[str, float] = {}
        self._open = _thread.allocate_lock()
        self._wait: Callable[[], None] | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            self._open.acquire()
            try:
                self._wait = threads.start(self._draw)
            except OSError:
                pass  # the work can do without
        return self

    def __exit__(self, *_: object) -> None:
        if self._wait:
            self._open.release()
            self._wait()

    def update(self, name: str, state: str | Callable[[], str]) -> None:
        """A state that changes often can be a function, which is asked for each frame."""
        self._started.setdefault(name, time.monotonic())
        self._states[name] = state

    def finish(self, name: str, state: str) -> None:
        self._ended[name] = time.monotonic()
        self._states[name] = state

    def _draw(self) -> None:
        if self._open.acquire(timeout=_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.table import Table
        from rich.text import Text

        console = Console(stderr=True)
        spinner = Spinner("dots" if console.encoding.startswith("utf") else "line")
        with Live(
            console=console, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False
        ) as live:
            while True:
                table = Table.grid(padding=(0, 2))
                for name, given in self._states.copy().items():
                    state = given if isinstance(given, str) else given()
                    started, ended = self._started.get(name), self._ended.get(name)
                    took = f"{(ended or time.monotonic()) - started:.1f} s" if started else ""
                    mark = spinner if started and not ended else ""
                    table.add_row(mark, Text(printable(name)), Text(printable(state), _STYLES.get(state, "")), took)
                live.update(table, refresh=True)
                if self._open.acquire(timeout=_FRAME_SECONDS):
                    return
