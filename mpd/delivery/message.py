"""Judges a commit's message: scans it, and holds it to the policy's pattern."""

from __future__ import annotations

import os

from mpd.core import files, limits
from mpd.core.errors import FAIL, NOTE, Problem
from mpd.core.record import TYPE_CHECKING
from mpd.core.result import Result
from mpd.scan import judgment, recent
from mpd.scan.batches import Reading
from mpd.scan.survey import Finding, survey
from mpd.trust.active import Active

if TYPE_CHECKING:
    from mpd.git.repository import Repository

_AGAIN = 'git commit --edit --file "$(git rev-parse --git-path COMMIT_EDITMSG)"'
_SCISSORS = b" ------------------------ >8 ------------------------\n"
_WRITTEN_BY_GIT = (
    r"""Merge (?:(?:remote-tracking )?branch(?:es)?|tags?|commits?) '|Merge pull request #"""
    r"""|Re(?:vert|apply) "|(?:fixup|squash|amend)! """
)


def judge(repo: Repository, path: str) -> Result:
    active = Active(repo)
    written = files.read(path, limits.BLOB_BYTES.most)
    # In an editor, `commit -v` shows a diff below the scissors. With none, git keeps comments and scissors alike.
    if edited := os.environ.get("GIT_EDITOR") != ":":
        written = written.partition(_SCISSORS)[0]
    seen = survey(active.engine, Reading({"": active.engine.scan([written])}), [("", "", "")])
    scanned = judgment.judge(seen, active.policy.secrets, (), _advice)
    recent.note(repo.state, scanned.findings)
    result = Result(scanned.problems)
    result.add(*(problem for problem in active.warnings(running="commit-msg") if problem.level != NOTE))
    if pattern := active.policy.commit_message and active.policy.commit_message.pattern:
        import re

        readings = [repo.run("stripspace", "--strip-comments", stdin=written), b"" if edited else written.strip()]
        messages = [os.fsdecode(reading) for reading in readings if reading]
        exempt = not messages or files.identity(f"{repo.git_dir}/MERGE_HEAD")
        if not (exempt or any(re.match(_WRITTEN_BY_GIT, one) or re.search(str(pattern), one) for one in messages)):
            result.add(Problem("commit.message", f"The message does not match: {pattern}", _AGAIN, FAIL))
    return result


def _advice(_: Finding) -> tuple[list[str], str]:
    return ["It is in the message, which is not committed yet."], _AGAIN
