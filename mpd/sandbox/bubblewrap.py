"""The Linux adapter: namespaces made by bubblewrap, with the helper as process 1."""

from __future__ import annotations

import os
import sys

from mpd.core import children, data, digest, files, limits, linux
from mpd.core.errors import ACTIVATE, Refusal
from mpd.core.record import TYPE_CHECKING
from mpd.sandbox.host import PRIVATE, helper_command
from mpd.sandbox.job import Job, Member, Mount

if TYPE_CHECKING:
    from typing import Any

ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--new-session", "--die-with-parent", "--as-pid-1", "--hostname", "mpd"),
)
_WARDEN = "read -r _; kill -KILL 0"
"""Its input closes when the coordinator dies. A bubblewrap that dies just as it starts leaves its child waiting for
ever, not yet bound by --die-with-parent, but still in this process group."""
_ROOTS = "security/linux-roots.txt"
_INSTALL = "install bubblewrap 0.8 or newer (apt install bubblewrap, or dnf install bubblewrap)"


class Bubblewrap:
    name = "bubblewrap"
    containment = "EXPERIMENTAL"

    def __init__(self, program: str) -> None:
        if not program:
            raise Refusal("sandbox.unavailable", "bubblewrap is not installed.", f"{_INSTALL}, then run: {ACTIVATE}")
        self._program = program

    def profile_digest(self) -> str:
        return digest.of_value([ISOLATION, data.text(_ROOTS)])

    def place(self, source: str, wanted: str) -> Mount:
        return Mount(source, wanted)

    def terms(self, job: Job) -> dict[str, Any]:
        return {"entry": "linux", "host_network": os.stat("/proc/self/ns/net").st_ino}

    def launch(self, job: Job, channel: int, output: int, scratch: str) -> Namespace:
        python, interpreter_options = _interpreter()
        options = [*ISOLATION, *_system(), *_identity(job, scratch), *interpreter_options, *_mounts(job)]
        command = [*options, "--remount-ro", "/", "--chdir", "/", *helper_command(python, f"{PRIVATE}/code")]
        return Namespace(self._program, command, channel, output)

    def remedy(self, complaint: str) -> str:
        if "Unknown option" in complaint:
            return f"{_INSTALL}, then run: {ACTIVATE}"
        if any(sign in complaint for sign in ("RTM_NEWADDR", "uid map", "namespace", "Can't mount proc")):
            return (
                "allow user namespaces. Under AppArmor (Ubuntu 24.04), give bwrap a profile with `userns,`; in Docker,"
                " pass --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
                " --security-opt systempaths=unconfined"
            )
        return "mpd doctor"


class Namespace:
    """A running bubblewrap. When its process 1 has ended, the kernel has ended all the others."""

    def __init__(self, program: str, arguments: list[str], channel: int, output: int) -> None:
        waited_on, self._lifeline = os.pipe()
        closed = children.inherited()
        try:
            given = closed | {0: waited_on, 1: None, 2: None}
            self._warden = children.start(["/bin/sh", "-c", _WARDEN], {}, given, setpgroup=0)
        except BaseException:
            os.close(self._lifeline)
            raise
        finally:
            os.close(waited_on)
        ours, theirs = os.pipe()
        with open(ours, "rb") as info:
            try:
                given = closed | {0: channel, 1: output, 2: output, 3: theirs}
                # bubblewrap's own environment would be readable from inside, so it gets none.
                self._outer = children.start([program, "--info-fd", "3", *arguments], {}, given, setpgroup=self._warden)
            except BaseException:
                self._dismiss_warden()
                raise
            finally:
                os.close(theirs)
            self._pid = int(info.read().partition(b'"child-pid":')[2].partition(b",")[0] or 0)
        try:
            self._first = linux.open_process(self._pid) if self._pid else None
        except ProcessLookupError:
            self._first = None

    def members(self) -> list[Member]:
        inside = f"/proc/{self._pid}/root/proc"
        seen = {"1"}
        # A daemon can fork and exit between the listing and the look at it, so "none" needs a listing with no news.
        while news := set(filter(str.isdigit, os.listdir(inside))) - seen:
            if found := [member for pid in news if (member := _member(f"{inside}/{pid}/stat"))]:
                return found
            seen |= news
        return []

    def destroy(self) -> None:
        import select

        ended = True
        if self._first is not None:
            try:
                linux.signal_process(self._first, children.SIGKILL)
            except ProcessLookupError:
                pass
            ended = bool(select.select([self._first], [], [], limits.SANDBOX_START_SECONDS)[0])
            os.close(self._first)
        os.kill(self._outer, children.SIGKILL)
        children.wait(self._outer)
        self._dismiss_warden()
        if not ended:
            raise Refusal("sandbox.cleanup", "The sandbox's processes would not end.", f"kill -9 {self._pid}")

    def _dismiss_warden(self) -> None:
        os.killpg(self._warden, children.SIGKILL)
        children.wait(self._warden)
        os.close(self._lifeline)


