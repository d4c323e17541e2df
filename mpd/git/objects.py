"""Reads any number of objects through one `git cat-file`."""

from __future__ import annotations

import os
import stat

from mpd.core.errors import Refusal
from mpd.core.limits import MIB
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Self

    from mpd.git.process import Process
    from mpd.git.repository import Repository

    Header = tuple[str, str, int]
    """An object's id, type and size."""

CHUNK_BYTES = 8 * MIB
_FEW = 8
_SETTINGS = ("core.deltaBaseCacheLimit=16m", "core.packedGitWindowSize=32m", "core.packedGitLimit=160m")
"""The delta cache stays in the processor's own, and git never maps a huge pack whole."""
_LARGE_PAGES = {"GLIBC_TUNABLES": f"glibc.malloc.hugetlb=1:glibc.malloc.top_pad={4 * MIB}"}
"""Git otherwise spends a fifth of its time on page faults, as its cache fills."""
FILE, EXECUTABLE, SYMLINK, SUBMODULE, FOLDER = 0o100644, 0o100755, 0o120000, 0o160000, 0o40000


class Objects:
    """Serves one request at a time, so each thread needs its own."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._process: Process | None = None

    def start(self) -> Process:
        """Optional: lets git get ready before the first request."""
        if not self._process:
            repo = self.repo.replace(environment=_LARGE_PAGES | self.repo.environment)
            self._process = repo.start("cat-file", "--batch-command", "--buffer", settings=_SETTINGS)
        return self._process

    def describe(self, names: Sequence[str]) -> list[Header | None]:
        """What each revision names, or None. Names hold no line break."""
        if not names:
            return []
        process = self._ask("info", names)
        return [self._header(process) for _ in names]

    def stream(self, oids: Sequence[str]) -> Iterator[tuple[Header, Iterator[bytes]]]:
        """Each object in order, with its bytes in chunks. Git is asked at once. A missing or cut one raises."""
        if len(oids) > _FEW:
            self.start().widen()
        return self._answers(self._ask("contents", oids), oids) if oids else iter(())

    def _answers(self, process: Process, oids: Sequence[str]) -> Iterator[tuple[Header, Iterator[bytes]]]:
        try:
            for oid in oids:
                header = self._header(process)
                if header is None:
                    raise Refusal("git.object-missing", "An object is not in this clone.", "git fetch", where=oid)
                chunks = _chunks(process, header[2])
                yield header, chunks
                for _ in chunks:
                    pass
        except BaseException:
            # Unread answers would be taken for those of the next request.
            self.close()
            raise

    def read(self, oids: Sequence[str]) -> list[bytes]:
        return [b"".join(chunks) for _, chunks in self.stream(oids)]

    def dismiss(self) -> None:
        """Lets git begin to end, for a caller that will ask nothing more and has other work before `close`."""
        if self._process:
            self._process.send(b"", last=True)

    def close(self) -> None:
        if self._process:
            self._process.send(b"", last=True)
            self._process.close()
            self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, verb: str, names: Sequence[str]) -> Process:
        # git answers nothing before `flush`, so a request of any length cannot deadlock.
        process = self.start()
        process.send(os.fsencode("".join([f"{verb} {name}\n" for name in names]) + "flush\n"))
        return process

    def _header(self, process: Process) -> Header | None:
        line = process.stdout.readline()
        if not line.endswith(b"\n"):
            self._process = None
            raise process.failure()
        words = line.decode("latin-1").split(" ")
        return (words[0], words[1], int(words[2])) if len(words) == 3 and words[2][:-1].isdecimal() else None


def _chunks(process: Process, size: int) -> Iterator[bytes]:
    while size:
        wanted = size if size < CHUNK_BYTES else CHUNK_BYTES
        if len(chunk := process.stdout.read(wanted)) != wanted:
            raise process.failure()
        size -= wanted
        yield chunk
    if process.stdout.read(1) != b"\n":
        raise process.failure()


def from_copy(repo: Repository, path: str, oid: str) -> bytes | None:
    """A small blob from the working tree, if the file there hashes to its id. Git inflates it eight times slower."""
    from _hashlib import new

    try:
        descriptor = os.open(f"{repo.root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            plain = stat.S_ISREG(status.st_mode) and status.st_size <= CHUNK_BYTES
            content = os.read(descriptor, status.st_size) if plain else b""
        finally:
            os.close(descriptor)
    except OSError:
        return None
    state = new(repo.object_format, b"blob %d\0" % len(content), usedforsecurity=False)
    state.update(content)
    return content if state.hexdigest() == oid else None


def absent(repo: Repository, revisions: Iterable[str], *, history: bool = True) -> set[str]:
    """The objects that a partial clone was promised but lacks. Asking `cat-file` for one ends git 2.39."""
    if not is_partial(repo):
        return set()
    stdin = "".join(f"{revision}\n" for revision in revisions).encode()
    options = ("--objects", "--quiet", "--missing=print", *(() if history else ("--no-walk",)))
    listed = repo.run("rev-list", *options, "--stdin", stdin=stdin)
    return {line[1:] for line in listed.decode().split() if line[0] == "?"}


def unfetched(repo: Repository, oids: Iterable[str]) -> set[str]:
    """As `absent`, for blobs that no tree holds yet. It lists every object in the clone, so it is slow."""
    if not is_partial(repo):
        return set()
    listing = repo.start("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)").feed(b"")
    return set(oids).difference(line.decode() for line in listing.records(b"\n"))


def root_trees(objects: Objects, commits: Sequence[str]) -> dict[str, str]:
    """Read from the commits themselves, since a partial clone may lack the trees."""
    return {
        oid: next(chunks)[5 : 5 + len(oid)].decode()
        for (oid, kind, _), chunks in objects.stream(commits)
        if kind == "commit"
    }


def is_partial(repo: Repository) -> bool:
    packs = f"{repo.objects}/pack"
    return os.path.isdir(packs) and any(name.endswith(".promisor") for name in os.listdir(packs))
