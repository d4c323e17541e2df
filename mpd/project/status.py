"""`mpd status`: twelve facts, each from its own evidence. It answers in every state, a broken one too."""

from __future__ import annotations

import os

from mpd.checks import command, report, upkeep
from mpd.checks.plan import Planner
from mpd.checks.runner import PENDING, Runner, Subject
from mpd.config import source
from mpd.core import text, threads
from mpd.core.errors import BLOCKED, PASS, Refusal, explain
from mpd.core.record import TYPE_CHECKING
from mpd.core.result import Fact, Line
from mpd.delivery.facts import PushFacts
from mpd.trust import active as activation
from mpd.trust import launchers
from mpd.workflow import current
from mpd.workflow.pipeline import Pipeline

if TYPE_CHECKING:
    from collections.abc import Callable

    from mpd.candidate.capture import Candidate, Store
    from mpd.git.repository import Repository
    from mpd.trust.active import Active
    from mpd.workflow.budgets import Usage

FACTS = (
    *("worktree", "candidate", "gates", "validation", "archive", "commit"),
    *("push_authorization", "transfer", "parity", "readiness", "installation", "containment"),
)
UNKNOWN = "UNKNOWN"
_COLUMNS = 80
_OF_A_CHANGE = ("gates", "archive", "commit", "readiness")


class Status(Pipeline):
    policy: Fact = Fact(UNKNOWN, "")
    hooks: dict[str, str] = {}
    provenance: Fact = Fact(UNKNOWN, "")
    usage: Usage | None = None
    facts: dict[str, Fact] = {}
    checks: list[report.CheckRow] = []
    next_action: str | None = None

    @property
    def exit_code(self) -> int:
        return 0

    def lines(self) -> list[Line]:
        import textwrap

        states = set(self.hooks.values())
        hooks = Fact(min(states - {launchers.ACTIVE} or states), ", ".join(self.hooks))
        rows = {"policy": self.policy, "hooks": hooks, **self.facts, "provenance": self.provenance}
        if self.usage:
            rows["usage"] = Fact(self.usage.coverage, self.usage.described())
        width = max(len(fact.state) for fact in rows.values())
        shown = [
            Line("", line)
            for name, fact in rows.items()
            for line in textwrap.wrap(
                f"{name:18} {fact.state:{width}} {text.printable(fact.detail)}",
                _COLUMNS,
                subsequent_indent=" " * (20 + width),
                break_long_words=False,
                break_on_hyphens=False,
            )
        ]
        following = [Line("", f"Next: {self.next_action}")] if self.next_action and not self.problems else []
        return [*self.pipeline(), *shown, *following]

    def learn(self, name: str, find: Callable[[], Fact]) -> None:
        """What cannot be found out is UNKNOWN, with the reason among the problems."""
        try:
            self.facts[name] = find()
        except (Refusal, OSError) as error:
            self.add(problem := explain(error))
            self.facts[name] = Fact(UNKNOWN, problem.code)


def status(repo: Repository) -> Status:
    result = Status(facts=dict.fromkeys(FACTS, Fact("NONE", "")))
    worktree, push = threads.start(lambda: _worktree(repo)), threads.start(lambda: PushFacts(repo))
    record = activation.stored(repo)
    folder, installed = (record.hooks_folder, record.launchers) if record else ("", {})
    unlisted = UNKNOWN if not record and os.path.exists(activation.path(repo)) else "MISSING"
    result.hooks = dict.fromkeys(launchers.HOOKS, unlisted) | launchers.states(repo, folder, installed)
    try:
        active = activation.Active(repo)
    except Refusal as refusal:
        result.add(refusal.problem)
        state = "INACTIVE" if refusal.problem.code == "policy.inactive" else "DRIFTED"
        result.policy = Fact(state, refusal.problem.message)
        unknown = ("candidate", "validation", "containment", *(_OF_A_CHANGE if current.name(repo) else ()))
        result.facts |= dict.fromkeys(unknown, Fact(UNKNOWN, "needs an active policy"))
    else:
        _learn_under_policy(result, active)
    result.add(*upkeep.advice(repo.state))
    result.learn("worktree", worktree)
    result.learn("push_authorization", lambda: push().push_authorization())
    result.learn("transfer", lambda: push().transfer())
    result.learn("parity", lambda: push().parity())
    result.next_action = result.problems[0].fix if result.problems else _next_action(result.facts)
    return result


