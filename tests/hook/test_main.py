"""The cost of a clean commit and push, held to lists."""

import sys

from tests.delivery.scenery import traced
from tests.world import MPD, check, token

COMMIT_PROCESSES = ["cat-file", "diff-index", "rev-parse"]
PUSH_PROCESSES = ["cat-file", "config", "diff-tree", "merge-base", "rev-list", "rev-parse"]
COMMIT_PACKAGES = {"workflow", "config", "core", "delivery", "git", "hook", "scan", "trust"}
COMMIT_LIBRARIES = {"__future__", "gc", "io", "hyperscan", "re2"}
SLOW = {"json", "re", "enum", "typing", "datetime", "subprocess", "dataclasses", "pydantic", "rich", "typer"}


def imported(stderr):
    return {line.rpartition("|")[2].strip() for line in stderr.splitlines() if line.startswith("import time:")}


def test_a_clean_commit_and_push_start_only_these_processes(clone):
    clone.activate(check("lint", "true", files=["*.py"], on=["commit"])).accepts("push")
    clone.stage({"notes.txt": "fine\n"})
    assert traced(clone, "commit", "-m", "Fine")[1] == COMMIT_PROCESSES
    assert traced(clone, "push")[1] == PUSH_PROCESSES


def test_a_clean_commit_imports_only_these_modules(clone):
    clone.activate().accepts("commit", "--allow-empty", "-m", "The first fills the caches")
    clone.stage({"notes.txt": "fine\n"})
    done = clone.run("sh", "-c", clone.read(".git/hooks/pre-commit").replace(" -I -S ", " -I -S -X importtime "))
    assert (done.returncode, done.stdout) == (0, "")
    interpreter = imported(clone.run(sys.executable, "-I", "-S", "-X", "importtime", "-c", "import os").stderr)
    modules = imported(done.stderr) - interpreter
    assert {name.split(".")[1] for name in modules if name.startswith("mpd.")} == COMMIT_PACKAGES
    assert {name.split(".")[0] for name in modules} - {"mpd"} <= COMMIT_LIBRARIES


def test_a_clean_push_imports_nothing_slow(clone):
    clone.activate().accepts("push")
    old, new = clone.repo.head, clone.commit({"notes.txt": "fine\n"})
    launcher = clone.read(".git/hooks/pre-push").replace(" -I -S ", " -I -S -X importtime ")
    row = f"refs/heads/main {new} refs/heads/main {old}"
    done = clone.run("sh", "-c", f'echo {row} | sh -c "$0" pre-push origin ../remote.git', launcher)
    assert done.returncode == 0 and "authorization" in done.stderr
    assert "mpd.ledger.store" in imported(done.stderr) and not SLOW & imported(done.stderr)
    assert not {"_hashlib", "functools"} & imported(done.stderr)


def test_a_caller_that_ignores_its_children_changes_nothing(clone):
    clone.activate().stage({"a.env": token()})
    ignoring = "import os, signal as s, sys; s.signal(s.SIGCHLD, s.SIG_IGN); os.execv(sys.argv[1], sys.argv[1:])"
    for argv in ([".git/hooks/pre-commit"], [*MPD, "scan", "--staged"]):
        done = clone.run(sys.executable, "-c", ignoring, *argv)
        assert done.returncode == 1 and "secret.found" in done.stdout + done.stderr
