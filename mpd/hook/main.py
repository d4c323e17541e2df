"""What the launchers start. It writes to standard error only, and never prompts."""

from __future__ import annotations

import gc
import os
import sys

from mpd.core import children, limits, render
from mpd.core.record import TYPE_CHECKING
from mpd.core.result import Result, guarded
from mpd.git import repository
from mpd.hook.earlier import Earlier
from mpd.trust import launchers

if TYPE_CHECKING:
    from typing import NoReturn

_MODULES = {"pre-push": "mpd.delivery.push", launchers.MESSAGE_HOOK: "mpd.delivery.message"}
"""Loaded while git is still finding the repository."""


def main() -> NoReturn:
    gc.disable()  # the process is too short-lived to gain from collecting cycles
    sys.setswitchinterval(0.0002)  # a thread that git has answered should not wait behind one that is importing
    render.claim_streams()
    children.claim()
    name, *arguments = sys.argv[1:]
    if arguments == [launchers.PROBE]:
        os._exit(launchers.PROBE_ANSWER)
    result = guarded(lambda: judge(name, arguments))
    render.show(result, sys.stderr)
    os._exit(result.exit_code)  # nothing is left to flush, and the interpreter's own shutdown takes milliseconds


def judge(name: str, arguments: list[str]) -> Result:
    discovery = repository.begin_discovery()
    __import__(_MODULES.get(name, "mpd.delivery.commit"))
    repo = discovery()
    if arguments == [launchers.RECLAIM]:
        return Result(notes=Earlier(repo, name, arguments).notes)
    result: Result
    if name == "pre-push":
        from mpd.delivery import push

        stdin = sys.stdin.buffer.read(limits.PUSH_STDIN_BYTES.most + 1)
        earlier = Earlier(repo, name, arguments, stdin)
        result = push.judge(repo, arguments, stdin, earlier.run, earlier.upload_large_files)
    elif name == launchers.MESSAGE_HOOK:
        from mpd.delivery import message

        earlier = Earlier(repo, name, arguments)
        earlier.run()  # first, since it may add to the message
        result = message.judge(repo, arguments[0])
    else:
        from mpd.delivery import commit

        earlier = Earlier(repo, name, arguments)
        earlier.run()  # first, since it may stage
        result = commit.judge(repo, name)
    result.add(*earlier.notes)
    return result
