"""Surveys files on disk."""

from __future__ import annotations

import os
import stat

from mpd.core import files
from mpd.core.errors import Refusal
from mpd.core.record import TYPE_CHECKING
from mpd.scan.batches import Reading, gather
from mpd.scan.reading import scan_file
from mpd.scan.survey import Survey, survey

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from mpd.git.repository import Repository
    from mpd.scan.engine import Engine, Hit

_WORTH_A_WORKER = 4


def below(arguments: Iterable[str]) -> Iterator[str]:
    """Each file and link in or at these paths, but for `.git`. Only a link that is named itself is followed."""
    for argument in arguments:
        path = os.path.realpath(argument)
        if os.path.isdir(path):
            for _, found in files.walk(path, lambda name: os.path.basename(name) != ".git"):
                if found.is_symlink() or found.is_file():
                    yield found.path
        elif os.path.isfile(path):
            yield path
        else:
            raise Refusal("scan.unreadable", "That is no file or folder.", "correct the path", where=argument)


def in_working_tree(repo: Repository) -> list[str]:
    """The tracked and the unignored ones."""
    listing = repo.start("ls-files", "-z", "--cached", "--others", "--exclude-standard").feed(b"")
    listed = dict.fromkeys(os.fsdecode(listing.output()).split("\0")[:-1])
    # Git only warns of these, and lists the rest.
    if closed := [line for line in listing.complaints() if "could not open directory" in line]:
        raise Refusal("scan.unreadable", "A folder cannot be read.", "make it readable, or ignore it", details=closed)
    modes = {path: (files.identity(f"{repo.root}/{path}") or (0,))[0] for path in listed}
    return [f"{repo.root}/{path}" for path, mode in modes.items() if stat.S_ISREG(mode) or stat.S_ISLNK(mode)]


def read(engine: Engine, paths: Iterable[str], base: str) -> Survey:
    """A path below `base` is reported relative to it."""
    names = {path: path.removeprefix(base.rstrip("/") + "/") for path in sorted(paths)}

    def scan(path: str, unopened: set[str]) -> list[Hit]:
        try:
            if os.path.islink(path):
                return engine.scan([os.fsencode(os.readlink(path))])
            return scan_file(engine, path, unopened, names[path])
        except OSError as error:
            raise Refusal("scan.unreadable", f"It cannot be read: {error.strerror}.", "make it readable") from None

    def work(batches: Iterator[list[str]], reading: Reading) -> None:
        for batch in batches:
            for path in batch:
                reading.take(path, scan, path)

    reading = gather(list(names), "file", work, work, _WORTH_A_WORKER)
    return survey(engine, reading, [("", name, path) for path, name in names.items()])
