"""The two regex libraries, loaded without their Python packages, whose imports cost a hook 20 ms."""

from __future__ import annotations

import _thread
import sys

from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

Span = tuple[int, int]

HYPERSCAN = "hyperscan._hs_ext"
RE2 = "re2._re2"

_loading = _thread.allocate_lock()


def extension(name: str) -> Any:
    """The compiled module `package.module`. It is registered, because RE2's cannot be initialized twice."""
    with _loading:
        if name not in sys.modules:
            spec = _spec(name)
            module = spec.loader.create_module(spec)
            spec.loader.exec_module(module)
            sys.modules[name] = module
        return sys.modules[name]


def location(name: str) -> str:
    return str(_spec(name).origin)


def _spec(name: str) -> Any:
    # The class that importlib.machinery exports, without importlib's own imports.
    finder = sys.modules["_frozen_importlib_external"].PathFinder
    package = finder.find_spec(name.partition(".")[0])
    spec = package and finder.find_spec(name, package.submodule_search_locations)
    if not spec:
        raise ModuleNotFoundError(f"{name} is not installed")
    return spec


class Regex:
    """An RE2 expression over bytes, compiled when first used. Matching takes linear time."""

    def __init__(self, source: str, *, utf8: bool = False) -> None:
        self._source = source
        self._utf8 = utf8
        self._compiled: Any = None

    def compile(self) -> Any:
        re2 = extension(RE2).RE2
        options = re2.Options()
        options.log_errors = False
        options.encoding = re2.Options.Encoding.UTF8 if self._utf8 else re2.Options.Encoding.LATIN1
        compiled = re2(self._source.encode(), options)
        if not compiled.ok():
            raise ValueError(compiled.error().decode(errors="replace"))
        self._anywhere, self._at_start = re2.Anchor.UNANCHORED, re2.Anchor.ANCHOR_START
        self._compiled = compiled
        return compiled

    def search(self, text: bytes, start: int = 0, stop: int | None = None) -> list[Span]:
        """The spans of the first match and of its groups, (-1, -1) for one that took no part; empty without a match."""
        spans: list[Span] = (self._compiled or self.compile()).Match(self._anywhere, text, start, stop or len(text))
        return spans if spans[0][0] >= 0 else []

    def end(self, text: bytes, start: int) -> int:
        """Where the match that begins at `start` ends, or -1. It spares the pass backwards that `search` makes."""
        return int((self._compiled or self.compile()).Match(self._at_start, text, start, len(text))[0][1])

    def matches(self, text: bytes) -> Iterator[Span]:
        """The span of each match, for an expression that cannot match empty text."""
        start = 0
        while spans := self.search(text, start):
            yield spans[0]
            start = spans[0][1]
