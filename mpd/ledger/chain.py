"""The MAC chain: each record is sealed together with the seal of the one before it."""

from __future__ import annotations

from mpd.core import digest
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

    Row = tuple[int, int, str, str, str, str | None, str]
    """A record's number, time, kind, key, topic, one-use token and JSON body."""
    Sealed = tuple[Row, str]

START = ""


def seal(key: bytes, previous: str, row: Row) -> str:
    texts = ("" if field is None else str(field) for field in (previous, *row))
    return digest.keyed(key, "".join([f"{len(text)}:{text}" for text in texts]).encode())


def fault(key: bytes, records: Iterable[Sealed], head_number: int, head_seal: str) -> str:
    """What is wrong with a whole chain, or nothing.

    Records past the head are accepted, since a crash can fall between a commit and the head's update.
    """
    previous, count = START, 0
    for count, (row, stored) in enumerate(records, 1):
        if row[0] != count:
            return f"record {count} is missing"
        if seal(key, previous, row) != stored or (count == head_number and stored != head_seal):
            return f"record {count} was changed"
        previous = stored
    return f"the records after {count} are missing" if count < head_number else ""
