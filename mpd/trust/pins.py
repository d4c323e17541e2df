"""Digests of the files that an activation binds. A file is hashed again only when its stat identity has moved."""

from __future__ import annotations

import os
import time

from mpd.core import digest, files
from mpd.core.limits import KIB
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


class Pins:
    def __init__(self, state: str) -> None:
        self._state, self._path = state, f"{state}/cache/pins"
        self._loaded: dict[str, tuple[files.Identity, str]] | None = None
        self._learnt = False

    @property
    def _known(self) -> dict[str, tuple[files.Identity, str]]:
        if self._loaded is None:
            self._loaded = files.recall(self._path) or {}
        return self._loaded

    def of_group(self, label: str, members: Callable[[], tuple[dict[str, str], list[str]]]) -> dict[str, str]:
        """Digests by name. `members` lists the files and their folders, and is asked only once one of those moved."""
        last, paths, identities, found = files.recall(f"{self._path}-group") or ("", [], [], {})
        if identities and (last, identities) == (label, _identities(paths)):
            return dict(found)
        now = time.time_ns()
        named, folders = members()
        identities = _identities(paths := [*named.values(), *folders])
        current = self.current(named.values())
        found = {name: current[path] for name, path in named.items()}
        if identities and all(files.settled(seen, now) for seen in identities) and os.path.isdir(self._state):
            files.remember(f"{self._path}-group", (label, paths, identities, found))
        return found

    def current(self, paths: Iterable[str], worktree: str = "/") -> dict[str, str]:
        """The digest of the file that each path leads to, or an empty one. Relative paths are in `worktree`."""
        return {path: self._digest(os.path.join(worktree, path), "" if path[0] == "/" else worktree) for path in paths}

    def save(self) -> None:
        if self._learnt:
            self._learnt = False
            files.remember(self._path, self._known.copy())

    def _digest(self, path: str, worktree: str) -> str:
        try:
            seen = files.identity_of(os.stat(path))
            known = self._known.get(path)
            if known and known[0] == seen:
                return known[1]
            now = time.time_ns()
            if worktree and seen[1] < 64 * KIB:
                # An installed script names its own folder, and is the same tool in every worktree.
                found = digest.of_bytes(files.read(path).replace(os.fsencode(f"{worktree}/"), b"\0"))
            else:
                found = digest.of_file(os.path.realpath(path))
        except OSError:
            return ""
        if files.settled(seen, now):
            self._known[path] = seen, found
            self._learnt = True
        return found


def _identities(paths: list[str]) -> list[files.Identity]:
    try:
        return list(map(files.identity_of, map(os.stat, paths)))
    except OSError:
        return []


def differing(pinned: dict[str, str], current: dict[str, str]) -> list[str]:
    if pinned == current:
        return []
    return sorted(path for path in pinned.keys() | current.keys() if pinned.get(path) != current.get(path))
