"""The activation that the owner made, and the proof that it still stands. Lean, since every hook starts here."""

from __future__ import annotations

import marshal
import os

from mpd.config import frozen, source
from mpd.core import files, limits, text
from mpd.core.errors import ACTIVATE, NOTE, Problem, Refusal
from mpd.core.record import TYPE_CHECKING, Record
from mpd.core.threads import Stop
from mpd.git import refs
from mpd.git.objects import Objects
from mpd.trust import coordinator, launchers, pins

if TYPE_CHECKING:
    from typing import Any

    from mpd.config.policy import Policy
    from mpd.git.repository import Repository
    from mpd.ledger.store import Ledger
    from mpd.scan.engine import Engine
    from mpd.scan.search import Compiled

REFS = "refs/mpd/policy"


class Activation(Record):
    """All the slow work, done once. It is written by one rename, and a new activation can always rebuild it."""

    commit: str
    policy_digest: str
    executable_digest: str
    coordinator_digest: str
    source: bytes
    policy: Any
    """Frozen."""
    rules: Compiled
    rules_stamp: list[files.Identity]
    coordinator: dict[str, str]
    hooks_folder: str
    launchers: dict[str, bytes]
    host: str
    accepted_hosts: list[str]
    sandbox: dict[str, str]
    """The pin of the adapter's program, if it has one that was found."""
    verifier: dict[str, str]
    """The pin of ssh-keygen, if it was found."""
    tools: dict[str, list[dict[str, Any]]]
    """For each check, the toolchains that the owner accepted, newest first."""
    path: list[str]
    """The owner's PATH, for shell checks."""
    versions: dict[str, str]
    """What each pinned digest said its version is."""
    known_policies: list[str]
    """The digests of all that were ever activated here."""


def path(repo: Repository) -> str:
    return f"{repo.state}/active"


def stored(repo: Repository) -> Activation | None:
    """Unverified. None if there is none, or if it is unreadable or another release's."""
    try:
        with open(path(repo), "rb", buffering=0) as file:
            fields = marshal.loads(marshal.load(file))
            size, table = fields["rules"]
            fields["rules"] = database, _ = file.read(), table
    except (OSError, EOFError, ValueError, TypeError, LookupError):
        return None
    return Activation(**fields) if tuple(fields) == Activation._fields and len(database) == size else None


def serialized(record: Activation) -> bytes:
    """The database is most of it, and stands apart so that reading it takes no second copy."""
    database, table = record.rules
    return marshal.dumps(marshal.dumps(record.fields() | {"rules": (len(database), table)})) + database


def governing(repo: Repository) -> bytes | None:
    """The policy where `stored` has none: the trust ref's, or with no sign of an activation, the working one."""
    commits = [oid for name, oid in refs.direct(refs.start_listing(repo, REFS)).items() if name == f"{REFS}/{oid}"]
    if not commits and not os.path.exists(path(repo)):
        return source.working(repo)
    with Objects(repo) as objects:
        if len(commits) != 1 or (content := source.in_trees(objects, commits)[0]) is None:
            raise _inactive(repo)
    return content


def hook_warnings(repo: Repository, record: Activation | None = None) -> list[Problem]:
    """For a command that needs no activation: notes on hooks that git would no longer run."""
    record = record or stored(repo)
    states = launchers.states(repo, record.hooks_folder, record.launchers) if record else {}
    return [problem.replace(level=NOTE) for problem in launchers.problems(repo, states)]


class Active:
    """Raises unless the coordinator and the trust ref are as activated. Tools and the host are checked on use."""

    def __init__(self, repo: Repository) -> None:
        record = stored(repo)
        if record is None:
            raise _inactive(repo)
        self.repo, self.record = repo, record
        self.stop = Stop()
        """Ends whatever runs under this authority."""
        self.pins = pins.Pins(repo.state)
        changed = pins.differing(record.coordinator, coordinator.digests(self.pins))
        self.pins.save()
        self.policy: Policy = frozen.thaw(record.policy)
        self._engine: Engine | None = None
        if not refs.holds(repo, f"{REFS}/{record.commit}", record.commit):
            message = "The ref that holds the active policy is missing, moved or symbolic."
            raise Refusal("policy.trust-ref", message, ACTIVATE, where=f"{REFS}/{record.commit}", needs_owner=True)
        if changed:
            message = f"mpd itself has changed since activation: {text.some(changed)}."
            raise Refusal("coordinator.drift", message, ACTIVATE, needs_owner=True)

    @property
    def engine(self) -> Engine:
        from mpd.scan.engine import Engine

        self._engine = self._engine or Engine(self.record.rules)
        return self._engine

    @property
    def scanner(self) -> str:
        """Stands for the engine together with its rules."""
        return f"{self.record.coordinator_digest} {frozen.freeze(self.policy.secrets.rules)}"

    def ledger(self) -> Ledger:
        from mpd.ledger.store import Ledger

        return Ledger(self.repo.state)

    def warnings(self, running: str = "") -> list[Problem]:
        """What every command tells the owner of. A drifted launcher also blocks its own hook, if `running`."""
        states = launchers.states(self.repo, self.record.hooks_folder, self.record.launchers)
        blocking = "hooks.drifted" if states.get(running) == "DRIFTED" else ""
        notes = [p if p.code == blocking else p.replace(level=NOTE) for p in launchers.problems(self.repo, states)]
        return notes + self.policy_warnings()

    def policy_warnings(self) -> list[Problem]:
        working = files.read_if_present(source.working_path(self.repo), limits.POLICY_BYTES.most)
        if working is None or source.normal(working) == self.record.source or self.knows(working):
            return []
        message = "It differs from the active policy, which still governs."
        return [Problem("policy.edited", message, ACTIVATE, NOTE, source.NAME, needs_owner=True)]

    def knows(self, policy: bytes | None) -> bool:
        """Whether a subject that holds this policy, or none, may be judged under the active one."""
        return policy in (None, self.record.source) or source.digest_of(policy or b"") in self.record.known_policies

    def unknown_policy(self, policy: bytes | None, where: str, commit: str = "") -> Problem | None:
        """What stops a subject that holds this policy. A private one stands in for whatever the project holds."""
        if self.knows(policy) or os.path.exists(source.private_path(self.repo)):
            return None
        fix = f"{ACTIVATE} --commit {commit[:12]}" if commit else ACTIVATE
        return Problem(
            "policy.drift", "It holds a policy that was never activated here.", fix, where=where, needs_owner=True
        )


def _inactive(repo: Repository) -> Refusal:
    if os.path.exists(path(repo)):
        message = "The activation is damaged, or was made by another release of mpd."
        return Refusal("coordinator.drift", message, ACTIVATE, needs_owner=True)
    fix = ACTIVATE if os.path.exists(source.working_path(repo)) else "mpd init"
    return Refusal("policy.inactive", "No policy is active in this clone.", fix, needs_owner=True)
