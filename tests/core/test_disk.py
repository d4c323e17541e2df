"""A full disk is told from a program's other failures."""

import errno
import os
from types import SimpleNamespace

import pytest

from mpd.core import disk
from mpd.core.errors import Refusal, explain


@pytest.mark.parametrize(
    ("free_kib", "said", "expected"),
    [
        (0, "", True),
        (500, "assert 1 == 2", False),
        (500, "error: failed to write new configuration file .git/config.lock", True),
        (500, "write: No space left on device", True),
        (5_000_000, "/dev/full: No space left on device", False),
    ],
)
def test_a_complaint_counts_only_where_room_is_short(free_kib, said, expected, monkeypatch):
    room = SimpleNamespace(f_frsize=1024, f_blocks=10**7, f_bavail=free_kib, f_bfree=free_kib, f_files=0, f_ffree=0)
    monkeypatch.setattr(os, "statvfs", lambda _: room)
    assert disk.ran_out(".", said) == expected


def test_talk_of_a_quota_counts_only_where_a_write_fails(tmp_path, monkeypatch):
    def over_quota(_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    assert not disk.ran_out(str(tmp_path), "AssertionError: Disk quota exceeded")
    monkeypatch.setattr(os, "fsync", over_quota)
    assert disk.ran_out(str(tmp_path), "write: Disk quota exceeded")
    assert not any(path.name.startswith(".mpd") for path in tmp_path.iterdir())


def test_a_failed_git_is_judged_by_the_disk_of_its_own_folder(clone, monkeypatch):
    asked = []
    monkeypatch.setattr(disk, "ran_out", lambda folder, _: asked.append(folder) or True)
    with pytest.raises(Refusal) as failure:
        clone.repo.run("no-such-command")
    assert (explain(failure.value).code, asked) == ("disk.full", [clone.repo.git_dir])
