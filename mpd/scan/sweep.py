"""Searches a stream of any length in fixed windows, and keeps the best-ranked reading of each secret."""

from __future__ import annotations

from mpd.core import digest, limits
from mpd.core.record import TYPE_CHECKING, Record
from mpd.scan.search import LONGEST_MATCH, with_line_feeds

if TYPE_CHECKING:
    from collections.abc import Iterator

    from mpd.scan.search import Effort, Searcher, Secret

WINDOW = 8 * limits.MIB
# Each window sees this much of its neighbours.
MARGIN = LONGEST_MATCH


class Hit(Record):
    rule: str
    line: int
    fingerprint: str
    masked: str
    member: str = ""
    # The better rules, by id and space-separated, that found this value too but count only at some paths.
    yields_to: str = ""
    # Whether the value could be a word of some language.
    wordlike: bool = False


class Sweep:
    """The windows fall at the same offsets however the stream was cut, so its chunks cannot change the result."""

    def __init__(self, searcher: Searcher, effort: Effort, member: str) -> None:
        self._searcher = searcher
        self._effort = effort
        self._member = member
        self._pending: list[bytes] = []
        self._size = 0
        self._seen = 0
        self._line = 1
        self._hits: list[Hit] = []

    def feed(self, chunk: bytes) -> None:
        self._pending.append(chunk)
        self._size += len(chunk)
        if self._size > self._seen + WINDOW + MARGIN:
            text = b"".join(self._pending)
            self._pending.clear()
            at = 0
            while self._size > (end := self._seen + WINDOW) + MARGIN:
                self._search(text[at : at + end + MARGIN], end)
                at += end - MARGIN
                self._size -= end - MARGIN
                self._seen = MARGIN
            self._pending.append(text[at:])

    def finish(self) -> list[Hit]:
        return self._search(b"".join(self._pending), self._size)

    def _search(self, text: bytes, end: int) -> list[Hit]:
        return self.report(text, self._searcher.search(text, self._effort), end)

    def report(self, text: bytes, found: list[Secret], end: int) -> list[Hit]:
        """Adds the secrets that start after what an earlier window has seen, and before `end`."""
        counted, text = self._seen, with_line_feeds(text)
        for (start, _, rank, identity, shown), better in self._best(found):
            if self._seen <= start < end:
                self._line += text.count(b"\n", counted, start)
                counted = start
                self._hits.append(self._hit(rank, identity, shown, better))
        if end < len(text):
            self._line += text.count(b"\n", counted, end)
        return self._hits

    def _hit(self, rank: int, identity: bytes, shown: bytes, better: str) -> Hit:
        rule = self._searcher.rule(rank)[0]
        masked = f"{shown.decode()}…({len(identity)} characters)"
        wordlike = bool(rule.prose) and identity.translate(None, b"0123456789") == identity
        return Hit(rule.id, self._line, digest.of_bytes(identity)[:16], masked, self._member, better, wordlike)

    def _best(self, found: list[Secret]) -> Iterator[tuple[Secret, str]]:
        """In order, each secret that no better rule also reports wherever it is, with those that sometimes do."""
        found.sort()
        rivals: list[set[int]] = [set() for _ in found]
        open_ones: list[int] = []
        for at, secret in enumerate(found):
            open_ones = [other for other in open_ones if found[other][1] > secret[0]]
            for other in open_ones:
                winner, loser = (at, other) if self._standing(secret) < self._standing(found[other]) else (other, at)
                rivals[loser].add(found[winner][2])
            open_ones.append(at)
        for secret, ranks in zip(found, rivals, strict=True):
            better = [self._searcher.rule(rank)[0] for rank in sorted(ranks)]
            if (
                secret[2] not in ranks
                and not self._searcher.rule(secret[2])[0].harmless
                and all(rule.paths for rule in better)
            ):
                yield secret, " ".join(rule.id for rule in better)

    def _standing(self, secret: Secret) -> tuple[bool, int]:
        """The owner's rules come before all others."""
        return self._searcher.rule(secret[2])[0].anchored, secret[2]
