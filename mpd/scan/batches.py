"""Has many blobs or files scanned in batches, on every core, and gathers what was found."""

from __future__ import annotations

from mpd.core import threads, workers
from mpd.core.errors import NOTE, Problem, Refusal
from mpd.core.progress import Progress
from mpd.core.record import TYPE_CHECKING, Record, plain
from mpd.core.text import count

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVarTuple

    from mpd.scan.sweep import Hit

    Arguments = TypeVarTuple("Arguments")
    Scan = Callable[[Iterator[list[str]], "Reading"], None]

_TURNS_EACH = 32
_LARGEST_BATCH = 1024


class Reading(Record):
    """What the engine made of some objects or files, by id or path. Clean ones are only counted."""

    hits: dict[str, list[Hit]] = {}
    unread: dict[str, Problem] = {}
    count: int = 0

    def take(self, name: str, scan: Callable[[*Arguments, set[str]], list[Hit]], *arguments: *Arguments) -> None:
        """A bound that one object reaches is kept, to be judged by that object's paths."""
        unopened: set[str] = set()
        self.count += 1
        try:
            if hits := scan(*arguments, unopened):
                self.hits[name] = hits
            if unopened:
                message = f"mpd cannot see inside {' or '.join(sorted(unopened))}. The rest of the file was read."
                fix = "if it could hold a secret, unpack it and run: mpd scan FOLDER"
                self.unread[name] = Problem("scan.not-scanned", message, fix, NOTE)
        except Refusal as refusal:
            if refusal.problem.code.startswith("git.") or refusal.problem.code == "scan.unavailable":
                raise
            self.unread[name] = refusal.problem

    def gauge(self, total: int, noun: str, done: int = 0) -> Callable[[], str]:
        """Tells how far the work is, counting on from `done`."""
        others = done - self.count
        return lambda: f"{others + self.count:,} of {count(total, noun)}"

    def join(self, other: Reading) -> Reading:
        return Reading(self.hits | other.hits, self.unread | other.unread, self.count + other.count)


def gather(
    names: list[str], noun: str, lead: Scan, assist: Scan, share: int, meanwhile: Callable[[], None] = lambda: None
) -> Reading:
    """Each worker needs a `share` of the names to be worth starting. The lead begins with `meanwhile`."""
    from mpd.scan.sweep import Hit

    if not names:
        meanwhile()
        return Reading()
    crew = max(1, min(threads.cores(), len(names) // share))
    # Short turns end together, and long ones keep each worker's git ahead of it.
    size = share if crew == 1 else max(share // 4, min(len(names) // crew // _TURNS_EACH, _LARGEST_BATCH))
    turns = min(1 + (len(names) - 1) // size, workers.MOST_TURNS)

    def first(turn: int) -> int:
        return turn * len(names) // turns

    def batch(turn: int) -> list[str]:
        return names[first(turn) : first(turn + 1)]

    def as_lead(dealt: Iterator[int]) -> Any:
        def shown(turn: int) -> list[str]:
            progress.update("scan", reading.gauge(len(names), noun, first(turn)))
            return batch(turn)

        reading = Reading()
        with Progress({}) as progress:  # it has a thread, so it starts after the forks
            progress.update("scan", f"listing {noun}s")
            meanwhile()
            lead(map(shown, dealt), reading)
        return plain(reading)

    def as_assistant(dealt: Iterator[int]) -> Any:
        assist(map(batch, dealt), reading := Reading())
        return plain(reading)

    whole = Reading()
    for part in workers.deal(turns, as_lead, as_assistant, crew - 1):
        part["hits"] = {name: [Hit(**hit) for hit in hits] for name, hits in part["hits"].items()}
        part["unread"] = {name: Problem(**problem) for name, problem in part["unread"].items()}
        whole = whole.join(Reading(**part))
    if whole.count != len(names):
        raise RuntimeError("a batch was lost")
    return whole
