"""Decides what each finding means: allowed, nothing new, or a refusal. No I/O."""

from __future__ import annotations

from mpd.core import globs, limits, text
from mpd.core.errors import FAIL, NOTE, Problem
from mpd.core.record import TYPE_CHECKING
from mpd.core.result import Result
from mpd.scan.survey import Finding

if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator

    from mpd.config.secrets import Allowance, Secrets
    from mpd.scan.survey import Survey

    Advice = Callable[[Finding], tuple[list[str], str]]
    """Says how a finding came to be there, and how to be rid of it."""

_SHOWN = 50
_LISTED = 3


class ScanResult(Result):
    findings: list[Finding] = []
    known: list[Finding] = []
    """Findings that publish nothing new."""
    suppressed: int = 0
    """How many the allowlist covers."""
    not_scanned: list[str] = []
    objects: int = 0

    def summary(self) -> str:
        values = len({finding.fingerprint for finding in self.findings})
        parts = [
            f"{text.count(values, 'secret') if values else 'no new secret' if self.known else 'no secret'}"
            f" in {text.count(self.objects, 'object')}",
            f"{self.suppressed:,} allowed" if self.suppressed else "",
            f"{len(self.not_scanned):,} NOT SCANNED" if self.not_scanned else "",
        ]
        return ", ".join(filter(None, parts))


def judge(seen: Survey, secrets: Secrets, known: Container[tuple[str, str]], advice: Advice) -> ScanResult:
    result = ScanResult(objects=seen.objects)
    first_commit: dict[tuple[str, str], str | None] = {}
    for finding in seen.findings:
        if first_commit.setdefault(finding.spot, finding.commit) != finding.commit:
            continue
        if any(allows(entry, finding) for entry in secrets.allow):
            result.suppressed += 1
        else:
            (result.known if finding.spot in known else result.findings).append(finding)
    unread = [_unread(problem, secrets) for problem in seen.unread]
    result.not_scanned = [problem.where for problem in unread if problem.level == NOTE]
    result.add(*_grouped(unread))

    by_value: dict[str, list[Finding]] = {}
    for finding in result.findings:
        by_value.setdefault(finding.fingerprint, []).append(finding)
    result.add(*(_refusal(same, advice) for same in list(by_value.values())[:_SHOWN]))
    if len(by_value) > _SHOWN:
        message = f"{len(by_value) - _SHOWN:,} more secrets are not shown."
        result.add(Problem("secret.more", message, "mpd scan --json lists every finding", FAIL))
    if result.known:
        places = text.some(dict.fromkeys(map(place, result.known)))
        message = f"{text.count(len(result.known), 'old finding')}, which this publishes no further: {places}."
        result.add(Problem("secret.known", message, "revoke any that is still live", NOTE))
    return result


def allows(entry: Allowance, finding: Finding) -> bool:
    """Every condition that the entry gives must hold."""
    return (
        entry.fingerprint in (None, finding.fingerprint)
        and entry.rule in (None, finding.rule)
        and (not entry.path or (finding.path is not None and globs.matcher(entry.path)(finding.path)))
    )


def place(finding: Finding) -> str:
    if finding.path is None:
        return f"message of {finding.commit[:7]}" if finding.commit else f"message:{finding.line}"
    return f"{finding.path}{'!' * bool(finding.member)}{finding.member}:{finding.line}"


def _unread(problem: Problem, secrets: Secrets) -> Problem:
    if problem.level == NOTE:
        return problem.replace(message=f"NOT SCANNED. {problem.message}")
    if problem.code.startswith(("git.", "system.")):
        return problem
    for entry in secrets.exclude:
        if globs.matcher([entry.path])(problem.where):
            message = f"NOT SCANNED. {problem.message} The policy excludes it: {entry.reason}"
            return Problem("scan.not-scanned", message, level=NOTE, where=problem.where)
    fix = "unpack or shrink it; or list its path, with a reason, under [[secrets.exclude]] in mpd.toml"
    return problem.replace(fix=fix) if problem.fix == limits.BLOB_BYTES.fix else problem


def _grouped(problems: list[Problem]) -> Iterator[Problem]:
    """A partial clone may lack a version of every file, which is one thing to say."""
    alike: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        alike.setdefault((problem.level, problem.message), []).append(problem)
    for group in alike.values():
        yield from group if len(group) <= _LISTED else [group[0].replace(where=text.some([p.where for p in group]))]


def _refusal(same: list[Finding], advice: Advice) -> Problem:
    first = same[0]
    (story, *more), fix = advice(first)
    by_path: dict[str | None, dict[str, None]] = {}
    for finding in same:
        if place(finding) != place(first):
            by_path.setdefault(finding.path, {})[place(finding)] = None
    others = [f"Also at {text.some(places)}" for places in by_path.values()]
    allow = f'Not a secret?  mpd allow {first.fingerprint} --reason "..."'
    where = f"{place(first)}  {first.rule}  {first.masked}"
    return Problem("secret.found", story, fix, FAIL, where, [*others, *more, allow])
