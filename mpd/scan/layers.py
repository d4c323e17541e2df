"""Scans one blob through its layers: its own bytes, UTF-16 text, and the members of archives."""

from __future__ import annotations

import codecs

from mpd.core import limits
from mpd.core.record import TYPE_CHECKING
from mpd.scan.search import Effort
from mpd.scan.sweep import WINDOW, Sweep

if TYPE_CHECKING:
    from collections.abc import Iterator

    from mpd.scan.search import Searcher
    from mpd.scan.sweep import Hit

MEMBER_SEPARATOR = "!"

_HEAD_BYTES = 64 * limits.KIB
_MAGIC = {
    b"PK\x03\x04": "zip",
    b"PK\x07\x08": "zip",
    b"JM\x01\x00": "zip",
    b"\x1f\x8b\x08": "gzip",
    b"BZh": "bzip2",
    b"\xfd7zXZ\x00": "xz",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_ANY_MAGIC = tuple(_MAGIC)
_CLOSED = {
    b"7z\xbc\xaf\x27\x1c": "a 7z archive",
    b"Rar!\x1a\x07": "a rar archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard stream",
    b"\x04\x22\x4d\x18": "an LZ4 stream",
    b"LZIP\x01": "an lzip stream",
    b"\x1f\x9d\x90": "a .Z stream",
    b"MSCF\0\0\0\0": "a cabinet archive",
    b"xar!\0": "a xar archive",
    b"!<arch>\ndebian-binary": "a Debian package",
    b"\xed\xab\xee\xdb": "an RPM package",
    b"PACK\0\0\0\x02": "a git pack",
    b"# v2 git bundle\n": "a git bundle",
    b"# v3 git bundle\n": "a git bundle",
}
_ANY_CLOSED = tuple(_CLOSED)
_MARKS = (*_CLOSED, codecs.BOM_UTF8)


def is_bare(blob: bytes) -> bool:
    """Whether it has no other layer, and fits one window."""
    return not (_kind(blob) or blob.startswith(_MARKS)) and len(blob) <= WINDOW


class Layers:
    """One blob's scan, which holds what the blob may still spend."""

    def __init__(self, searcher: Searcher, unopened: set[str]) -> None:
        self._searcher = searcher
        self._unopened = unopened
        self._effort = Effort()
        self._unpacked = 0
        self._members = 0

    def hits(self, chunks: Iterator[bytes], member: str = "", depth: int = 0) -> list[Hit]:
        head = b""
        while len(head) < _HEAD_BYTES and (chunk := next(chunks, None)) is not None:
            head += chunk
        sweep = Sweep(self._searcher, self._effort, member)
        sweep.feed(head.removeprefix(codecs.BOM_UTF8))
        inner = []
        if kind := _kind(head):
            limits.ARCHIVE_DEPTH.enforce(depth + 1)
            inner = self._inner_hits(kind, head, _swept(head, chunks, sweep), member, depth + 1)
        elif head.startswith(_ANY_CLOSED):
            self._unopened.update(what for magic, what in _CLOSED.items() if head.startswith(magic))
        for chunk in chunks:
            sweep.feed(chunk)
        if not inner:
            return sweep.finish()
        # The raw bytes are searched too, for headers, comments and whatever damage hides. They repeat stored members.
        known = {(hit.rule, hit.fingerprint) for hit in inner}
        return inner + [hit for hit in sweep.finish() if (hit.rule, hit.fingerprint) not in known]

    def _inner_hits(self, kind: str, head: bytes, chunks: Iterator[bytes], member: str, depth: int) -> list[Hit]:
        if kind.startswith("utf-"):
            return self.hits((text.encode() for text in codecs.iterdecode(chunks, kind, "replace")), member, depth)
        from mpd.scan import archives

        hits = []
        for name, content in archives.members(kind, head, chunks, self._unopened):
            self._members += 1
            limits.ARCHIVE_MEMBERS.enforce(self._members)
            hits += self.hits(self._counted(content), MEMBER_SEPARATOR.join(filter(None, (member, name))), depth)
        return hits

    def _counted(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            # A chunk costs time however little it holds.
            self._unpacked += max(len(chunk), limits.KIB)
            limits.ARCHIVE_BYTES.enforce(self._unpacked)
            yield chunk


def _kind(head: bytes) -> str:
    if head.startswith(b"ustar", 257) and 0 in head[:257]:
        return "tar"
    if head.startswith(_ANY_MAGIC):
        return next(kind for magic, kind in _MAGIC.items() if head.startswith(magic))
    # An executable jar or a zipapp is a script with a zip after it.
    if head.startswith(b"#!") and b"\nPK\x03\x04" in head[:_HEAD_BYTES]:
        return "zip"
    return ""


def _swept(head: bytes, rest: Iterator[bytes], sweep: Sweep) -> Iterator[bytes]:
    yield head
    for chunk in rest:
        sweep.feed(chunk)
        yield chunk
