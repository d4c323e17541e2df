"""Problems: what happened, where, and the one command that mends it."""

from __future__ import annotations

from mpd.core.record import Record

PASS = "PASS"
FAIL = "FAIL"
BLOCKED = "BLOCKED"
NOTE = "NOTE"

ACTIVATE = "mpd policy activate"


class Problem(Record):
    code: str
    message: str
    fix: str = ""
    level: str = BLOCKED
    where: str = ""
    details: list[str] = []
    needs_owner: bool = False


class Refusal(Exception):
    """An expected end to a command. Its arguments are those of its `Problem`."""

    git_dir = "."
    """Where a git that failed was writing."""

    def __init__(
        self,
        code: str,
        message: str,
        fix: str = "",
        *,
        level: str = BLOCKED,
        where: str = "",
        details: list[str] | None = None,
        needs_owner: bool = False,
    ) -> None:
        super().__init__(f"{code}: {message}")
        self.problem = Problem(code, message, fix, level, where, details or [], needs_owner)

    @staticmethod
    def of(problem: Problem) -> Refusal:
        return Refusal(**problem.fields())


def disk_full() -> Problem:
    """It names no file, so that a command reports it once however many writes failed."""
    return Problem(
        "disk.full",
        "A disk that mpd writes to is full, or over its quota.",
        "free some space (`mpd cache prune` frees mpd's own), and run the command again",
    )


def _of_git(failure: Refusal) -> Problem:
    from mpd.core import disk

    return disk_full() if disk.ran_out(failure.git_dir, "\n".join(failure.problem.details)) else failure.problem


def explain(error: BaseException) -> Problem:
    """The problem that stands for any exception: expected, the system's, an interrupt, or a bug."""
    if isinstance(error, Refusal):
        return _of_git(error) if error.problem.code == "git.failed" else error.problem
    if isinstance(error, KeyboardInterrupt):
        return Problem("run.interrupted", "Interrupted before there was an answer.", "run the command again")
    if isinstance(error, OSError):
        import errno

        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return disk_full()
        return Problem(
            "system.error",
            f"The system refused: {error.strerror or error}.",
            "mend that, and run the command again",
            where=str(error.filename or ""),
        )
    # The exception's own text is left out, since it may quote scanned bytes.
    places = []
    frame = error.__traceback__
    while frame:
        places.append(f"{frame.tb_frame.f_globals.get('__name__')}:{frame.tb_lineno}")
        frame = frame.tb_next
    return Problem(
        "internal.error",
        f"mpd hit a bug ({type(error).__name__}).",
        "report this message to mpd's maintainers",
        details=[" > ".join(places[-6:])],
    )
