"""What the hook's input does not say of a push: whether it is a dry run, or a mirror. Git's own argv does."""

from __future__ import annotations

import os
import sys

from mpd.core import linux
from mpd.core.record import TYPE_CHECKING, Record

if TYPE_CHECKING:
    from collections.abc import Iterator

_GLOBAL_WITH_VALUE = (
    "-C",
    "-c",
    "--git-dir",
    "--work-tree",
    "--namespace",
    "--config-env",
    "--attr-source",
    "--super-prefix",
    "--shallow-file",
)
_WITH_VALUE = {"repo": 3, "receive-pack": 4, "exec": 1, "push-option": 2, "recurse-submodules": 4}
"""Each with the length of its shortest unambiguous prefix."""


class Invocation(Record):
    dry_run: bool = False
    mirror: bool = False


def current() -> Invocation:
    """That of the nearest `git push` above this process. In doubt, the push is real."""
    return next((found for argv in _ancestor_argvs() if (found := parse(argv))), Invocation())


def parse(argv: list[str]) -> Invocation | None:
    """None unless this is a `git push`."""
    words = iter(argv)
    program = os.path.basename(next(words, ""))
    if program == "git":
        while (word := next(words, "")).startswith("-"):
            if word in _GLOBAL_WITH_VALUE:
                next(words, "")
        program = f"git-{word}"
    if program != "git-push":
        return None
    found = Invocation()
    for word in words:
        if word in ("--", "--end-of-options"):
            break
        if word.startswith("--"):
            name = word[2:].removeprefix("no-")
            wanted = name == word[2:]
            if _abbreviates(name, "dry-run", 2):
                found.dry_run = wanted
            elif _abbreviates(name, "mirror", 1):
                found.mirror = wanted
            elif wanted and any(_abbreviates(name, *option) for option in _WITH_VALUE.items()):
                next(words, "")
        elif word.startswith("-"):
            flags, takes_value, value = word.partition("o")
            found.dry_run |= "n" in flags
            if takes_value and not value:
                next(words, "")
    return found


def _abbreviates(word: str, option: str, shortest: int) -> bool:
    return len(word) >= shortest and option.startswith(word)


def _ancestor_argvs() -> Iterator[list[str]]:
    if sys.platform == "linux":
        yield from linux.ancestor_argvs()
    else:
        import psutil

        for process in psutil.Process().parents():
            try:
                yield process.cmdline()
            except psutil.Error:
                return
