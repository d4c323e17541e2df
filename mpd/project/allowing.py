"""`mpd allow`: one reasoned allowlist entry, or the acknowledgement of what a remote already holds."""

from typing import Any

import tomlkit
from tomlkit.items import Array

from mpd.core import globs, text
from mpd.core.consent import Ask
from mpd.core.errors import NOTE, Problem, Refusal
from mpd.core.result import Line, Result
from mpd.delivery import published
from mpd.git import remotes
from mpd.git.objects import Objects
from mpd.git.repository import Repository
from mpd.project import policy
from mpd.project.preview import Preview
from mpd.scan import history, judgment, recent
from mpd.scan.reading import Reader
from mpd.scan.survey import Finding
from mpd.trust.active import Active


class Acknowledged(Result):
    findings: list[Finding] = []
    destinations: list[str] = []

    def lines(self) -> list[Line]:
        return [Line("", f"{judgment.place(found)}  {found.rule}  {found.masked}") for found in self.findings]

    def summary(self) -> str:
        findings = text.count(len(self.findings), "published finding")
        return f"{findings} will not stop a push to {text.some(self.destinations)}"


def finding(repo: Repository, fingerprint: str, reason: str, yes: bool, ask: Ask | None) -> Preview:
    """The entry names the paths where the value was just found, so that it covers no other."""
    if not reason.strip():
        raise Refusal("usage.invalid", "The reason is empty.", 'say why it is no secret: --reason "..."')
    paths = recent.paths(repo.state, fingerprint)
    if not paths:
        raise Refusal("allow.unknown", "No recent scan reported that fingerprint.", "mpd scan, or mpd scan --history")
    entry: dict[str, Any] = {"fingerprint": fingerprint}
    patterns = [globs.literal(path) for path in paths if path]
    if len(patterns) == len(paths):
        entry["path"] = patterns[0] if len(patterns) == 1 else patterns
    entry["reason"] = text.printable(reason)

    def append(document: Any) -> None:
        entries = document.setdefault("secrets", tomlkit.table(is_super_table=True)).setdefault("allow", tomlkit.aot())
        table = tomlkit.inline_table() if isinstance(entries, Array) else tomlkit.table()
        table.update(entry)
        entries.append(table)

    return policy.amend(repo, append, yes, ask, ["allow", fingerprint, "--reason", reason])


def already_published(active: Active, remote: str, to: str | None) -> Acknowledged:
    """Only the remote's own listing counts: a tracking ref may hold what the remote has since purged."""
    repo, result = active.repo, Acknowledged(notes=active.warnings())
    for url in remotes.urls(repo, remote, push=to is None):
        destinations = [remotes.public(found) for found in (remotes.urls(repo, to, push=True) if to else [url])]
        listed = remotes.listing(repo, url)
        with Objects(repo) as objects:
            here = {header[0] for header in objects.describe(list(set(listed.values()))) if header}
            reader = Reader(lambda: active.engine, objects)
            tips = list(history.peel(objects, sorted(here)).values())
            found = history.read(reader, tips, [], active.scanner, promised=True).findings
        with active.ledger() as ledger:
            for destination in destinations:
                published.record(ledger, destination, remotes.public(url), found)
        result.findings += {found.spot: found for found in reversed(found)}.values()
        result.destinations += destinations
        if unseen := [ref for ref, oid in listed.items() if ref.startswith("refs/heads/") and oid not in here]:
            message = "This clone has not seen these tips, so their history is not covered."
            fix = f"{text.command('git', 'fetch', remotes.public(remote))}, then run this again"
            result.add(Problem("allow.unfetched", message, fix, NOTE, text.some(unseen)))
    return result
