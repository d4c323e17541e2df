"""Feeds git objects to the engine, each once however many paths it has."""

from __future__ import annotations

import os

from mpd.core import limits, workers
from mpd.core.errors import Refusal
from mpd.core.progress import Progress
from mpd.core.record import TYPE_CHECKING
from mpd.git import lfs
from mpd.git.objects import CHUNK_BYTES, Objects, from_copy
from mpd.scan.batches import Reading, gather

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

    from mpd.scan.engine import Engine, Hit
    from mpd.scan.survey import Place

WORTH_A_WORKER = 128
"""Fewer objects are not worth another git."""
_WORTH_HASHING = 32
"""For fewer blobs, git has read them all before the library of hashes has loaded."""


def only_paths(places: Iterable[Place]) -> dict[str, str]:
    """Each object with its only path, which is empty if it has none, or several.

    A file's versions come together, since they are deltas that git reads fastest so.
    """
    paths: dict[str, str] = {}
    versions: dict[str, list[str]] = {}
    for _, path, oid in places:
        versions.setdefault(path, []).append(oid)
        if paths.setdefault(oid, path) != path:
            paths[oid] = ""
    return {oid: paths[oid] for oids in versions.values() for oid in oids}


def scan_file(engine: Engine, path: str, unopened: set[str], name: str = "") -> list[Hit]:
    """With a `name`, the result holds for that path alone."""
    with open(path, "rb", buffering=0) as file:
        limits.BLOB_BYTES.enforce(size := os.fstat(file.fileno()).st_size)
        if size <= CHUNK_BYTES:
            return engine.scan_whole(file.read(), unopened, name)
        return engine.scan(iter(lambda: file.read(CHUNK_BYTES), b""), unopened)


class Reader:
    def __init__(self, load: Callable[[], Engine], objects: Objects) -> None:
        """The engine is loaded when it is first asked for, which can be while git works."""
        self.objects, self._load = objects, load
        self._engine: Engine | None = None
        self._lfs_store = ""
        self.imports: list[str] = []
        """Modules that the caller will need afterwards, the last one first."""

    def meanwhile(self) -> None:
        """Git has just been asked something, so this loads one thing that would otherwise be waited for later."""
        if self._engine is None:
            self._engine = self._load()
        elif self.imports:
            __import__(self.imports.pop())

    @property
    def engine(self) -> Engine:
        self._engine = self._engine or self._load()
        return self._engine

    def read(self, paths: Mapping[str, str], meanwhile: Callable[[], None] = lambda: None) -> Reading:
        """`paths` gives each object as `only_paths` does, and the result holds for those paths alone."""
        self._engine = self.engine  # it must load even for nothing, and before any worker starts

        def work(objects: Objects, batches: Iterator[list[str]], reading: Reading) -> None:
            for batch in batches:
                while batch:
                    batch = self._read_batch(objects, batch, paths, reading)

        def assist(batches: Iterator[list[str]], reading: Reading) -> None:
            with Objects(self.objects.repo) as objects:
                work(objects, batches, reading)

        return gather(list(paths), "object", lambda *turn: work(self.objects, *turn), assist, WORTH_A_WORKER, meanwhile)

    def read_checked_out(self, places: Sequence[Place]) -> Reading:
        """As `read`, for blobs that the working tree is likely to hold at those places."""
        paths, copies = only_paths(places), {oid: path for _, path, oid in places}
        if len(paths) < _WORTH_HASHING:
            return self.read(paths)
        repo, engine, reading = self.objects.repo, self.engine, Reading()
        with (
            workers.Ahead(lambda oid: from_copy(repo, copies[oid], oid), list(copies)) as blobs,
            Progress({}) as progress,
        ):
            progress.update("scan", reading.gauge(len(copies), "object"))
            engine.prepare()
            for oid, blob in zip(copies, blobs, strict=True):
                if blob is not None:
                    reading.take(oid, self._scan, len(blob), (blob,), paths.pop(oid))
        return reading.join(self.read(paths))

    def _read_batch(self, objects: Objects, batch: list[str], paths: Mapping[str, str], reading: Reading) -> list[str]:
        """Returns what is left of the batch, if an object was too large even to pass over."""
        stream = objects.stream(batch)
        if objects is self.objects:
            self.meanwhile()
        for done, ((oid, _, size), chunks) in enumerate(stream, 1):
            reading.take(oid, self._scan, size, chunks, paths[oid])
            if size > limits.BLOB_BYTES.most:
                objects.close()
                return batch[done:]
        return []

    def _scan(self, size: int, chunks: Iterable[bytes], path: str, unopened: set[str]) -> list[Hit]:
        limits.BLOB_BYTES.enforce(size)
        if size > CHUNK_BYTES:
            return self.engine.scan(chunks, unopened)
        blob = b"".join(chunks)
        hits = self.engine.scan_whole(blob, unopened, path)
        if size <= lfs.POINTER_BYTES and (target := lfs.pointed_at(blob)):
            self._lfs_store = self._lfs_store or lfs.store(self.objects.repo)
            if local := lfs.local_object(self._lfs_store, target):
                return hits + scan_file(self.engine, local, unopened)
            if not hits:
                message = "Its LFS content is not in this clone, so it cannot leave from here."
                raise Refusal("scan.not-scanned", message, "git lfs fetch --all", level="NOTE")
        return hits
