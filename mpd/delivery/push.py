"""Judges one pre-push invocation. Each step runs only if those before it found nothing.

1. The rows, the destination and the refs are well-formed and within the policy, which may require a governed change.
2. Each deletion or rewrite has its approval.
3. Every outgoing blob, commit and tag is scanned.
4. Each tip has receipts.
5. The hook that was there before runs, and Git LFS's. They come this late because they may upload.
6. In one transaction, the approvals are used up and the authorization is recorded.
"""

from __future__ import annotations

import os
import time

from mpd.config import source
from mpd.core import globs, text
from mpd.core.errors import NOTE, Problem, Refusal
from mpd.core.record import TYPE_CHECKING
from mpd.delivery import approvals, authorization, invocation, rules, skipping
from mpd.delivery import rows as row_format
from mpd.delivery.authorization import UNVALIDATED, Update
from mpd.delivery.report import HookResult
from mpd.git import ancestry, remotes
from mpd.git.objects import Objects
from mpd.scan import history, judgment, survey
from mpd.scan.reading import Reader
from mpd.trust.active import Active

if TYPE_CHECKING:
    from collections.abc import Callable

    from mpd.git.repository import Repository
    from mpd.ledger.store import Ledger

    Step = Callable[[], None]

_SLOW_SECONDS = 120
_SETTINGS = r"^(remote\..*\.(mirror|promisor|url)|filter\.lfs\.(clean|process)|lfs\.storage)$"


def judge(repo: Repository, arguments: list[str], stdin: bytes, earlier_hook: Step, lfs_hook: Step) -> HookResult:
    if len(arguments) != 2 or not all(map(remotes.is_safe, arguments)):
        raise Refusal("push.unsafe-remote", "The remote's name or address is not safe.", "git remote rename")
    rows = row_format.parse(stdin, len(repo.empty_tree))
    with Objects(repo) as objects:
        objects.start()
        settings = repo.begin_config(_SETTINGS, "--type=bool-or-str")
        push = Push(Active(repo), objects, arguments[0], arguments[1], rows, dict(settings()))
        started = time.monotonic()
        hooks = [earlier_hook, lfs_hook] if push.may_hold_large_files() else [earlier_hook]
        for step in (
            push.admit,
            push.require_governed,
            push.find_approvals,
            push.scan,
            push.validate,
            *hooks,
            push.authorize,
        ):
            step()
            if push.result.problems:
                break
    if time.monotonic() - started > _SLOW_SECONDS and not push.result.problems:
        message = "If the server has hung up meanwhile, the receipts are kept, so a second push is instant."
        push.result.add(Problem("push.slow", message, "git push", NOTE))
    return push.result


