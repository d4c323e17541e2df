"""SHA-256 digests of bytes, files and plain values."""

from __future__ import annotations

import marshal
import os
import sys

from mpd.core.limits import MIB
from mpd.core.record import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_BLOCK_BYTES = 64
_keyed: dict[bytes, list[Any]] = {}


def of_chunks(chunks: Iterable[bytes]) -> str:
    # Imported here because a clean commit hashes nothing, and OpenSSL is slow to load.
    from _hashlib import openssl_sha256

    state = openssl_sha256()
    for chunk in chunks:
        state.update(chunk)
    return state.hexdigest()


def of_bytes(data: bytes) -> str:
    return of_chunks((data,))


def of_value(value: Any) -> str:
    """For nested lists, dicts, strings and numbers. Format 2 of marshal writes equal values as equal bytes."""
    return of_bytes(marshal.dumps(value, 2))


def of_file(path: str) -> str:
    """Never follows a final symlink, and never waits on a pipe."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        return of_chunks(iter(lambda: os.read(descriptor, MIB // 8), b""))
    finally:
        os.close(descriptor)


def keyed(key: bytes, message: bytes) -> str:
    """HMAC-SHA-256, as RFC 2104 has it. It uses Python's own hash, which loads ten times faster than OpenSSL's."""
    if key not in _keyed:
        try:
            sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
        except ImportError:  # some systems build Python without it
            from hashlib import sha256
        block = (key if len(key) <= _BLOCK_BYTES else sha256(key).digest()).ljust(_BLOCK_BYTES, b"\0")
        _keyed[key] = [sha256(bytes(byte ^ pad for byte in block)) for pad in (0x36, 0x5C)]
    inner, outer = (state.copy() for state in _keyed[key])
    inner.update(message)
    outer.update(inner.digest())
    return str(outer.hexdigest())
