"""Starts and waits for a child. Built on `posix_spawn`, since `subprocess` is too slow an import for the hooks."""

from __future__ import annotations

import os
import sys

from mpd.core import files
from mpd.core.limits import MIB
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

SIGKILL, SIGPIPE, SIGXFSZ = 9, 13, 25
"""The same on Linux and macOS, and `signal` imports `enum`."""


def claim() -> None:
    """A caller that ignores SIGCHLD passes that on, and no child's exit status could then be had."""
    import _signal  # type: ignore[import-not-found]

    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)


def start(argv: list[str], environment: Mapping[str, str], given: Mapping[int, int | None], **group: Any) -> int:
    """`given` says what the child has at each descriptor, in order; None closes it. Returns its id."""
    actions = [
        (os.POSIX_SPAWN_CLOSE, target) if source is None else (os.POSIX_SPAWN_DUP2, source, target)
        for target, source in given.items()
    ]
    return os.posix_spawnp(argv[0], argv, environment, file_actions=actions, setsigdef=(SIGPIPE, SIGXFSZ), **group)


def start_alone(argv: list[str], environment: Mapping[str, str], streams: tuple[int, int, int]) -> int:
    """In a session of its own, which `posix_spawn` cannot give on a Python that was built for an old C library."""
    import subprocess

    stdin, stdout, stderr = streams
    child = subprocess.Popen(argv, env=environment, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True)
    child.returncode = 0  # so that it leaves the waiting to `wait`
    return child.pid


def wait(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def send_away(pid: int) -> None:
    """Moves a new child off this process's core. Linux may leave both on one for milliseconds, with others idle."""
    if sys.platform == "linux":
        try:
            cores, own = (
                os.sched_getaffinity(0),
                int(files.read("/proc/thread-self/stat").rpartition(b")")[2].split()[36]),
            )
            os.sched_setaffinity(pid, cores - {own} or cores)
            os.sched_setaffinity(pid, cores)
        except OSError:
            pass


def widen(pipe: int) -> None:
    """Lets a child run ahead of its reader, where the system allows a pipe to grow."""
    import fcntl

    try:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)
    except (AttributeError, OSError):
        pass


def inherited() -> dict[int, None]:
    """For `start`: closes what this process's own parent left open. Python opens nothing that a child would get."""
    found: dict[int, None] = {}
    for descriptor in map(int, os.listdir("/dev/fd")):
        try:
            if descriptor > 2 and os.get_inheritable(descriptor):
                found[descriptor] = None
        except OSError:
            continue  # the listing's own, or another thread's
    return found
