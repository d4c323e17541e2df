"""Finds the secrets in one buffer: hyperscan finds anchors, and RE2 and a check confirm the text around each."""

from __future__ import annotations

import marshal

from mpd.core import limits
from mpd.core.record import TYPE_CHECKING, Record
from mpd.scan import native

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    Answer = TypeVar("Answer")

# Start, end, the rule's rank, the bytes that identify the secret, and the part of it that is safe to show.
Secret = tuple[int, int, int, bytes, bytes]

# Hyperscan's database of anchors, and the table of rules.
Compiled = tuple[bytes, bytes]

# How far from its anchor a match may start and end.
BEHIND = limits.KIB
AHEAD = 16 * limits.KIB
# Of an owner's rule, and of any other in base64.
LONGEST_MATCH = 64 * limits.KIB

_REMEMBERED_ANSWERS = 20_000
_REMEMBERED_BYTES = 512
_BYTES_PER_NEAR_MATCH = 64


class Rule(Record):
    id: str
    description: str
    pattern: str
    paths: list[str]
    check: str = "none"
    # The groups that may hold the value, the first to take part winning, and the one that names it (0 for none).
    values: tuple[int, ...] = (0,)
    name: int = 0
    multiline: bool = False
    harmless: bool = False
    # Where a value without digits is taken for a word.
    prose: list[str] = []
    # An owner's rule has no anchor: hyperscan reads some of RE2's syntax differently, and could miss a match.
    anchored: bool = False


class Effort:
    """Counts one blob's near-matches, so that text dense with them is refused instead of read for minutes."""

    def __init__(self, limit: limits.Limit | None = limits.NEAR_MATCHES) -> None:
        self._limit = limit
        self.left = limit.most if limit else 1 << 62

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self._limit and self.left < 0:
            self._limit.enforce(self._limit.most - self.left)


