"""Scans what the index would commit."""

from __future__ import annotations

import os

from mpd.core import files, text
from mpd.core.errors import NOTE, Problem, Refusal
from mpd.core.record import TYPE_CHECKING
from mpd.git.objects import unfetched
from mpd.scan import judgment, survey

if TYPE_CHECKING:
    from mpd.config.secrets import Secrets
    from mpd.git.changes import Change
    from mpd.git.repository import Repository
    from mpd.scan.batches import Reading
    from mpd.scan.reading import Reader


def scan(reader: Reader, changes: list[Change], secrets: Secrets) -> judgment.ScanResult:
    repo = reader.objects.repo
    places = [("", path, blob) for _, path, blob, _ in changes if blob]
    seen = survey.survey(reader.engine, _read(reader, places), places)
    removed = [path for _, path, blob, _ in changes if not blob]
    known = survey.held(reader, seen.findings, _parents(repo), removed) if seen.findings else set()
    return judgment.judge(seen, secrets, known, _advice)


def _read(reader: Reader, places: list[survey.Place]) -> Reading:
    """A merge in a sparse, partial clone stages blobs that were never fetched."""
    try:
        return reader.read_checked_out(places)
    except Refusal as refusal:
        blobs = (blob for _, _, blob in places)
        if not refusal.problem.code.startswith("git.") or not (lacking := unfetched(reader.objects.repo, blobs)):
            raise
    reading = reader.read_checked_out([place for place in places if place[2] not in lacking])
    note = Problem("scan.not-scanned", "This partial clone never fetched it.", level=NOTE)
    return reading.replace(unread=reading.unread | dict.fromkeys(lacking, note))


def _parents(repo: Repository) -> list[str]:
    """A merge that had conflicts names its other parents in a file, and a clean one in the environment."""
    merging = (files.read_if_present(f"{repo.git_dir}/MERGE_HEAD") or b"").decode(errors="replace").split()
    announced = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    return [oid for oid in (repo.head, *merging, *announced) if oid.isalnum()]


def _advice(finding: survey.Finding) -> tuple[list[str], str]:
    add = text.command("git", "add", "--", finding.path or "")
    return ["It is staged, and not committed yet."], f"take it out of the file, then: {add}"
