"""The append-only event log.

Its folder holds the database, the owner-only key, and the head: the last record's number and seal, and the stat
identity that the database had then. While that identity stands, only the records that are read are verified. Once it
has moved, the whole chain is, so that a dropped record cannot bring back a receipt that it withdrew.

An older copy of the whole folder would agree with itself, so the last record is also noted beside the folder.
"""

from __future__ import annotations

import os
import time

from mpd.core import files, jsontext, limits
from mpd.core.errors import Refusal
from mpd.core.record import TYPE_CHECKING, Record
from mpd.ledger import chain
from mpd.ledger.sqlite import core as sqlite3

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import TracebackType
    from typing import Any, Self

FORMAT = 1
RESTORED = "restored"
_SCHEMA = f"""
CREATE TABLE events (
    number INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL,
    topic TEXT NOT NULL, once TEXT UNIQUE, body TEXT NOT NULL, seal TEXT NOT NULL
);
CREATE INDEX by_key ON events (kind, key);
CREATE INDEX by_topic ON events (kind, topic);
CREATE INDEX by_kind ON events (kind);
CREATE TABLE mentions (word TEXT, number INTEGER, PRIMARY KEY (word, number)) WITHOUT ROWID;
CREATE TRIGGER mention AFTER INSERT ON events WHEN new.kind = 'authorization' BEGIN
    INSERT OR IGNORE INTO mentions
    SELECT json_extract(value, '$.new'), new.number FROM json_each(new.body, '$.updates')
    UNION ALL SELECT 'refs/tags/', new.number WHERE instr(new.body, 'refs/tags/');
END;
PRAGMA user_version = {FORMAT};
"""
_SELECT = "SELECT this.*, (SELECT seal FROM events WHERE number = this.number - 1) FROM"
_NO_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_NOMEM")
"""A missing database is noticed before SQLite is asked, so what it cannot open is a journal that found no room."""


class Event(Record):
    number: int
    time_ms: int
    kind: str
    key: str
    topic: str
    """A second thing to look it up by, such as a check's name."""
    body: dict[str, Any]
    seal: str

    @property
    def id(self) -> str:
        return self.seal[:16]


class AlreadyUsed(Exception):
    """A one-use token is already in the ledger."""


class Places:
    """Where a clone's ledger is kept."""

    def __init__(self, state: str) -> None:
        self.folder = f"{state}/ledger"
        self.database, self.key, self.head = (f"{self.folder}/{name}" for name in ("events.sqlite3", "key", "head"))
        self.lock, self.witness, self.successor = (f"{self.folder}.{name}" for name in ("lock", "last", "next"))
        self.doubt = f"{self.folder}.doubted"
        """Left by whoever finds damage, which need not have moved the database's stat identity."""

    def locked(self) -> files.Lock:
        lock = files.Lock(self.lock)
        try:
            if not lock.acquire(limits.LEDGER_WAIT_SECONDS):
                raise _busy()
        except BaseException:
            lock.close()
            raise
        return lock

    def take_successor(self) -> None:
        """The last step of a restore, which is left to whoever next opens the ledger."""
        if not os.path.lexists(self.folder) and os.path.isdir(self.successor):
            files.remove(self.witness)
            os.rename(self.successor, self.folder)
            files.sync(os.path.dirname(self.folder))