class Push:
    def __init__(
        self,
        active: Active,
        objects: Objects,
        remote: str,
        url: str,
        rows: list[row_format.Row],
        settings: dict[str, str],
    ) -> None:
        self._active, self._objects, self._rows = active, objects, rows
        self._remote, self._url = remotes.public(remote), remotes.public(url)
        self._policy = active.policy.push
        self._settings = settings
        self._invocation, self._skipping = invocation.current(), skipping.requested()
        self._tips: dict[str, history.Tip] = {}
        self._batches: list[approvals.Batch] = []
        self._updates = [Update(row.ref, row.old, row.new, "NO CHECKS") for row in rows]
        self.result = HookResult()
        self.result.add(*active.warnings(running="pre-push"))

    def may_hold_large_files(self) -> bool:
        if not self._rows or not any(key.startswith("filter.lfs.") for key in self._settings):
            return False
        store = os.path.join(self._active.repo.common_dir, self._settings.get("lfs.storage") or "lfs", "objects")
        return os.path.isdir(store) and bool(os.listdir(store))

    def admit(self) -> None:
        mirror = self._invocation.mirror or self._settings.get(f"remote.{self._remote}.mirror") == "true"
        self.result.add(*rules.of_destination(self._policy, self._url, mirror))
        self.result.add(*rules.of_refs(self._policy, self._rows, self._skipping))
        if self.result.problems:
            return
        self._refuse_moved()
        known = [row for row in self._rows if row.old]
        headers = self._objects.describe([row.old for row in known])
        if unknown := [row.ref for row, header in zip(known, headers, strict=True) if header is None]:
            message = "The remote holds something there that this clone has not seen, so fetch first."
            raise Refusal("push.unknown-base", message, self._fetch_command(unknown), where=text.some(unknown))
        self._tips = history.peel(self._objects, [oid for row in self._rows for oid in (row.new, row.old) if oid])
        if os.path.exists(source.private_path(self._active.repo)):
            return  # it stands in for the tips' policies, which a partial clone then need not fetch
        commits = {commit: row.ref for row in self._rows if (commit := self._commit(row.new))}
        for (commit, ref), held in zip(commits.items(), source.in_trees(self._objects, list(commits)), strict=True):
            if problem := self._active.unknown_policy(held, ref, commit):
                self.result.add(problem)

    def require_governed(self) -> None:
        if self._active.policy.workflow.require:
            from mpd.workflow import coherence

            with self._active.ledger() as ledger:
                for row in rules.protected(self._policy, self._rows):
                    if row.ref.startswith("refs/heads/") and (tip := self._commit(row.new)):
                        self.result.add(
                            *coherence.ungoverned(self._active.repo, ledger, row.ref, tip, self._commit(row.old))
                        )

    def find_approvals(self) -> None:
        moves = {(row.old, row.new) for row in rules.protected(self._policy, self._rows)}
        between_commits = {move for move in moves if all(oid and self._commit(oid) == oid for oid in move)}
        needed = rules.to_approve(self._policy, self._rows, ancestry.forward(self._active.repo, between_commits))
        digest = self._active.record.policy_digest
        self._batches = [approvals.Batch(action, self._url, refs, digest) for action, refs in needed.items()]
        if self._batches:
            with self._active.ledger() as ledger:
                self._live_approvals(ledger)

    def scan(self) -> None:
        active, tips = self._active, [self._tips[row.new] for row in self._rows if row.new]
        if not tips:
            return
        grafted = self._objects.describe(ancestry.grafted_parents(active.repo))
        tips += [history.Tip(header[0], header[1], []) for header in grafted if header]
        known = list({commit for row in self._rows if (commit := self._commit(row.old))})
        reader = Reader(lambda: active.engine, self._objects)
        reader.imports = ["mpd.ledger.store"]  # for the last step
        seen = history.read(reader, tips, known, active.scanner, promised=self._is_the_promisor())
        self.result.objects = seen.objects
        if seen.findings or seen.unread:
            self._judge(seen, reader, [tip.oid for tip in tips], known)

    def _judge(self, seen: history.History, reader: Reader, tips: list[str], known: list[str]) -> None:
        from mpd.delivery import published
        from mpd.scan import recent
        from mpd.scan.advice import HistoryAdvice

        active = self._active
        with active.ledger() as ledger:
            old = published.spots(ledger, self._url)
        old |= survey.held(reader, seen.findings, known, seen.removed)
        judged = judgment.judge(seen, active.policy.secrets, old, HistoryAdvice(reader, tips, self._remote))
        judged.add(*self.result.notes)
        self.result = HookResult(**judged.fields())
        recent.note(active.repo.state, judged.findings)

    def validate(self) -> None:
        wanted = globs.matcher(self._policy.validated)
        updates = [update for update in self._updates if wanted(update.ref) and self._commit(update.new)]
        names = [name for name, check in self._active.policy.checks.items() if "push" in check.on]
        if self._skipping:
            for update in self._updates:
                update.validation = UNVALIDATED
        if self._skipping or not names or not updates:
            return
        from mpd.checks.report import validation as state_of
        from mpd.delivery import validation

        replaced: dict[str, list[str]] = {}
        for update in updates:
            replaced.setdefault(self._commit(update.new), []).append(self._commit(update.old))
        runs = validation.validate(
            self._active, names, {tip: olds if all(olds) else None for tip, olds in replaced.items()}
        )
        for update in updates:
            rows = runs[self._commit(update.new)].checks
            update.validation, update.receipts = state_of(rows), [row.receipt for row in rows if row.receipt]
        for tip, run in runs.items():
            if len(runs) > 1 or tip != self._active.repo.head:
                ref = next(update.ref for update in updates if self._commit(update.new) == tip)
                run.problems = [problem.replace(where=f"{problem.where}  at {ref}") for problem in run.problems]
            self.result.include(run)

    def authorize(self) -> None:
        active = self._active
        if not self._rows:
            self.result.outcome = "nothing to push"
            return
        self._refuse_moved()
        self._objects.dismiss()
        states = ", ".join(sorted({update.validation for update in self._updates}))
        if self._invocation.dry_run:
            self.result.outcome = f"a real push would be authorized ({states})"
            return
        with active.ledger() as ledger:
            nonces = self._live_approvals(ledger)
            if self.result.problems:
                return
            for nonce in nonces:
                approvals.consume(ledger, nonce)
            digest = active.record.policy_digest
            name = authorization.record(ledger, self._remote, self._url, digest, self._updates, nonces)
        self.result.outcome = f"{text.count(len(self._rows), 'ref')} to {self._remote}, {states}; authorization {name}"

    def _live_approvals(self, ledger: Ledger) -> list[str]:
        nonces = [approvals.live(ledger, batch) for batch in self._batches]
        if missing := [batch for batch, nonce in zip(self._batches, nonces, strict=True) if nonce is None]:
            approvals.note_refused(self._active.repo, ledger, self._remote, missing)
            self.result.add(*(batch.unapproved(self._remote) for batch in missing))
        return [nonce for nonce in nonces if nonce]

    def _refuse_moved(self) -> None:
        """A source such as `HEAD~1` is an expression, and names nothing that could move."""
        named = [row for row in self._rows if row.source == "HEAD" or row_format.is_safe_ref(row.source)]
        for row, header in zip(named, self._objects.describe([row.source for row in named]), strict=True):
            if header is None or header[0] != row.new:
                raise Refusal("push.ref-moved", "It has moved since the push began.", "push again", where=row.source)

    def _fetch_command(self, refs: list[str]) -> str:
        untracked = [ref for ref in refs if not ref.startswith("refs/heads/")]
        return text.command("git", "fetch", self._remote, *(refs if untracked else ()))

    def _commit(self, oid: str) -> str:
        """The commit that an id leads to, or nothing."""
        return self._tips[oid].oid if oid and self._tips[oid].kind == "commit" else ""

    def _is_the_promisor(self) -> bool:
        """Whether all that a partial clone lacks would come from the very place that it is pushed to."""
        promisors = [key for key, value in self._settings.items() if key.endswith(".promisor") and value == "true"]
        return promisors == [f"remote.{self._remote}.promisor"] and (
            remotes.same_repository(self._settings.get(f"remote.{self._remote}.url", ""), self._url)
            or remotes.same_repository(remotes.urls(self._active.repo, self._remote, push=False)[0], self._url)
        )
