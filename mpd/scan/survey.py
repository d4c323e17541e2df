"""What a scan saw and where, before anyone judges it."""

from __future__ import annotations

from mpd.core.errors import Problem
from mpd.core.record import TYPE_CHECKING, Record
from mpd.git.objects import SUBMODULE, absent, root_trees

if TYPE_CHECKING:
    from collections.abc import Iterable

    from mpd.git.objects import Objects
    from mpd.scan.batches import Reading
    from mpd.scan.engine import Engine
    from mpd.scan.reading import Reader

    Place = tuple[str, str, str]
    """A commit or tag (empty outside history), a path (empty for its message), and the object there."""


class Finding(Record):
    rule: str
    path: str | None
    """None in a commit's or tag's message."""
    line: int
    commit: str | None
    """The commit that brought it, or the tag."""
    fingerprint: str
    masked: str
    member: str = ""
    """Where inside an archive."""

    @property
    def spot(self) -> tuple[str, str]:
        """The same value in the same file is one finding, in however many commits."""
        return self.fingerprint, self.path or f"\0{self.commit}"


class Survey(Record):
    findings: list[Finding] = []
    unread: list[Problem] = []
    """Each with its path as `where`."""
    objects: int = 0


def survey(engine: Engine, reading: Reading, places: Iterable[Place]) -> Survey:
    """`places` come oldest first."""
    findings, unread = [], {}
    for commit, path, oid in places:
        for hit in reading.hits.get(oid, ()):
            if engine.applies(hit, path):
                facts = hit.rule, path or None, hit.line, commit or None, hit.fingerprint, hit.masked, hit.member
                findings.append(Finding(*facts))
        if problem := reading.unread.get(oid):
            unread[path, problem.level] = problem.replace(where=path or commit)
    return Survey(findings, list(unread.values()), reading.count)


def held(reader: Reader, findings: list[Finding], bases: Iterable[str], removed: Iterable[str]) -> set[tuple[str, str]]:
    """The spots whose value one of `bases` holds already: in the same file, or in a file that is now removed."""
    if not findings:
        return set()
    removed = set(removed)
    # A name with a line break cannot be asked for, so its findings count as new.
    paths = [path for path in {*removed, *(f.path for f in findings if f.path)} if not {"\n", "\r"} & set(path)]
    blobs = _blobs(reader.objects, list(bases), paths)
    hits = reader.read({oid: "" for _, oid in blobs}).hits
    old = {(hit.fingerprint, path) for path, oid in blobs for hit in hits.get(oid, ())}
    moved = {fingerprint for fingerprint, path in old if path in removed}
    return {
        finding.spot for finding in findings if finding.spot in old or (finding.path and finding.fingerprint in moved)
    }


def _blobs(objects: Objects, bases: list[str], paths: list[str]) -> set[tuple[str, str]]:
    """Each path with each blob that the bases hold there, if this clone has it."""
    lacking = absent(objects.repo, bases, history=False) if bases else set()
    if not lacking:
        asked = [(base, path) for base in bases for path in paths]
        headers = zip(asked, objects.describe([f"{base}:{path}" for base, path in asked]), strict=True)
        return {(path, header[0]) for (_, path), header in headers if header and header[1] == "blob"}
    from mpd.git import trees

    listings = (trees.listing(objects, tree) for tree in root_trees(objects, bases).values() if tree not in lacking)
    entries = ((path, *listing[path]) for listing in listings for path in paths if path in listing)
    return {(path, oid) for path, mode, oid in entries if mode != SUBMODULE and oid not in lacking}
