"""Reads refs and resolves revisions."""

from __future__ import annotations

import os
import stat

from mpd.core import files
from mpd.core.errors import Refusal
from mpd.core.limits import KIB, MIB
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from mpd.git.process import Process
    from mpd.git.repository import Repository


def start_listing(repo: Repository, *prefixes: str) -> Process:
    return repo.start("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *prefixes).feed(b"")


def direct(started: Process) -> dict[str, str]:
    """The id of each listed ref, leaving out symbolic ones."""
    rows = (os.fsdecode(line).split(" ") for line in started.records(b"\n"))
    return {name: oid for name, oid, target in rows if not target}


def holds(repo: Repository, name: str, oid: str) -> bool:
    """Whether a shared ref holds that id directly. Git is asked only when its files do not plainly say so."""
    loose = f"{repo.common_dir}/{name}"
    if (found := files.identity(loose)) is None:
        plain = f"\n{oid} {name}\n".encode() in (files.read_if_present(f"{repo.common_dir}/packed-refs", MIB) or b"")
    else:
        plain = stat.S_ISREG(found[0]) and files.read_if_present(loose, KIB) == f"{oid}\n".encode()
    return plain or direct(start_listing(repo, name)).get(name) == oid


def commit(repo: Repository, revision: str) -> str:
    """The commit that a user's revision names."""
    for suffix in ("", "^{commit}"):  # in two steps, since `:/text` would take the suffix as part of its text
        found = repo.answer("rev-parse", "--verify", "--quiet", "--end-of-options", revision + suffix)
        if not found.isalnum():
            if not repo.head:
                raise Refusal("repo.unborn", "There is no commit yet.", "git commit")
            raise Refusal("repo.bad-revision", "That names no commit here.", "git log --oneline", where=revision)
        revision = found
    return revision


def ends(repo: Repository, span: str | None) -> tuple[list[str], list[str]]:
    """The ids whose history is wanted, and those whose history is not. No span stands for every ref."""
    if span is None:
        listed = repo.run("rev-parse", "--branches", "--tags", "--remotes").decode().split()
        return list(dict.fromkeys(filter(None, [repo.head, *listed]))), []
    words = [] if span.startswith("-") else repo.run("rev-parse", "--revs-only", span).decode().split()
    if all(word.startswith("^") for word in words):
        raise Refusal(
            "repo.bad-range", "That names no commits here.", "give a range such as origin/main..HEAD", where=span
        )
    return [word for word in words if word[0] != "^"], [word[1:] for word in words if word[0] == "^"]
