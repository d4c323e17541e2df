import functools
import random

import pytest

from mpd.core import limits
from mpd.core.errors import Refusal
from mpd.scan import native, search
from mpd.scan.engine import Engine, compile_rules
from mpd.scan.search import Effort, Searcher
from tests.scan.specimens import TEMPLATES, compiled, engine, specimen, token


@functools.cache
def plain_searcher():
    return Searcher(compiled())


def medley(seed, count=60):
    """Specimens, whole and damaged, on lines of their own and on very long ones."""
    chance = random.Random(seed)
    pieces = []
    for rule in chance.choices(list(TEMPLATES), k=count):
        text = b"".join(specimen(rule, chance.randrange(3))[:3])
        pieces.append(text[: chance.randrange(len(text))] if chance.random() < 0.2 else text)
        pieces.append(chance.choice([b"\n", b"\r\n", b" ", b" |" * 1500 + b" ", b"\nplain words\n"]))
    return b"".join(pieces)


@pytest.mark.parametrize("seed", range(25))
def test_anchors_and_memory_find_exactly_what_every_pattern_finds_alone(seed, monkeypatch):
    text = b"start\n" + medley(seed)
    searcher = engine()._searcher
    # This rule's anchor is narrower than its pattern on purpose: an unusual port counts only in a file of such lines.
    ranks = [rank for rank, row in enumerate(searcher.rows) if row[0] != "pgpass-password"]
    with monkeypatch.context() as forgetful:
        forgetful.setattr(search, "_REMEMBERED_BYTES", -1)
        fresh = plain_searcher()
        plain = sorted(secret for rank in ranks for secret in fresh.confirm(rank, text, None, Effort()))
    assert len(plain) > 20
    for _ in range(2):
        assert sorted(s for s in searcher.search(text, Effort(), decode=False) if s[2] in ranks) == plain


@pytest.mark.parametrize(
    "line",
    [
        "rows.sort(key=sort_by_scope)",
        "def largest(rows, key=None):",
        "def connect(user=None, password=None, port=0):",
        "self.token = request.next_token",
        "key, value = line.split()",
        "if key == 'filename':",
        "def test_excinfo_getstatement():",
        "# This is useful for password input.",
    ],
)
def test_ordinary_code_fires_no_anchor(line):
    effort = Effort()
    engine()._searcher.search(f"    {line}\n".encode(), effort)
    assert effort.left == limits.NEAR_MATCHES.most


def test_a_full_memory_is_dropped_without_changing_the_answer(monkeypatch):
    expected = engine()._searcher.search(medley(1), Effort())
    monkeypatch.setattr(search, "_REMEMBERED_ANSWERS", 3)
    searcher = Searcher(compiled())
    assert searcher.search(medley(1), Effort()) == expected
    assert len(searcher._remembered) <= 3


@pytest.mark.parametrize(
    "unit",
    [
        b"password=",
        b'key="abcdefghijkl" ',
        b"-----BEGIN PRIVATE KEY-----",
        b"://a:b@c",
        b"eyJ",
        b"AKIA",
        b"cGFzc3dvcmQ9 ",
    ],
)
def test_effort_grows_no_faster_than_dense_near_matches(unit):
    def spent(count):
        effort = Effort()
        engine()._searcher.search(unit * count, effort)
        return limits.NEAR_MATCHES.most - effort.left

    assert 0 < spent(2000) <= 4.5 * spent(500)


def test_a_blob_of_nothing_but_near_matches_is_refused_and_the_engine_goes_on(monkeypatch):
    monkeypatch.setattr(limits.NEAR_MATCHES, "most", 1000)
    with pytest.raises(Refusal, match="near-matches"):
        engine().scan([b"AKIA" * 5000])
    assert len(engine().scan([token()])) == 1


@pytest.fixture
def reach(monkeypatch):
    """How much text each search was allowed to read."""
    allowed, real = [], native.Regex.search

    def counted(regex, text, start=0, stop=None):
        allowed.append((stop or len(text)) - start)
        return real(regex, text, start, stop)

    monkeypatch.setattr(native.Regex, "search", counted)
    return allowed


@pytest.mark.parametrize("unit", [b"redis-cli sshpass -p hello ", b'jwt.sign( Fernet("aaaaaaaaaaaa") '])
def test_a_match_that_never_ends_does_not_have_the_line_read_again_for_each_that_does(unit, reach):
    assert engine().scan([unit * 5000]) == []
    assert len(reach) >= 5000 and max(reach) <= 2 * (search.BEHIND + search.AHEAD)


def test_nor_does_an_owners_rule(reach):
    own = Engine(compile_rules([{"id": "acme", "pattern": r"ACME-\d{4}(?:.*:end)?", "paths": [], "description": ""}]))
    assert len(own.scan([(b"ACME-1234" + b" " * 991) * 500])) == 500
    assert sorted(reach)[-2] <= 2 * search.LONGEST_MATCH  # one search, for base64, reads it all


@pytest.mark.parametrize("rule", ["github-token", "private-key", "generic-secret"])
def test_a_secret_is_found_whole_wherever_the_reach_of_one_search_ends(rule):
    text, searcher = b"".join(specimen(rule)[:3]), plain_searcher()
    rank = [row[0] for row in searcher.rows].index(rule)
    [(_, _, _, identity, _)] = searcher.confirm(rank, text, None, Effort())
    for edge in (n * (search.BEHIND + search.AHEAD) for n in (1, 2, 3, 4, 7)):
        for before in range(edge - len(text) - 2, edge + 2, 1 + len(text) // 60):
            found = searcher.confirm(rank, b" " * before + text + b"\n" * 120_000, None, Effort())
            assert [secret[3] for secret in found] == [identity]