class Ledger:
    """Each `with` block is one transaction under the ledger's lock, and is durable when it ends without an error."""

    def __init__(self, state: str, *, locked: bool = False) -> None:
        """With `locked`, the caller holds the lock already."""
        self._places, self._locked = Places(state), locked
        self._path = self._places.database
        self.key = b""
        self._database: sqlite3.Connection | None = None
        self._recorded_head = ""
        self._cursors: list[sqlite3.Cursor] = []

    def __enter__(self) -> Self:
        places = self._places
        self._lock = None if self._locked else places.locked()
        try:
            places.take_successor()
            noted = files.recall(places.witness)
            self._witness = noted if type(noted) is tuple and list(map(type, noted)) == [int, str] else None
            # A key alone is what a kill leaves of a ledger that was being made, unless one was seen here before.
            if any(map(os.path.exists, (self._path, places.head))) or self._witness:
                self._open()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        try:
            while self._cursors:  # a query that was not read to its end would keep SQLite's own lock
                self._cursors.pop().close()
            if error is None and self._database:
                self._database.commit()
                self._record_head()
        except sqlite3.Error as failure:
            error = failure
        finally:
            if self._database:
                self._database.close()
                self._database = None
            if self._lock:
                self._lock.close()
        if isinstance(error, sqlite3.Error):
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise _busy() from None
            if getattr(error, "sqlite_errorname", "").startswith(_NO_DAMAGE):
                message = f"The ledger could not be written: {error}."
                raise Refusal("ledger.unwritable", message, "free some disk space", where=self._path) from None
            raise self._damaged(str(error)) from None

    def events(self, kind: str, *, key: str | None = None, topic: str | None = None, after: int = 0) -> Iterator[Event]:
        """Newest first, read as far as the caller goes, and no further back than the record numbered `after`."""
        wanted = {"kind": kind, "key": key, "topic": topic}
        given = {column: _column(value) for column, value in wanted.items() if value is not None}
        index = "by_key" if key is not None else "by_topic" if topic is not None else "by_kind"
        query = (
            f"{_SELECT} events AS this INDEXED BY {index}"
            f" WHERE {' AND '.join(f'{column} = ?' for column in given)} AND number > ? ORDER BY number DESC"
        )
        return self._verified(query, (*given.values(), after))

    def authorizations(self, mentioning: str) -> Iterator[Event]:
        """Newest first, those that name a commit, or `refs/tags/`. Their index is optional in the format."""
        if self._database and self._database.execute("PRAGMA table_info(mentions)").fetchall():
            source = "mentions CROSS JOIN events AS this USING (number) WHERE word = ?"
        else:
            source = "events AS this WHERE instr(body, ?)"
        return self._verified(f"{_SELECT} {source} AND kind = 'authorization' ORDER BY number DESC", (mentioning,))

    def restored_at(self) -> int:
        """The number of the latest restore's record, or 0.

        Whatever used up or withdrew an earlier record may have been lost, so no earlier one permits anything.
        """
        event = self.latest(RESTORED)
        return event.number if event else 0

    def latest(self, kind: str, *, key: str | None = None, topic: str | None = None) -> Event | None:
        return next(self.events(kind, key=key, topic=topic), None)

    def topics(self, kind: str) -> Iterator[str]:
        """Each topic of a kind, at one look-up apiece however many records have it."""
        query, topic = "SELECT min(topic) FROM events WHERE kind = ? AND topic > ?", ""
        while self._database and (topic := self._database.execute(query, (kind, topic)).fetchone()[0]):
            yield topic

    def append(self, kind: str, key: str, body: dict[str, Any], *, topic: str = "", once: str | None = None) -> Event:
        """Raises `AlreadyUsed` if any record has this `once`."""
        database = self._database or self._create(new_key())
        number, previous = self.last()
        row = (number + 1, time.time_ns() // 1_000_000, kind, _column(key), _column(topic), once, jsontext.dumps(body))
        seal = chain.seal(self.key, previous, row)
        try:
            database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, seal))
        except sqlite3.IntegrityError:
            raise AlreadyUsed(once) from None
        return _event(row, seal)

    def verify(self) -> int:
        """Checks every record, and returns how many there are."""
        import json

        if self._database is None:
            return 0
        number, seal = json.loads(self._recorded_head)[:2]
        if fault := chain.fault(self.key, self.records(), number, seal):
            raise self._damaged(fault)
        if self._database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise self._damaged("its indexes do not match its records")
        return self.last()[0]

    def records(self) -> Iterator[chain.Sealed]:
        """All of them, oldest first and unverified."""
        if self._database:
            self._cursors.append(self._database.execute("SELECT * FROM events ORDER BY number"))
            yield from ((found[:7], found[7]) for found in self._cursors[-1])

    def last(self) -> tuple[int, str]:
        """The last record's number and seal."""
        query = "SELECT number, seal FROM events ORDER BY number DESC LIMIT 1"
        return (self._database and self._database.execute(query).fetchone()) or (0, chain.START)

    def holds(self, number: int, seal: str) -> bool:
        """Whether its history leads through that record."""
        query = "SELECT 1 FROM events WHERE number = ? AND seal = ?"
        return number == 0 or bool(self._database and self._database.execute(query, (number, seal)).fetchone())

    def begin_with(self, key: bytes, records: Iterable[chain.Sealed]) -> None:
        """Makes a ledger, where there is none, of another's key and records."""
        rows = ((*row, seal) for row, seal in records)
        self._create(key).executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def _verified(self, query: str, values: tuple[object, ...]) -> Iterator[Event]:
        if self._database is None:
            return
        self._cursors.append(self._database.execute(query, values))
        for found in self._cursors[-1]:
            if chain.seal(self.key, found[8] or chain.START, found[:7]) != found[7]:
                raise self._damaged(f"record {found[0]} was changed")
            yield _event(found[:7], found[7])

    def _create(self, key: bytes) -> sqlite3.Connection:
        files.remove(self._places.witness)
        self._witness = None
        files.write(self._places.key, key)
        empty = sqlite3.connect(":memory:")
        empty.executescript(_SCHEMA)
        files.write(self._path, empty.serialize())
        empty.close()
        return self._open()

    def _open(self) -> sqlite3.Connection:
        if not os.path.isfile(self._path):
            raise self._damaged("its database is missing")
        database = self._database = sqlite3.connect(self._path, check_same_thread=False)
        (found,) = database.execute("PRAGMA user_version").fetchone()
        refuse_newer(found, self._path)
        if not os.path.isfile(self._places.key):
            raise self._damaged("its key is missing")
        self.key = files.read(self._places.key)
        # With a rollback journal every commit moves the database's own stat identity; with a write-ahead log it
        # would not.
        database.executescript("PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL;")
        self._recorded_head = os.fsdecode(files.read_if_present(self._places.head) or b"")
        if self._witness and not self.holds(*self._witness):
            raise self._damaged(f"it lacks record {self._witness[0]}, the last that was written here")
        if not self._recorded_head and self.last()[0] == 0:
            self._record_head()
        if self._recorded_head != self._current_head() or os.path.exists(self._places.doubt):
            try:
                self.verify()
            except (ValueError, TypeError, KeyError):
                raise self._damaged("its head is missing or unreadable") from None
            files.remove(self._places.doubt)
        return database

    def _record_head(self) -> None:
        if (head := self._current_head()) != self._recorded_head:
            files.write(self._places.head, head.encode())
            self._recorded_head = head
        if (last := self.last()) != self._witness:
            files.remember(self._places.witness, last)

    def _current_head(self) -> str:
        number, seal = self.last()
        return jsontext.dumps([number, str(seal), files.identity(self._path)])

    def _damaged(self, fault: str) -> Refusal:
        files.remember(self._places.doubt, fault)
        return Refusal(
            "ledger.damaged",
            f"The ledger cannot be trusted: {fault}. It is left as it is.",
            "mpd ledger restore",
            details=["That sets it aside, and goes on from the records that still verify, or from a backup."],
            needs_owner=True,
        )


def new_key() -> bytes:
    """The secret scan knows it by its prefix."""
    return f"mpd-ledger-key-{os.urandom(32).hex()}\n".encode()


def refuse_newer(found: int, where: str) -> None:
    if found > FORMAT:
        message = f"It has ledger format {found}, and this mpd reads format {FORMAT}."
        raise Refusal("ledger.too-new", message, "upgrade mpd", where=where)


def _busy() -> Refusal:
    return Refusal("ledger.busy", "Another program holds the ledger.", "let it end, and run the command again")


def _column(value: str) -> str:
    """SQLite's text is UTF-8, and a ref's name need not be."""
    return value.encode(errors="backslashreplace").decode()


def _event(row: chain.Row, seal: str) -> Event:
    return Event(*row[:5], jsontext.loads(row[6]), seal)
