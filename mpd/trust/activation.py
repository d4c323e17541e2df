"""Makes a confirmed proposal the active one, and ends an activation."""

import compileall
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mpd.candidate import quarantine
from mpd.config import frozen, source
from mpd.core import bundle, data, files
from mpd.core.errors import Problem, Refusal
from mpd.core.record import Record, plain
from mpd.git import commits, refs
from mpd.git.repository import Repository
from mpd.ledger.store import Ledger
from mpd.scan import engine
from mpd.trust import active, events, hookfiles, installation, teamlock
from mpd.trust.active import REFS, Activation
from mpd.trust.proposal import FROZEN_SUBJECT, Proposal
from mpd.trust.toolchain import Toolchain

_ACCEPTED_TOOLCHAINS = 16
_IN_THE_LEDGER = ("commit", "policy_digest", "executable_digest", "coordinator_digest", "host")


class PolicyFile(Record):
    """A policy that mpd writes as part of activating it."""

    path: str
    content: bytes
    replacing: bytes | None


def activate(repo: Repository, proposal: Proposal, accept_host: str, to_write: PolicyFile | None) -> list[Problem]:
    """Returns notes.

    The launchers go in first and the record last, so a kill in between leaves hooks that block, and name their fix.
    """
    stamp, (rules, _) = engine.stamp(), engine.load([rule.model_dump() for rule in proposal.policy.secrets.rules])
    compileall.compile_dir(f"{data.PACKAGE}/sandbox/inside", quiet=2)  # the helper cannot write its own bytecode
    bundle.write()
    launchers = installation.texts(proposal.policy.commit_message is not None)

    with files.Lock(f"{repo.state}/activation.lock"), _uninterrupted():
        before = active.stored(repo)
        if to_write and files.read_if_present(to_write.path) != to_write.replacing:
            raise Refusal("policy.edited", "It was edited meanwhile.", "run the command again", where=to_write.path)
        with Ledger(repo.state) as ledger:
            history = [event.body["policy_digest"] for event in ledger.events(events.ACTIVATION)]
        quarantine.lock(repo.state).close()
        if proposal.frozen:
            commits.of_file(repo, source.NAME, proposal.source, FROZEN_SUBJECT)
        repo.run("update-ref", "--no-deref", f"{REFS}/{proposal.commit}", proposal.commit)
        try:
            folder, notes = installation.install(repo, launchers)
        except BaseException:
            if not os.path.exists(active.path(repo)):
                _end(repo)
            raise
        record = _record(
            proposal,
            before,
            accept_host,
            history,
            rules=rules,
            rules_stamp=stamp,
            hooks_folder=folder,
            launchers=launchers,
        )
        with Ledger(repo.state) as ledger:
            ledger.append(
                events.ACTIVATION, record.policy_digest, {name: getattr(record, name) for name in _IN_THE_LEDGER}
            )
            if not os.path.exists(active.path(repo)) or not history:
                events.note_earlier_pushes(repo, ledger)
        if to_write:
            mode = (files.identity(to_write.path) or (0o644,))[0] & 0o777
            hookfiles.write(repo, to_write.path, to_write.content, mode)
        hookfiles.write(repo, active.path(repo), active.serialized(record), 0o600)
        _drop_refs(repo, but=proposal.commit)
    return notes


def deactivate(repo: Repository) -> list[Problem]:
    """The ledger stays."""
    with files.Lock(f"{repo.state}/activation.lock"), _uninterrupted():
        return _end(repo)


def _end(repo: Repository) -> list[Problem]:
    notes = installation.remove(repo)
    files.remove(active.path(repo))
    _drop_refs(repo)
    return notes


def _record(
    proposal: Proposal, before: Activation | None, accept_host: str, history: list[str], **installed: Any
) -> Activation:
    """What the owner accepted earlier is carried over. `history` has the digests of the policies in the ledger."""
    return Activation(
        commit=proposal.commit,
        policy_digest=proposal.policy_digest,
        executable_digest=proposal.executable_digest,
        coordinator_digest=proposal.coordinator_digest,
        source=proposal.source,
        policy=frozen.freeze(proposal.policy),
        coordinator=proposal.coordinator,
        host=proposal.host,
        accepted_hosts=sorted({accept_host, *(before.accepted_hosts if before else ())} - {""}),
        sandbox=proposal.sandbox,
        verifier=proposal.verifier,
        tools={name: _accepted(proposal, before, name) for name in proposal.tools},
        path=proposal.path,
        versions=(before.versions if before else {}) | proposal.versions,
        known_policies=sorted({proposal.policy_digest, *history, *(before.known_policies if before else ())}),
        **installed,
    )


def _accepted(proposal: Proposal, before: Activation | None, name: str) -> list[dict[str, Any]]:
    """Other builds of the same program stay accepted, so that switching branches asks nothing twice.

    A build that the team's lock rules out does not.
    """
    new = plain(proposal.tools[name])
    older = before.tools.get(name, []) if before else []
    if lock := proposal.lock:
        older = [old for old in older if not teamlock.violations(lock, {name: Toolchain.of(old)})]
    kept = [old for old in older if old["program"] == new["program"] and old["pins"] != new["pins"]]
    return [new, *kept][:_ACCEPTED_TOOLCHAINS]


def _drop_refs(repo: Repository, but: str = "") -> None:
    stale = refs.direct(refs.start_listing(repo, REFS)).keys() - {f"{REFS}/{but}"}
    if stale:
        repo.run("update-ref", "--no-deref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in stale).encode())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C waits until these few steps are done. Children inherit the mask, so it does not end git either."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
