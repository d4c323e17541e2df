"""mpd on a Python that was built without Linux's newer system calls."""

import json
import sys

import pytest

from tests.world import check

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these calls are Linux's")

OLD_LIBRARY = """
import os, _signal
for module, name in ((os, "memfd_create"), (os, "pidfd_open"), (_signal, "pidfd_send_signal")):
    vars(module).pop(name, None)
from mpd.cli.main import main
main()
"""


def test_checks_run_and_are_ended_and_gits_complaints_are_heard(clone):
    def mpd(*arguments):
        return json.loads(clone.run(sys.executable, "-c", OLD_LIBRARY, *arguments, "--json").stdout)

    clone.activate(check("quick", "true") + check("stuck", "sleep 600", timeout=1))
    assert mpd("check", "quick")["verdict"] == "PASS"
    assert [problem["code"] for problem in mpd("check", "stuck")["problems"]] == ["check.timeout"]
    (clone.root / ".git/index").write_text("damaged")
    assert "index" in mpd("scan", "--staged")["problems"][0]["details"][-1]
