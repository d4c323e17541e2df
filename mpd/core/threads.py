"""Runs work on every core. Built on `_thread`, since `concurrent.futures` imports `logging`."""

from __future__ import annotations

import _thread
import os

from mpd.core.record import TYPE_CHECKING, Record

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    Item = TypeVar("Item")
    Value = TypeVar("Value")

_started: set[object] = set()
"""Python counts a thread only once it has had a turn."""


class Stop(Record):
    """Shared with running work, to end it from another thread."""

    requested: bool = False


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def alone() -> bool:
    return not _started and not _thread._count()


def start(work: Callable[[], Value]) -> Callable[[], Value]:
    """Starts `work` in a thread. The returned function waits for it, and returns or raises what it did."""
    values: list[Value] = []
    errors: list[BaseException] = []
    running = _thread.allocate_lock()

    def run() -> None:
        try:
            values.append(work())
        except BaseException as error:
            errors.append(error)
        finally:
            _started.remove(running)
            running.release()

    def wait() -> Value:
        with running:
            if errors:
                raise errors[0]
            return values[0]

    running.acquire()
    _started.add(running)
    try:
        _thread.start_new_thread(run, ())
    except RuntimeError:
        import errno

        _started.remove(running)
        raise OSError(errno.EAGAIN, "no further thread may start") from None
    return wait


def each(work: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """`work` on all items at once, a thread for each but the first. The results keep their order."""
    waits = [start(lambda item=item: work(item)) for item in items[1:]]  # type: ignore[misc]
    return [*map(work, items[:1]), *(wait() for wait in waits)]


def shares(items: Sequence[Item], least: int) -> list[Sequence[Item]]:
    """`items` cut into a run for each core, none shorter than `least`."""
    size = max(least, -(-len(items) // cores()))
    return [items[first : first + size] for first in range(0, len(items), size)]
