"""Runs a command in a fork of this process, notes each write that it makes, and can kill it at one of them."""

import collections
import contextlib
import ctypes
import functools
import gc
import importlib
import json
import os
import pkgutil
import re
import signal
import subprocess
import sys
import tempfile
import time
import traceback

import psutil

import mpd
from mpd.cli import app
from mpd.core import children, files, linux
from mpd.git.process import Process
from mpd.ledger.store import Ledger
from mpd.sandbox.supervision import Supervisor
from tests.world import Answer

for _module in pkgutil.walk_packages(mpd.__path__, "mpd."):  # once, and not in each fork
    if not _module.name.startswith(("mpd.__main__", "mpd.sandbox.inside")):
        importlib.import_module(_module.name)

LIBC = ctypes.CDLL(None, use_errno=True)
_SET_CHILD_SUBREAPER = 36
_TARGETS = {"os.rename": 1, "os.link": 1, "os.symlink": 1, "sqlite3.connect": 0, "open": 0} | {
    f"os.{name}": 0 for name in ("remove", "mkdir", "rmdir", "chmod", "utime")
}
_WRITING_GIT = r"update-|write-tree|read-tree|mktree|commit-tree|hash-object -w|config --(file|local)|hook run"
_VARYING = r"\.mpd-\d+-\w+|[0-9a-f]{16,}|\btmp\w{8}|/[0-9a-f]{2}/|(?<=/slots/).*|(?<=/quarantine/).*"
_PLUMBING = ("/core/files.py", "/git/process.py", "/git/repository.py", "/ledger/store.py")


class Run:
    """`writes` holds a (label, occurrence) for each; the label says what was done, to what, and by which function."""

    def __init__(self, answer, writes):
        self.answer, self.writes, self.killed = answer, writes, answer is None


def forked(work):
    """Returns the JSON value that `work` does, and fails if it fails."""
    return _begin(work)()


def _begin(work):
    report = tempfile.TemporaryFile("w+")  # noqa: SIM115
    if (child := os.fork()) == 0:
        try:
            gc.freeze()  # a collection would copy every page that it shares with its parent
            try:
                json.dump([work(), ""], report)
            except BaseException:
                json.dump([None, traceback.format_exc()], report)
            report.flush()
        finally:
            os._exit(0)

    def wait():
        os.waitpid(child, 0)
        with report:
            report.seek(0)
            value, failure = json.load(report)
        assert not failure, failure
        return value

    return wait


def command(clone, *arguments):
    """As `Clone.mpd`, without the cost of starting Python."""
    return run(clone, arguments).answer


def at_once(commands):
    waits = [_begin(functools.partial(_watched, clone, arguments)) for clone, arguments in commands]
    return [_ended(*wait()).answer for wait in waits]


def run(clone, arguments, *death):
    """Fails if any process outlives the command. `death` says at which write, and what to do just before."""
    return _ended(*forked(lambda: _watched(clone, arguments, *death)))


def _ended(status, printed, writes):
    writes = [tuple(json.loads(line)) for line in writes.splitlines()]
    if status == -signal.SIGKILL:
        return Run(None, writes)
    assert printed.startswith("{"), printed
    answer = Answer(json.loads(printed))
    answer.exit_code = status
    assert "internal.error" not in answer.codes, answer["problems"]
    return Run(answer, writes)


def _watched(clone, arguments, die_at=None, before_dying=lambda: None):
    LIBC.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans come here, even those that left their session
    output, trace, decoys = (linux.file_in_memory() for _ in range(3))
    if (child := os.fork()) == 0:
        try:
            os.chdir(clone.root)
            sys.stdout = sys.stderr = open(output, "w", closefd=False)  # noqa: SIM115
            _Tracer(str(clone.root.parent), trace, decoys, die_at, before_dying).install()
            os._exit(app.run([*arguments, "--json"]))
        except BaseException:
            os.write(output, traceback.format_exc().encode())
        finally:
            os._exit(99)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    left = _outliving()
    printed, writes, made = (os.pread(held, 1 << 24, 0).decode() for held in (output, trace, decoys))
    for folder in made.split():
        files.remove(folder)
    assert not left, f"these processes were left: {left}"
    return status, printed, writes


def _outliving(seconds=10):
    deadline = time.monotonic() + seconds
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.002)
        left = psutil.Process().children(recursive=True)
        names = [process.name() for process in left]
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        return names
    return []


class _Tracer:
    def __init__(self, world, trace, decoys, die_at, before_dying):
        self._world, self._trace, self._decoys = world, trace, decoys
        self._die_at, self._before_dying = die_at, before_dying
        self._seen = collections.Counter()

    def install(self):
        sys.addaudithook(self._audit)
        self._after(Process, "__init__", lambda _, __, words, *___, **____: self._git(" ".join(words)))
        self._after(subprocess.Popen, "__init__", lambda _, argv, **__: f"start {os.path.basename(argv[0])}")
        self._after(children, "start", lambda argv, *_, **__: argv[0] != "git" and f"start {os.path.basename(argv[0])}")
        self._after(os, "fchmod", self._filled)
        self._after(Ledger, "append", lambda _, kind, *__, **___: f"append {kind}")
        wait = Supervisor.wait
        Supervisor.wait = lambda supervisor: self._reach("running") or wait(supervisor)

    def _after(self, owner, name, describe):
        function = getattr(owner, name)

        def call(*arguments, **options):
            value = function(*arguments, **options)
            if what := describe(*arguments, **options):
                self._reach(what)
            return value

        setattr(owner, name, call)

    def _filled(self, descriptor, _):
        return os.readlink(f"/proc/self/fd/{descriptor}").startswith((self._world, "/tmp/mpd-")) and "fill a file"

    def _git(self, words):
        return (found := re.search(_WRITING_GIT, words)) and f"start git {found[0]}"

    def _audit(self, event, arguments):
        if event not in _TARGETS or (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            return
        if isinstance(path := arguments[_TARGETS[event]], int):
            return
        path = os.fsdecode(path)
        if decoy := re.match(r"/tmp/mpd-[0-9a-f]{16}", path):
            if event == "os.mkdir":
                os.write(self._decoys, f"{decoy[0]}\n".encode())
                self._reach("os.mkdir decoys")
        elif path.startswith(self._world) or path[0] != "/":
            name = re.sub(_VARYING, "*", path.removeprefix(self._world))
            self._reach(f"{event} {name if path[0] == '/' else 'within a folder'}")

    def _reach(self, what):
        frame = sys._getframe()
        while frame and _is_plumbing(frame):
            frame = frame.f_back
        label = f"{what} in {frame.f_code.co_qualname if frame else 'a thread'}"
        self._seen[label] += 1
        os.write(self._trace, json.dumps(point := (label, self._seen[label])).encode() + b"\n")
        if self._die_at and self._die_at(point):
            self._before_dying()
            os.kill(os.getpid(), signal.SIGKILL)


def _is_plumbing(frame):
    code = frame.f_code
    ours = frame.f_globals["__name__"].startswith("mpd.")
    return not ours or code.co_filename.endswith(_PLUMBING) or code.co_name == "write"