def _worktree(repo: Repository) -> Fact:
    rows = repo.paths("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    if conflicts := [row[3:] for row in rows if "U" in row[:2] or row[:2] in ("AA", "DD")]:
        return Fact("CONFLICTED", text.some(conflicts))
    counts = {
        "staged": sum(row[0] not in " ?" for row in rows),
        "unstaged": sum(row[1] not in " ?" for row in rows),
        "untracked": sum(row[0] == "?" for row in rows),
    }
    detail = ", ".join(f"{number:,} {word}" for word, number in counts.items() if number)
    return Fact("DIRTY", detail) if rows else Fact("CLEAN", f"at {repo.head[:7]}" if repo.head else "no commit yet")


def _learn_under_policy(result: Status, active: Active) -> None:
    result.policy = Fact("ACTIVE", f"{source.NAME} {active.record.policy_digest[:12]}")
    result.add(*launchers.problems(active.repo, result.hooks))
    result.add(*active.policy_warnings())
    with command.open_store(active) as store:
        capture = threads.start(lambda: command.working_tree(active, store))
        _learn_of_checks(result, active, capture)
        result.provenance = _provenance(active)
        if active.policy.deploy.target:
            result.learn("installation", lambda: _installation(active))
        if current.name(active.repo):
            result.facts |= dict.fromkeys(_OF_A_CHANGE, Fact(UNKNOWN, ""))
            result.learn("gates", lambda: _learn_of_change(result, active, store, capture))


def _learn_of_checks(result: Status, active: Active, capture: Callable[[], Candidate]) -> None:
    planner = Planner(active)

    def validation() -> Fact:
        names = [name for name, check in active.policy.checks.items() if check.on]
        runner = Runner(planner, Subject(capture()), names)
        runner.survey()
        surveyed = runner.result()
        result.checks = surveyed.checks
        result.add(*surveyed.problems)
        return _validation(active, surveyed.checks)

    result.learn("candidate", lambda: Fact("CAPTURED", f"{capture().digest[:12]}, the working tree"))
    result.learn("validation", validation)
    try:
        adapter = planner.adapter()
        result.facts["containment"] = Fact(adapter.containment, f"{adapter.name} on {active.record.host}")
    except Refusal as refusal:  # a problem only for the checks that need it, which have said so
        result.facts["containment"] = Fact(BLOCKED, refusal.problem.message)


def _learn_of_change(result: Status, active: Active, store: Store, capture: Callable[[], Candidate]) -> Fact:
    from mpd.workflow import budgets, facts
    from mpd.workflow import change as changes
    from mpd.workflow.situation import Situation

    with active.ledger() as ledger:
        change = changes.of_worktree(ledger, active.repo)
        if change is None:
            result.facts |= dict.fromkeys(_OF_A_CHANGE, Fact("NONE", ""))
            return result.facts["gates"]
        result.change, result.usage = change.name, budgets.usage(change.history)
        if journal := change.archiving:
            result.facts |= facts.of_archived(active.repo, ledger, change, journal)
        else:
            situation = Situation(active, store, change, capture())
            result.facts |= facts.of_open(ledger, situation)
            result.risk, result.gates = situation.seen.risk, situation.standings
            result.add(*situation.limits(situation.next) if situation.next else ())
    return result.facts["gates"]


def _installation(active: Active) -> Fact:
    from mpd.evidence import deployments

    return deployments.installation(active)


def _provenance(active: Active) -> Fact:
    rules = active.policy.attestations
    if rules.mode == "required":
        return Fact("REQUIRED", f"each gate needs the signature of {text.some(rules.issuers)}")
    return Fact("NOT DEPLOYED", "authenticated provenance is not required")


def _validation(active: Active, rows: list[report.CheckRow]) -> Fact:
    typed = [row for row in rows if active.policy.checks[row.name].argv and row.required]
    shell = [row.name for row in rows if active.policy.checks[row.name].shell]
    for state, wanted in (
        (BLOCKED, [row.name for row in typed if row.verdict == BLOCKED]),
        ("FAILED", [row.name for row in typed if row.reason == report.FAILED_BEFORE]),
        ("MISSING", [row.name for row in typed if row.verdict == PENDING]),
    ):
        if wanted:
            return Fact(state, f"no receipt for {text.some(wanted)}")
    if passed := [row.name for row in rows if (row.verdict, row.disposition) == (PASS, report.REUSED)]:
        return Fact("VALIDATED", f"receipts for {text.some(passed)}")
    if shell:
        return Fact("COOPERATIVE", f"only shell checks: {text.some(shell)}")
    return Fact("NO CHECKS", "no typed check applies")


def _next_action(facts: dict[str, Fact]) -> str | None:
    steps = (
        ("archive", ("OPEN",), "mpd next"),
        ("archive", ("READY", "INTERRUPTED"), "mpd archive --yes"),
        ("validation", ("MISSING",), "mpd check"),
        ("validation", ("FAILED",), "mpd log"),
        ("worktree", ("DIRTY",), "git commit"),
        ("transfer", ("NOT PUSHED",), "git push"),
        ("parity", ("UNCHECKED",), "mpd publish --verify"),
    )
    return next((action for name, states, action in steps if facts[name].state in states), None)