class Searcher:
    def __init__(self, compiled: Compiled) -> None:
        database, table = compiled
        self.rows, anchored, _source = marshal.loads(table)
        self._hyperscan = native.extension(native.HYPERSCAN)
        self._database = self._hyperscan.loadb(database, self._hyperscan.HS_MODE_BLOCK)
        # Hyperscan needs a scratch space for each running scan. Taking one from a list is atomic.
        self._scratches = [self._hyperscan.Scratch(self._database)]
        self._unanchored = range(anchored, len(self.rows))
        self._base64_sign = anchored
        self._loaded: dict[int, tuple[Rule, native.Regex]] = {}
        self._judged: dict[tuple[str, bytes, bytes], tuple[bytes, int]] = {}
        self._remembered: dict[tuple[int, bytes, tuple[int, ...]], tuple[list[Secret], int]] = {}

    def rule(self, rank: int) -> tuple[Rule, native.Regex]:
        if rank not in self._loaded:
            rule = Rule(*self.rows[rank])
            self._loaded[rank] = rule, native.Regex(rule.pattern, utf8=not rule.anchored)
        return self._loaded[rank]

    def search(
        self, text: bytes, effort: Effort, *, decode: bool = True, wanted: Callable[[Rule], bool] | None = None
    ) -> list[Secret]:
        """Every `wanted` rule's secrets, overlapping or not, in `text` and in one layer of base64."""
        anchors = self._anchors(text := with_line_feeds(text), effort)
        if not anchors and not self._unanchored:
            return []
        may_hold_base64 = anchors.pop(self._base64_sign, None) or self._unanchored
        found = [secret for rank in self._unanchored for secret in self.confirm(rank, text, None, effort)]
        for rank, ends in anchors.items():
            if wanted and not wanted(self.rule(rank)[0]):
                continue
            for start, stop, inside in _surroundings(text, sorted(ends), self.rule(rank)[0].multiline):
                for secret in self._recall(rank, text[start:stop], inside, effort):
                    found.append((start + secret[0], start + secret[1], *secret[2:]))
        if decode and may_hold_base64:
            from mpd.scan import encoded

            def search_decoded(plain: bytes) -> list[Secret]:
                effort.spend(1)
                return self.search(plain, effort, decode=False, wanted=wanted)

            found += encoded.secrets(text, search_decoded)
        return found

    def confirm(self, rank: int, text: bytes, anchors: tuple[int, ...] | None, effort: Effort) -> list[Secret]:
        """One rule's secrets: those whose match holds one of the ascending `anchors`, or all if that is None."""
        from mpd.scan import checks

        rule, regex = self.rule(rank)
        found = []
        position = passed = 0
        while position < len(text) and (spans := _next_match(rule, regex, text, position)):
            first, last = spans[0]
            start, end = next((spans[group] for group in rule.values if spans[group][0] >= 0), spans[0])
            # Each anchor was counted when it fired, so that a flood of them is refused before any is confirmed.
            effort.spend((anchors is None) + (last - first) // _BYTES_PER_NEAR_MATCH)
            value = text[start:end]
            # A refused string may hold the next match, as JSON can hold JSON.
            position = max(first + 1, last if not rule.anchored else start if b'"' in value or b"'" in value else end)
            if anchors is not None:
                while passed < len(anchors) and anchors[passed] <= first:
                    passed += 1
                if passed == len(anchors):
                    break
                if anchors[passed] > last:
                    continue
            name = text[slice(*spans[rule.name])] if rule.name else b""
            identity, length = self._judge(rule.check, name, value)
            if identity and not (rule.check == "token" and checks.is_inside_base64(text, start, end)):
                found.append((start, start + length, rank, identity, name if spans[rule.name][0] == start else b""))
                position = max(position, start + length)
        return found

    def _judge(self, check: str, name: bytes, value: bytes) -> tuple[bytes, int]:
        """`checks.secret`, remembered, since a data file repeats its values on lines too long to remember."""
        from mpd.scan import checks

        key = check, name, value
        return self._judged.get(key) or _remember(self._judged, key, checks.secret(*key), len(name) + len(value))

    def _recall(self, rank: int, text: bytes, anchors: tuple[int, ...], effort: Effort) -> list[Secret]:
        """`confirm`, remembered for short lines, since history repeats them. The effort is charged either way."""
        key = rank, text, anchors
        if known := self._remembered.get(key):
            effort.spend(known[1])
            return known[0]
        left = effort.left
        found = self.confirm(rank, text, anchors, effort)
        return _remember(self._remembered, key, (found, left - effort.left), len(text))[0]

    def _anchors(self, text: bytes, effort: Effort) -> dict[int, list[int]]:
        """Where each rule's anchors end."""
        anchors: dict[int, list[int]] = {}
        try:
            scratch = self._scratches.pop()
        except IndexError:
            scratch = self._hyperscan.Scratch(self._database)
        try:
            self._database.scan(text, _note, 0, (anchors, effort), scratch)
        finally:
            self._scratches.append(scratch)
        return anchors


def with_line_feeds(text: bytes) -> bytes:
    """Text whose lines all end in a lone CR gets LF in the same places."""
    return text if b"\n" in text else text.replace(b"\r", b"\n")


def _next_match(rule: Rule, regex: native.Regex, text: bytes, start: int) -> list[native.Span]:
    """Looks no further than a match can reach. RE2 may read all the rest for each match, to rule out an earlier one."""
    step = longest = BEHIND + AHEAD if rule.anchored else LONGEST_MATCH
    while (stop := start + step + longest) < len(text):
        if (spans := regex.search(text, start, stop)) and spans[0][0] < start + step:
            return spans
        start, step = start + step, 2 * step
    return regex.search(text, start)


def _note(rank: int, _start: int, end: int, _flags: int, context: tuple[dict[int, list[int]], Effort]) -> None:
    context[1].spend(1)
    context[0].setdefault(rank, []).append(end)


def _remember(memory: dict[Any, Answer], key: Any, answer: Answer, size: int) -> Answer:
    if size <= _REMEMBERED_BYTES:
        if len(memory) >= _REMEMBERED_ANSWERS:
            memory.clear()
        memory[key] = answer
    return answer


def _surroundings(text: bytes, ends: list[int], multiline: bool) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    """The stretches of `text` to confirm, with the anchors in each. They never overlap, which keeps the work linear."""
    start = stop = 0
    inside: list[int] = []
    for end in ends:
        low, high = max(0, end - BEHIND), min(len(text), end + AHEAD)
        if not multiline:
            low = text.rfind(b"\n", low, end - 1) + 1 or low
            high = text.find(b"\n", max(end, stop) - 1, high) + 1 or high
        if low >= stop:
            if inside:
                yield start, stop, tuple(inside)
            start, inside = low, []
        stop = high
        inside.append(end - start)
    yield start, stop, tuple(inside)
