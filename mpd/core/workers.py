"""Gives other cores work that is too fine-grained for threads, which would queue for the interpreter.

A worker is a fork of this process, and what it hands back is plain data. A fork is not safe on macOS, nor beside any
other thread, so there the work is done in threads, or in place.
"""

from __future__ import annotations

import gc
import marshal
import os
import sys

from mpd.core import children, threads
from mpd.core.errors import Refusal, explain
from mpd.core.limits import KIB
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any, TypeVar

    Item = TypeVar("Item")
    Value = TypeVar("Value")
    Work = Callable[[Iterator[int]], Value]

MOST_TURNS = 2048
"""Their numbers wait in a pipe, and the smallest pipe holds this many."""
_BUFFER_BYTES = 64 * KIB


def _can_fork() -> bool:
    return sys.platform == "linux" and threads.alone()


def deal(turns: int, lead: Work[Value], assist: Work[Value], assistants: int) -> list[Value]:
    """Each turn goes to whoever asks next. `lead` runs here, and each assistant in a fork or a thread."""
    if not assistants:
        return [lead(iter(range(turns)))]
    deck, forking = _Deck(turns), _can_fork()
    forks: list[_Fork] = []
    waits: list[Callable[[], Value]] = []
    try:
        try:
            for _ in range(assistants):
                if forking:
                    forks.append(_Fork(deck.play, [assist]))
                waits.append(forks[-1].value if forking else threads.start(lambda: deck.play(assist)))
        except OSError:
            pass  # those that did start take every turn
        return [deck.play(lead), *(wait() for wait in waits)]
    finally:
        for fork in forks:
            fork.close()


class Ahead:
    """`map`, worked out on another core from now on, if one can be had."""

    def __init__(self, work: Callable[[Item], object], items: Sequence[Item]) -> None:
        try:
            self._fork = fork = _Fork(work, items) if _can_fork() and threads.cores() > 1 else None
        except OSError:
            self._fork = fork = None
        self._values: Iterator[Any] = (fork.value() for _ in items) if fork else map(work, items)

    def __enter__(self) -> Iterator[Any]:
        return self._values

    def __exit__(self, *_: object) -> None:
        if self._fork:
            self._fork.close()


class _Deck:
    def __init__(self, turns: int) -> None:
        source, sink = os.pipe()
        self._source, self._dealer = open(source, "rb", buffering=0), os.getpid()  # noqa: SIM115
        os.write(sink, b"".join(turn.to_bytes(2) for turn in range(turns)))
        os.close(sink)

    def play(self, work: Work[Value]) -> Value:
        try:
            return work(self._turns())
        finally:
            self._source.read()  # after an error, the others stop at their next turn

    def _turns(self) -> Iterator[int]:
        while self._dealer in (os.getpid(), os.getppid()) and (turn := self._source.read(2)):
            yield int.from_bytes(turn)

    def __del__(self) -> None:
        self._source.close()


class _Fork:
    def __init__(self, work: Callable[[Item], object], items: Sequence[Item]) -> None:
        source, sink = os.pipe()
        children.widen(source)
        self._answer, parent = open(source, "rb", _BUFFER_BYTES), os.getpid()  # noqa: SIM115
        try:
            self._pid = os.fork()
            if not self._pid:
                self._answer.close()
                gc.freeze()  # what the parent dropped is the parent's to finalize
                with open(sink, "wb", _BUFFER_BYTES) as answer:
                    for item in items:
                        record = marshal.dumps(_outcome(work, item))
                        answer.writelines((len(record).to_bytes(8), record))
        finally:
            if os.getpid() != parent:
                os._exit(0)
            os.close(sink)
        children.send_away(self._pid)

    def value(self) -> Any:
        """For the next item."""
        try:
            value, problem = marshal.loads(self._answer.read(int.from_bytes(self._answer.read(8))))
        except (EOFError, ValueError):
            message = "One of mpd's own processes was ended before it had an answer."
            raise Refusal("run.worker-lost", message, "free some memory, and run the command again") from None
        if problem:
            raise Refusal(**problem)
        return value

    def close(self) -> None:
        os.kill(self._pid, children.SIGKILL)
        children.wait(self._pid)
        self._answer.close()


def _outcome(work: Callable[[Item], object], item: Item) -> tuple[Any, dict[str, Any] | None]:
    try:
        return work(item), None
    except (Exception, KeyboardInterrupt) as error:
        return None, explain(error).fields()
