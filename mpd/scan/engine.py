"""The secret scanner: what a blob holds, and whether that counts at a path."""

from __future__ import annotations

import os
import sys

from mpd.core import data, digest, files
from mpd.core.errors import ACTIVATE, Refusal
from mpd.core.record import TYPE_CHECKING
from mpd.scan import native
from mpd.scan.layers import MEMBER_SEPARATOR, Layers, is_bare
from mpd.scan.search import Effort, Searcher
from mpd.scan.sweep import Hit, Sweep

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from mpd.scan.search import Compiled, Rule

__all__ = ["Engine", "Hit", "compile_rules", "load", "stamp"]

_MODULES = "archives checks encoded engine layers native plausibility rules search sweep wording"
_CACHED_RULE_SETS = 8
_BUSIEST_RULE = "generic-secret"
_COMPRESSED = (".gz", ".bz2", ".xz")


def compile_rules(extra: list[dict[str, Any]]) -> Compiled:
    """The built-in rules and the owner's, for `Engine`. They differ whenever a scan's result could."""
    from mpd.scan import rules

    try:
        return rules.compiled(extra, _source_digest())
    except ImportError as error:
        raise _unavailable(error) from None


def load(extra: list[dict[str, Any]]) -> tuple[Compiled, Engine]:
    """`compile_rules` behind the user's cache, and an engine on the result."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    folder = os.path.join(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "mpd", "rules")
    path = f"{folder}/{_cache_key(extra)}"
    match files.recall(path):
        case (bytes(database), bytes(table), str(checksum)) if digest.of_chunks((database, table)) == checksum:
            try:
                return (database, table), Engine((database, table))
            except Refusal:
                # Hyperscan refuses a database that was built for another CPU, as in a home that machines share.
                pass
    compiled = compile_rules(extra)
    if os.path.isabs(folder):
        files.remember(path, (*compiled, digest.of_chunks(compiled)))
        try:
            files.keep_newest(folder, _CACHED_RULE_SETS)
        except OSError:
            pass
    return compiled, Engine(compiled)


def stamp() -> list[files.Identity]:
    """While this stays the same, rules that were compiled earlier are those of the installed scanner."""
    return [files.identity_of(os.stat(path)) for path in _sources()]


class Engine:
    def __init__(self, compiled: Compiled) -> None:
        try:
            self._searcher = Searcher(compiled)
        except Exception as error:
            raise _unavailable(error) from None
        self.descriptions: dict[str, str] = {row[0]: row[1] for row in self._searcher.rows}
        self._matchers: dict[tuple[str, ...], Callable[[str], bool]] = {}

    def prepare(self) -> None:
        """Loads what the first near-match would, for a caller that has to wait anyway."""
        __import__("mpd.scan.encoded")
        self._searcher.rule(list(self.descriptions).index(_BUSIEST_RULE))[1].compile()

    def scan(self, chunks: Iterable[bytes], unopened: set[str] | None = None) -> list[Hit]:
        """The hits in one blob. Every chunk is consumed, even when a bound ends the scan.

        `unopened` gains a description of each kind of container in it that could be searched only as raw bytes.
        """
        rest = iter(chunks)
        try:
            return Layers(self._searcher, set() if unopened is None else unopened).hits(rest)
        except Refusal:
            for _ in rest:
                pass
            raise

    def scan_whole(self, blob: bytes, unopened: set[str], path: str = "") -> list[Hit]:
        """As `scan`, in fewer steps, since history is a great many small blobs.

        Given the blob's only `path`, it spares the rules that do not count there.
        """
        if not is_bare(blob):
            return self.scan((blob,), unopened)
        found = self._searcher.search(blob, effort := Effort(), wanted=self._wanted(path))
        return Sweep(self._searcher, effort, "").report(blob, found, len(blob)) if found else []

    def applies(self, hit: Hit, path: str) -> bool:
        """Whether a hit counts in a file of this name. Inside an archive, the member's name counts as well."""
        names, rule = _names(path, hit.member), self._rule(hit.rule)
        return (
            self._counts(rule, names)
            and not (hit.wordlike and self._matches(rule.prose, names))
            and not any(self._matches(self._rule(better).paths, names) for better in hit.yields_to.split())
        )

    def redact(self, data: bytes) -> bytes:
        from mpd.scan import redaction

        return redaction.redacted(self._searcher, data)

    def redact_text(self, text: str) -> str:
        return os.fsdecode(self.redact(os.fsencode(text)))

    def _rule(self, name: str) -> Rule:
        return self._searcher.rule(list(self.descriptions).index(name))[0]

    def _wanted(self, path: str) -> Callable[[Rule], bool]:
        return lambda rule: not path or self._counts(rule, _names(path))

    def _counts(self, rule: Rule, names: set[str]) -> bool:
        return not rule.paths or self._matches(rule.paths, names)

    def _matches(self, patterns: list[str], names: set[str]) -> bool:
        key = tuple(patterns)
        if key not in self._matchers:
            from mpd.core import globs

            self._matchers[key] = globs.matcher(patterns)
        # A message has no name, and `**` matches only paths that have one.
        return any(self._matchers[key](name or " ") for name in names)


def _names(path: str, member: str = "") -> set[str]:
    inner = member.rpartition(MEMBER_SEPARATOR)[2]
    names = {inner, f"{path}/{inner}"} if member else {path}
    return names | {name.rpartition(".")[0] for name in names if name.endswith(_COMPRESSED)}


def _sources() -> list[str]:
    """The rule data and the code that applies it."""
    code = [f"{os.path.dirname(__file__)}/{name}.py" for name in _MODULES.split()]
    return [*map(data.path, data.listing("security/rules")), *code]


def _source_digest() -> str:
    return digest.of_value([files.read(path) for path in _sources()])


def _cache_key(extra: list[dict[str, Any]]) -> str:
    try:
        libraries = [(path, files.identity(path)) for path in map(native.location, (native.HYPERSCAN, native.RE2))]
    except ImportError as error:
        raise _unavailable(error) from None
    return digest.of_value([_source_digest(), libraries, sys.version, os.uname().machine, extra])[:32]


def _unavailable(error: Exception) -> Refusal:
    message = f"The secret scanner cannot load on this machine ({type(error).__name__}: {error})."
    return Refusal("scan.unavailable", message, ACTIVATE, needs_owner=True)