def _member(status_path: str) -> Member | None:
    try:
        head, _, tail = files.read(status_path).rpartition(b")")
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, pages = (tail.split()[column] for column in (0, 17, 21))
    if state == b"Z" and int(threads) <= 1:
        return None
    return Member(os.fsdecode(head.partition(b"(")[2]), int(pages) * os.sysconf("SC_PAGE_SIZE"))


def _system() -> list[str]:
    options = ["--proc", "/proc", "--dev", "/dev"]
    for pattern in data.text(_ROOTS).splitlines()[1:]:
        for path in _present(pattern):
            merged = os.path.islink(path) and os.path.dirname(path) == "/"
            options += ["--symlink", os.readlink(path), path] if merged else ["--ro-bind-try", path, path]
    return options


def _present(pattern: str) -> list[str]:
    """A path, or with a last `*` all that begin so."""
    folder, name = os.path.split(pattern)
    if name.endswith("*"):
        return [f"{folder}/{found}" for found in os.listdir(folder) if found.startswith(name[:-1])]
    return [pattern] if os.path.lexists(pattern) else []


def _identity(job: Job, scratch: str) -> list[str]:
    """Root becomes an ordinary user inside: it has no privileges there, and servers refuse to run under its id."""
    user, group = os.getuid() or 1000, os.getgid() or 1000
    generated = {
        "passwd": f"root:x:0:0::/:/bin/sh\nmpd:x:{user}:{group}:mpd:{job.home.target}:/bin/sh\n",
        "group": f"root:x:0:\nmpd:x:{group}:\n",
        "hosts": "127.0.0.1 localhost mpd\n::1 localhost ip6-localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
    options = ["--uid", str(user), "--gid", str(group)]
    for name, content in generated.items():
        files.write(f"{scratch}/{name}", content.encode(), 0o644, durable=False)
        options += ["--ro-bind", f"{scratch}/{name}", f"/etc/{name}"]
    return options


def _interpreter() -> tuple[str, list[str]]:
    """The helper's Python. Unless it is the system's, it is mounted where no check would find it by accident."""
    python, prefix = os.path.realpath(sys.executable), os.path.realpath(sys.base_prefix)
    options = ["--ro-bind", f"{data.PACKAGE}/sandbox/inside", f"{PRIVATE}/code/inside"]
    if python.startswith(("/usr/", "/nix/store/")):
        return python, options
    moved = f"{PRIVATE}/python"
    options += ["--ro-bind", python, f"{moved}/bin/python", "--setenv", "LD_LIBRARY_PATH", f"{moved}/lib"]
    for folder in {"lib", sys.platlibdir}:
        options += ["--ro-bind", f"{prefix}/{folder}", f"{moved}/{folder}"]
    return f"{moved}/bin/python", options


def _mounts(job: Job) -> list[str]:
    steps = [(mount.target, ["--bind", mount.source, mount.target]) for mount in job.writable]
    steps += [(mount.target, ["--ro-bind", mount.source, mount.target]) for mount in job.reads]
    mounted = tuple(f"{mount.target}/" for mount in job.reads)
    steps += [(link, ["--symlink", to, link]) for link, to in job.links.items() if not f"{link}/".startswith(mounted)]
    for mount in job.hidden:
        folder = ["--tmpfs", mount.target, "--remount-ro", mount.target]
        steps.append((mount.target, folder if os.path.isdir(mount.source) else ["--ro-bind", os.devnull, mount.target]))
    steps.sort(key=lambda step: step[0].count("/"))
    shared_memory = ["--size", str(job.caps.memory_bytes), "--tmpfs", "/dev/shm"]
    return [*shared_memory, *(option for _, options in steps for option in options), "--remount-ro", "/dev"]
