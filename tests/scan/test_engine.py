import marshal
import subprocess
import sys
from pathlib import Path

import pytest

from mpd.core import threads
from mpd.core.errors import Refusal
from mpd.core.record import plain
from mpd.scan import engine as module
from mpd.scan.engine import Engine, Hit, load
from tests.scan.specimens import compiled, engine, found, token
from tests.scan.test_search import medley


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """The rule lists that `load` had to compile."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    blob, asked = compiled(), []
    monkeypatch.setattr(module, "compile_rules", lambda extra: asked.append(extra) or blob)
    return asked


def test_rules_are_compiled_once_for_each_policy(compilations):
    own = [{"id": "acme", "pattern": "acme", "paths": [], "description": ""}]
    for extra in ([], own, [], own):
        load(extra)
    assert compilations == [[], own]


@pytest.mark.parametrize("damage", [lambda kept: kept[:999], lambda kept: kept.replace(b"gh[pousr]_", b"gx[pousr]_")])
def test_a_damaged_cache_is_rebuilt(compilations, tmp_path, damage):
    load([])
    [kept] = (tmp_path / "cache/mpd/rules").iterdir()
    kept.write_bytes(damage(kept.read_bytes()))
    assert len(load([])[1].scan([token()])) == 1
    assert len(compilations) == 2


def test_an_unwritable_cache_is_no_error(compilations, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert len(load([])[1].scan([token()])) == 1


def test_a_database_that_hyperscan_refuses_is_unavailable():
    database, table = compiled()
    with pytest.raises(Refusal, match=r"scan\.unavailable"):
        Engine((database[:4] + bytes(4) + database[8:], table))


def test_a_hit_survives_a_cache():
    [hit] = found(token())
    assert Hit(**marshal.loads(marshal.dumps(plain(hit)))) == hit


def test_threads_share_an_engine():
    texts = [medley(seed) for seed in range(6)]
    shared = Engine(compiled())
    assert threads.each(lambda text: shared.scan([text]), texts) == [engine().scan([text]) for text in texts]


def test_a_clean_scan_and_a_near_miss_import_nothing_slow(tmp_path):
    (tmp_path / "rules").write_bytes(marshal.dumps(compiled()))
    script = f"""
import marshal, sys
sys.path += {[str(Path(__file__).parents[2]), *sys.path]}
from mpd.scan.engine import Engine
engine = Engine(marshal.load(open({str(tmp_path / "rules")!r}, "rb")))
assert engine.scan([b"def add(a, b): return a + b"]) == [] and "re2._re2" not in sys.modules
assert engine.scan([b'password = "changeme"']) == [] and "re2._re2" in sys.modules
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-I", "-S", "-c", script], text=True).split()
    assert not {"re", "typing", "hashlib", "functools", "collections", "hyperscan", "re2", "zlib"} & set(loaded)
