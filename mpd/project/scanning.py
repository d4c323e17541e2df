"""`mpd scan`. It needs no activation and no sandbox, and for paths no repository."""

from __future__ import annotations

import os

from mpd.config import frozen
from mpd.core import digest, text
from mpd.core.errors import NOTE, Problem, Refusal
from mpd.core.record import TYPE_CHECKING
from mpd.git import changes, refs, repository
from mpd.git.objects import Objects
from mpd.scan import engine, judgment, recent, staged
from mpd.scan.batches import Reading
from mpd.scan.reading import Reader
from mpd.scan.survey import survey
from mpd.trust import active

if TYPE_CHECKING:
    from collections.abc import Sequence

    from mpd.git.repository import Repository
    from mpd.scan.survey import Finding


class _Scanner:
    """The active policy's rules and allowlist; with none active, as in CI, those of the working one."""

    def __init__(self, repo: Repository | None) -> None:
        self._repo, self._record = repo, active.stored(repo) if repo else None
        try:
            if self._record and self._record.rules_stamp == engine.stamp():
                self._rules, self.secrets = self._record.rules, frozen.thaw(self._record.policy).secrets
                self.engine = engine.Engine(self._rules)
                return
        except Refusal:
            pass
        content = self._record.source if self._record else active.governing(repo) if repo else None
        self.secrets = frozen.thaw((("allow", []), ("exclude", []), ("rules", [])))
        if content is not None:
            from mpd.config import parse

            self.secrets = parse.parse(content).secrets
        self._rules, self.engine = engine.load([vars(rule) for rule in self.secrets.rules])

    def name(self, repo: Repository) -> str:
        """The hooks' own name for it where they would run, so that they reuse the history that it has read."""
        try:
            if (current := active.Active(repo)).record.rules == self._rules:
                return current.scanner
        except Refusal:
            pass
        return digest.of_chunks(self._rules)

    def reader(self, objects: Objects) -> Reader:
        return Reader(lambda: self.engine, objects)

    def noted(self, result: judgment.ScanResult) -> judgment.ScanResult:
        if self._repo:
            recent.note(self._repo.state, result.findings)
            result.add(*active.hook_warnings(self._repo, self._record))
        return result


def in_index(repo: Repository) -> judgment.ScanResult:
    listing = changes.start_staged(repo)
    with Objects(repo) as objects:
        scanner = _Scanner(repo)
        return scanner.noted(staged.scan(scanner.reader(objects), changes.staged(listing), scanner.secrets))


def in_history(repo: Repository, span: str | None = None) -> judgment.ScanResult:
    """`span` is a revision or a range. The default is every branch, tag and tracking ref, and HEAD."""
    from mpd.scan import history
    from mpd.scan.advice import HistoryAdvice

    wanted, known = refs.ends(repo, span)
    scanner = _Scanner(repo)
    with Objects(repo) as objects:
        peeled = history.peel(objects, [*wanted, *known])
        reader = scanner.reader(objects)
        seen = history.read(
            reader, [peeled[oid] for oid in wanted], [peeled[oid].oid for oid in known], scanner.name(repo)
        )
        advice = HistoryAdvice(reader, [oid for oid in (repo.head, *wanted) if oid])
        result = judgment.judge(seen, scanner.secrets, (), advice)
    if not known and os.path.exists(f"{repo.common_dir}/shallow"):
        message = "This clone is shallow, so its older history is NOT SCANNED."
        result.add(Problem("scan.not-scanned", message, "git fetch --unshallow", NOTE))
    return scanner.noted(result)


def in_text(repo: Repository, content: str, path: str) -> judgment.ScanResult:
    scanner = _Scanner(repo)
    reading = Reading({path: scanner.engine.scan([content.encode(errors="surrogatepass")])}, count=1)
    seen = survey(scanner.engine, reading, [("", path, path)])
    return judgment.judge(seen, scanner.secrets, (), lambda _: (["It is in the text."], "take it out"))


def on_disk(paths: Sequence[str]) -> judgment.ScanResult:
    """With no paths: the repository's tracked and unignored files, or outside one, this folder."""
    from mpd.scan import disk

    repo: Repository | None
    try:
        repo = repository.working()
    except Refusal as refusal:
        if not paths and refusal.problem.code != "repo.missing":
            raise
        repo = None
    scanner = _Scanner(repo)
    found = disk.in_working_tree(repo) if repo and not paths else disk.below(paths or ["."])
    seen = disk.read(scanner.engine, found, repo.root if repo else os.getcwd())
    result = judgment.judge(seen, scanner.secrets, (), _advice_on_disk)
    return scanner.noted(result)


def _advice_on_disk(finding: Finding) -> tuple[list[str], str]:
    log = text.command("git", "log", "--", finding.path or "")
    return ["It is in a file on disk."], f"take it out of the file, and revoke it if it was ever shared ({log})"
