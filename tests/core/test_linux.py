"""mpd on a Python that was built without Linux's newer system calls."""

import json
import os
import sys

import pytest

from mpd.core import linux
from mpd.core.errors import Refusal
from tests.world import check

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these calls are Linux's")

OLD_LIBRARY = """
import os, _signal
for module, name in ((os, "memfd_create"), (os, "pidfd_open"), (_signal, "pidfd_send_signal")):
    vars(module).pop(name, None)
spawn = os.posix_spawnp
os.posix_spawnp = lambda *given, **named: 1 / 0 if named.get("setsid") else spawn(*given, **named)
from mpd.cli.main import main
main()
"""


def test_checks_run_and_end_and_git_is_started_and_heard(clone):
    def mpd(*arguments):
        return json.loads(clone.run(sys.executable, "-c", OLD_LIBRARY, *arguments, "--json").stdout)

    clone.activate(check("quick", "true") + check("stuck", "sleep 600", timeout=1))
    assert mpd("check", "quick")["verdict"] == "PASS"
    assert [problem["code"] for problem in mpd("check", "stuck")["problems"]] == ["check.timeout"]
    assert mpd("allow", "--published", "origin")["verdict"] == "PASS"
    (clone.root / ".git/index").write_text("damaged")
    assert "index" in mpd("scan", "--staged")["problems"][0]["details"][-1]


def test_git_is_heard_when_the_memory_for_files_is_full(clone, monkeypatch):
    monkeypatch.setattr(linux, "file_in_memory", lambda: os.open("/dev/full", os.O_RDWR))
    with pytest.raises(Refusal) as failure:
        clone.repo.run("no-such-command")
    assert "no-such-command" in " ".join(failure.value.problem.details)
