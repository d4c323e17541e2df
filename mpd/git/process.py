"""One running git."""

from __future__ import annotations

import io
import os
import sys

from mpd.core import children, linux, threads
from mpd.core.errors import Refusal
from mpd.core.limits import KIB, MIB
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator, Mapping, Sequence
    from typing import Self

_KEPT = 4 * KIB


class Process:
    """Starts at once, so that git works while the caller does something else."""

    def __init__(
        self, name: str, arguments: Sequence[str], environment: Mapping[str, str], *, alone: bool = False
    ) -> None:
        """With `alone`, git gets a session of its own, so that what it starts can be ended with it."""
        self._name, self._alone, self._pid = name, alone, 0
        self._git_dir = environment.get("GIT_DIR", Refusal.git_dir)
        pipes = os.pipe(), os.pipe()
        sink, self._errors = _error_sink()
        theirs = (pipes[0][0], pipes[1][1], sink)
        self.stdin = open(pipes[0][1], "wb")  # noqa: SIM115
        self.stdout = io.BufferedReader(io.FileIO(pipes[1][0]), MIB)
        self._status: int | None = None
        try:
            if alone:
                self._pid = children.start_alone(["git", *arguments], environment, theirs)
            else:
                self._pid = children.start(["git", *arguments], environment, dict(enumerate(theirs)))
        except FileNotFoundError:
            raise Refusal("git.missing", "git is not on PATH.", "install git 2.39.5 or newer") from None
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        children.send_away(self._pid)

    def send(self, data: bytes, *, last: bool = False) -> None:
        try:
            if data:
                self.stdin.write(data)
            self.stdin.close() if last else self.stdin.flush()
        except BrokenPipeError:
            pass  # git has ended, and its exit status says why

    def feed(self, data: bytes) -> Self:
        """Gives git all of its input, from a thread when a pipe could not hold it."""
        if len(data) <= 4 * KIB:
            self.send(data, last=True)
        else:
            threads.start(lambda: self.send(data, last=True))
        return self

    def widen(self) -> None:
        children.widen(self.stdout.fileno())

    def output(self, allowed: Container[int] = (0,)) -> bytes:
        data = self.stdout.read()
        self.finish(allowed)
        return data

    def output_within(self, seconds: float) -> bytes:
        import select
        import time

        deadline, chunks = time.monotonic() + seconds, []
        try:
            while (
                select.select([self.stdout], [], [], max(deadline - time.monotonic(), 0))[0]
                and time.monotonic() < deadline
            ):
                chunks.append(os.read(self.stdout.fileno(), 256 * KIB))
                if not chunks[-1]:
                    self.finish()
                    return b"".join(chunks)
            raise self.failure()
        finally:
            self.close()

    def records(self, end: bytes = b"\0") -> Iterator[bytes]:
        """Streams the output. It raises at the end if git failed, so a cut list is never taken for a whole one."""
        rest = b""
        while chunk := self.stdout.read1(256 * KIB):
            *whole, rest = (rest + chunk).split(end)
            yield from whole
        self.finish()
        if rest:
            raise self.failure()

    def finish(self, allowed: Container[int] = (0,)) -> int:
        status = self._wait()
        if status not in allowed:
            raise self.failure()
        return status

    def failure(self) -> Refusal:
        """Ends git if need be, and says what it complained of."""
        self.close()
        complaints = self.complaints()[-5:]
        message = f"`git {self._name}` failed."
        refusal = Refusal("git.failed", message, "mend what git reports; `git fsck` finds damage", details=complaints)
        refusal.git_dir = self._git_dir
        return refusal

    def complaints(self) -> list[str]:
        """The last lines of its standard error, once it has ended."""
        return os.fsdecode(self._errors()).splitlines()

    def close(self) -> None:
        if self._status is None:
            os.kill(-self._pid if self._alone else self._pid, children.SIGKILL)
        self._wait()

    def __del__(self) -> None:
        """An error can abandon a git that was started early, and the MCP server outlives many errors."""
        if self._pid:
            self.close()

    def _wait(self) -> int:
        if self._status is None:
            self._status = children.wait(self._pid)
            self.stdout.close()
        return self._status


def _error_sink() -> tuple[int, Callable[[], bytes]]:
    """A descriptor that never fills, and what gives the last of what it took.

    A pipe needs a thread to empty it, which costs a hook 0.3 ms for each git. Linux has a file in memory instead.
    """
    if sys.platform == "linux":
        try:
            file = io.FileIO(linux.file_in_memory())
            os.posix_fallocate(file.fileno(), 0, _KEPT)  # git would not notice that a warning found no room
            return os.dup(file.fileno()), lambda: _last_written(file)
        except OSError:
            pass
    source, sink = os.pipe()
    return sink, threads.start(lambda: _drain(source))


def _last_written(file: io.FileIO) -> bytes:
    size = min(end := file.tell(), _KEPT)
    return os.pread(file.fileno(), size, end - size)


def _drain(descriptor: int) -> bytes:
    kept = b""
    while chunk := os.read(descriptor, 64 * KIB):
        kept = (kept + chunk)[-_KEPT:]
    os.close(descriptor)
    return kept
