"""What only Linux offers, without the cost of importing psutil.

A Python that was built for an old C library, as conda's is, lacks the newer system calls, whatever the kernel has.
"""

from __future__ import annotations

import os

from mpd.core import files
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434
"""The same on every processor."""


def file_in_memory() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("mpd")
    return os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)


def open_process(pid: int) -> int:
    """A descriptor that stands for that process alone, and is readable once it has ended."""
    return os.pidfd_open(pid) if hasattr(os, "pidfd_open") else _system_call(_PIDFD_OPEN, pid, 0)


def signal_process(descriptor: int, number: int) -> None:
    import _signal  # type: ignore[import-not-found]

    if hasattr(_signal, "pidfd_send_signal"):
        _signal.pidfd_send_signal(descriptor, number)
    else:
        _system_call(_PIDFD_SEND_SIGNAL, descriptor, number, 0, 0)


def _system_call(*numbers: int) -> int:
    import ctypes

    answer: int = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, numbers))
    if answer < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return answer


def ancestor_argvs() -> Iterator[list[str]]:
    pid = os.getppid()
    while pid > 0:
        try:
            argv = os.fsdecode(files.read(f"/proc/{pid}/cmdline")).split("\0")[:-1]
            pid = int(files.read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1])
        except OSError:
            return
        yield argv
