"""Takes the secrets out of a log."""

from __future__ import annotations

from mpd.core.record import TYPE_CHECKING
from mpd.scan.native import Regex
from mpd.scan.search import Effort, with_line_feeds

if TYPE_CHECKING:
    from mpd.scan.search import Searcher

MARK = b"[redacted]"
_COLOUR = Regex(r"\x1b\[[0-9;]*[mK]")


def redacted(searcher: Searcher, log: bytes) -> bytes:
    """Colour codes can split a value or part it from its name. A log loses them if they hide a secret that way."""
    log = _masked(searcher, log)
    if b"\x1b[" not in log:
        return log
    plain = _replaced(log, list(_COLOUR.matches(log)), b"")
    masked = _masked(searcher, plain)
    return log if masked == plain else masked


def _masked(searcher: Searcher, log: bytes) -> bytes:
    # A file that was printed brings its byte order mark, which would hide where its first line starts.
    found = searcher.search(with_line_feeds(log).replace(b"\xef\xbb\xbf", b"\n\n\n"), Effort(None))
    return _replaced(log, sorted(secret[:2] for secret in found), MARK)


def _replaced(text: bytes, spans: list[tuple[int, int]], mark: bytes) -> bytes:
    """`mark` in place of each of the ascending spans; those that overlap share one."""
    pieces = []
    done = 0
    for start, end in spans:
        if start >= done:
            pieces += [text[done:start], mark]
        done = max(done, end)
    return b"".join((*pieces, text[done:]))
