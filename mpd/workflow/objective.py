"""The objective half of a gate: its checks, the secret scan at `security-code`, and the deployment at `deploy`."""

from __future__ import annotations

from mpd.checks import provisions
from mpd.checks.plan import Planner
from mpd.checks.report import REUSED, SKIPPED, CheckResult
from mpd.checks.runner import Runner, Subject
from mpd.core import text
from mpd.core.errors import ACTIVATE, BLOCKED, FAIL, NOTE, PASS, Problem, Refusal, explain
from mpd.core.record import TYPE_CHECKING
from mpd.git.objects import SUBMODULE, Objects
from mpd.scan import judgment, recent, survey
from mpd.scan.reading import Reader
from mpd.workflow import standing
from mpd.workflow.lanes import DEPLOY, HIGH

if TYPE_CHECKING:
    from typing import Any

    from mpd.workflow.change import Attempt
    from mpd.workflow.lanes import Stage
    from mpd.workflow.situation import Situation

JUDGES_OF_CODE = ("build", "security-code", "test")


class Evaluation(CheckResult):
    built: dict[str, dict[str, Any]] = {}


def run(situation: Situation, stage: Stage) -> Evaluation:
    active = situation.active
    subject = Subject(situation.seen.candidate, against=[situation.seen.base])
    runner = Runner(Planner(active), subject, situation.checks(stage), provisions.lanes(active), "never reused here")
    result = Evaluation(**runner.run().fields())
    if (ruling := runner.rulings.get(active.policy.deploy.check or "")) and ruling.receipt:
        from mpd.evidence import releases

        result.built = releases.manifest(active.repo.state, ruling.receipt.outputs)
    if stage.security:
        scanned = _scan(situation)
        result.add(*scanned.notes, *scanned.problems)
        if situation.risk == HIGH and not active.policy.security.full:
            message = "The gitleaks, Semgrep and dependency audit lanes are not configured, and did not run."
            fix = f"add `full = true` under [security] in mpd.toml, then: {ACTIVATE}"
            result.add(Problem("security.not-configured", message, fix, NOTE, needs_owner=True))
    if stage.name == DEPLOY:
        _deploy(situation, result)
    return result


def recorded(attempt: Attempt, result: Evaluation) -> Attempt:
    """`attempt` as its checks leave it."""
    receipts = {row.name: row.receipt or row.disposition for row in result.checks if row.disposition != SKIPPED}
    reused = [row.name for row in result.checks if row.disposition == REUSED]
    attempt = attempt.replace(candidate=result.candidate, receipts=receipts, reused=reused, built=result.built)
    if result.verdict == PASS:
        return attempt
    failure_class = {FAIL: "test" if attempt.phase == "test" else "product", BLOCKED: "infrastructure"}[result.verdict]
    return attempt.replace(verdict=result.verdict, failure_class=failure_class, conditions=[])


def carry(
    situation: Situation, stages: list[Stage], *, recheck: bool = False
) -> tuple[list[Attempt], list[Evaluation]]:
    """Takes passed gates over to a Candidate whose documentation has changed, so that all judge the same one.

    Their judgments stand, since the code is the same. Their checks run again only if they read what changed. With
    `recheck`, those already on this Candidate must show that their receipts still stand.
    """
    attempts, results = [], []
    for stage in stages:
        last = standing.last_verdict(situation.change, stage.name)
        if stage.name not in JUDGES_OF_CODE or last is None:
            continue
        moved = (last.candidate or {}).get("digest") != situation.seen.candidate.digest
        if moved or recheck:
            results.append(result := run(situation, stage))
            if moved or result.problems:
                attempts.append(recorded(last.carried_to(situation.seen.tree), result))
            if result.problems:
                break
    return attempts, results


def _deploy(situation: Situation, result: Evaluation) -> None:
    from mpd.workflow import deploy

    try:
        done = deploy.perform(situation.active, situation.change, situation.seen.candidate.digest)
        result.add(Problem("deploy.done", f"{done.state}: {done.detail}.", level=NOTE))
    except (Refusal, OSError) as error:
        result.add(explain(error))


def _scan(situation: Situation) -> judgment.ScanResult:
    active, seen = situation.active, situation.seen
    places = [("", path, found.oid) for path, found in seen.changed.items() if found.mode not in (0, SUBMODULE)]
    with Objects(situation.store.repo) as objects:
        reader = Reader(lambda: active.engine, objects)
        found = survey.survey(active.engine, reader.read({oid: "" for _, _, oid in places}), places)
        known = survey.held(
            reader, found.findings, [seen.base], [p for p, held in seen.changed.items() if not held.mode]
        )
    result = judgment.judge(found, active.policy.secrets, known, _advice)
    recent.note(active.repo.state, result.findings)
    return result


def _advice(finding: survey.Finding) -> tuple[list[str], str]:
    return ["This change brings it in."], f"take it out of {text.command(finding.path or '')}"
