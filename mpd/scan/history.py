"""Surveys every blob, commit and tag that is behind some tips, and remembers the history that it has read whole."""

from __future__ import annotations

from mpd.core import files, limits
from mpd.core.errors import NOTE, Problem, Refusal
from mpd.core.record import TYPE_CHECKING, Record
from mpd.git import changes
from mpd.git.objects import SUBMODULE, absent, root_trees
from mpd.scan.reading import WORTH_A_WORKER, only_paths
from mpd.scan.survey import Survey, survey

if TYPE_CHECKING:
    from collections.abc import Container, Iterator, Sequence

    from mpd.git.objects import Objects
    from mpd.scan.reading import Reader
    from mpd.scan.survey import Place

_REMEMBERED_TIPS = 256


class Tip(Record):
    """An object with its tags peeled off."""

    oid: str
    kind: str
    tags: list[str]


class History(Survey):
    removed: list[str] = []
    """The paths that these commits delete."""


class Scanned(Record):
    """Commits whose whole ancestry one scanner has read, and each place in it that was not simply clean."""

    scanner: str
    tips: list[str] = []
    places: list[Place] = []


def peel(objects: Objects, oids: Sequence[str]) -> dict[str, Tip]:
    tips = {oid: Tip(oid, "tag", []) for oid in oids}
    pending = list(tips.values())
    while pending:
        for tip, header in zip(pending, objects.describe([tip.oid for tip in pending]), strict=True):
            if header is None:
                raise Refusal("git.object-missing", "An object is not in this clone.", "git fetch", where=tip.oid)
            tip.kind = header[1]
        pending = [tip for tip in pending if tip.kind == "tag"]
        for tip, content in zip(pending, objects.read([tip.oid for tip in pending]), strict=True):
            tip.tags.append(tip.oid)
            limits.TAG_DEPTH.enforce(len(tip.tags), tip.tags[0])
            tip.oid = content.partition(b"\n")[0].removeprefix(b"object ").decode()
    return tips


def read(reader: Reader, tips: Sequence[Tip], known: Sequence[str], scanner: str, *, promised: bool = False) -> History:
    """`known` are commits whose history is left out, and `scanner` is a digest of the engine and its rules.

    With `promised`, a blob that this partial clone never fetched is a note instead of a block.
    """
    repo = reader.objects.repo
    heads = list(dict.fromkeys(tip.oid for tip in tips if tip.kind == "commit"))
    # Deepening a shallow clone gives old commits a new ancestry.
    scanner = f"{scanner} {files.read_if_present(f'{repo.common_dir}/shallow')!r}"
    scanned = _recall(reader.objects, scanner)
    commits = changes.commits(repo, heads, [*known, *scanned.tips], reader.meanwhile) if heads else {}
    outgoing = changes.commits(repo, heads, known) if heads and scanned.places else commits
    again = [place for place in scanned.places if place[0] in outgoing]
    lacking = dict.fromkeys(absent(repo, [*(tip.oid for tip in tips), *(f"^{oid}" for oid in known)]), promised)
    around = list({*outgoing, *(parent for parents in outgoing.values() for parent in parents)})
    if known and around:  # a file that was moved, and never fetched, is in the known history too
        lacking = dict.fromkeys(absent(repo, around, history=False), True) | lacking
    roots = root_trees(reader.objects, around) if lacking else {}
    treeless = {commit for commit, tree in roots.items() if tree in lacking}
    # Git cannot compare a commit with a tree that is not here, so its whole tree counts as new.
    whole = {oid: roots[oid] for oid, parents in commits.items() if treeless and treeless & {oid, *parents}}

    removed: set[str] = set()
    places: list[Place] = []

    def list_places() -> None:
        for place in _places(reader, tips, list(commits), whole, lacking, again, removed):
            places.append(place)
            if len(places) == changes.WORTH_COUNTING:
                changes.refuse_too_many(repo, heads, [*known, *scanned.tips])

    # Many commits are read while git compares them. A blob has to wait until its every path is known.
    early = dict.fromkeys(commits if len(commits) > 2 * WORTH_A_WORKER else (), "")
    reading = reader.read(early, list_places)
    rest = only_paths(place for place in places if place[2] not in early and place[2] not in lacking)
    limits.PUSH_OBJECTS.enforce(len(early) + len(rest))
    reading = reading.join(reader.read(rest))
    problems = {harmless: _lacking(harmless) for harmless in (True, False)}
    reading.unread |= {oid: problems[harmless] for oid, harmless in lacking.items()}
    marked = [place for place in reversed(places) if place[2] in reading.hits or place[2] in reading.unread]
    if commits and not known and not treeless:
        superseded = {parent for parents in commits.values() for parent in parents}
        frontier = [oid for oid in dict.fromkeys([*heads, *scanned.tips]) if oid not in superseded]
        kept = dict.fromkeys([*scanned.places, *(place for place in marked if place[0] in commits)])
        files.remember(_path(reader.objects), Scanned(scanner, frontier[:_REMEMBERED_TIPS], list(kept)).fields())
    seen = survey(reader.engine, reading, marked)
    if seen.findings and known and (recalled := [oid for oid in outgoing if oid not in commits]):
        removed |= {path for _, path, blob, _ in changes.introduced(repo, recalled) if not blob}
    return History(**seen.fields(), removed=sorted(removed))


def _places(
    reader: Reader,
    tips: Sequence[Tip],
    commits: list[str],
    whole: dict[str, str],
    lacking: Container[str],
    again: list[Place],
    removed: set[str],
) -> Iterator[Place]:
    """Newest first. `whole` gives the tree of each commit that is not to be compared with its parents."""
    objects = reader.objects
    found: list[Place] = []
    owned = [(commit, "tree", tree) for commit, tree in whole.items()]
    for tip in tips:
        found += [(tag, "", tag) for tag in tip.tags]
        owned.append((tip.tags[0] if tip.tags else tip.oid, tip.kind, tip.oid))
    # Gathered before any is yielded, since the reader that lists a tree also reads the blobs.
    for owner, kind, oid in owned:
        if kind == "blob" or oid in lacking:
            found.append((owner, "", oid))
        elif kind == "tree":
            from mpd.git import trees

            listed = trees.listing(objects, oid).items()
            found += [(owner, path, blob) for path, (mode, blob) in listed if mode != SUBMODULE]
    compared = [commit for commit in commits if commit not in whole]
    introduced = changes.introduced(objects.repo, compared) if compared else ()
    reader.meanwhile()
    yield from found
    yield from ((commit, "", commit) for commit in commits)
    for commit, path, blob, _ in introduced:
        if blob:
            yield commit, path, blob
        else:
            removed.add(path)
    yield from reversed(again)


def _path(objects: Objects) -> str:
    return f"{objects.repo.state}/cache/scanned-history"


def _recall(objects: Objects, scanner: str) -> Scanned:
    kept = files.recall(_path(objects))
    if not kept or kept.get("scanner") != scanner:
        return Scanned(scanner)
    tips = [header[0] for header in objects.describe(kept["tips"]) if header]
    return Scanned(scanner, tips, kept["places"])


def _lacking(promised: bool) -> Problem:
    if promised:
        return Problem("scan.not-scanned", "This partial clone never fetched it from there.", level=NOTE)
    message = "This partial clone lacks one of its versions, so it cannot be scanned."
    return Problem("git.object-missing", message, "git fetch --refetch --no-filter")
