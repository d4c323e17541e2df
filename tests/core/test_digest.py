import hmac
import sys

import pytest
from hypothesis import given, strategies

from mpd.core import digest


@given(strategies.sampled_from([0, 1, 63, 64, 65, 80, 200]), strategies.binary(min_size=1), strategies.binary())
def test_a_keyed_digest_is_the_standard_librarys_hmac(size, seed, message):
    key = (seed * size)[:size]
    assert digest.keyed(key, message) == hmac.digest(key, message, "sha256").hex()


@pytest.mark.parametrize("size", [8, 80])
def test_a_python_without_hashes_of_its_own_seals_the_same(monkeypatch, size):
    for name in ("_sha2", "_sha256"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setattr(digest, "_keyed", {})
    assert digest.keyed(b"k" * size, b"text") == hmac.digest(b"k" * size, b"text", "sha256").hex()
