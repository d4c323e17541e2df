"""Turns a result into text or one JSON document, and writes it. All foreign text is escaped here."""

from __future__ import annotations

import os
import sys

from mpd.core.errors import Problem, explain
from mpd.core.record import TYPE_CHECKING, plain
from mpd.core.result import Result
from mpd.core.text import printable

if TYPE_CHECKING:
    from typing import Any, TextIO

SCHEMA = 1
_COLOURS = {"PASS": "32", "FAIL": "31", "BLOCKED": "33", "NOTE": "36", "WARN": "33", "SKIP": "2"}
_LABEL_WIDTH = 5


def claim_streams() -> None:
    """Opens a standard stream that the caller closed, since the next file opened would otherwise take its number."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            os.set_inheritable(descriptor := os.open(os.devnull, os.O_RDWR), True)
            setattr(sys, name, open(descriptor, "r" if name == "stdin" else "w"))  # noqa: SIM115


def as_json(command: str, result: Result) -> str:
    from mpd.core import jsontext

    return jsontext.dumps(document(command, result)) + "\n"


def document(command: str, result: Result) -> dict[str, Any]:
    return {"schema": SCHEMA, "command": command, "verdict": result.verdict, **plain(result)}


def as_text(result: Result, colour: bool = False, *, lines: bool = True, summary: bool = True, width: int = 0) -> str:
    """With a `width`, sentences are wrapped to it. Commands and quoted output never are."""
    rows = [_row(line.label, line.text, colour) for line in (result.lines() if lines else ())]
    for problem in (*result.notes, *result.problems):
        rows += _problem_rows(problem, colour, width)
    if summary and (last := result.summary()):
        rows.append(_row(result.verdict, last, colour))
    return "".join(f"{row}\n" for row in rows)


def show(result: Result, stream: TextIO, *, lines: bool = True) -> None:
    colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    write(as_text(result, colour, lines=lines, width=width), stream)


def write(text: str, stream: TextIO) -> None:
    """A reader that went away changes no verdict."""
    try:
        text = text if stream.encoding.lower().startswith("utf") else text.replace("\u2026", "...")
        stream.buffer.write(text.encode(stream.encoding, "backslashreplace"))
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    except OSError as error:  # as on a full disk: an answer that nobody can read is none
        blocked = Result([explain(error)])
        try:
            os.write(2, as_text(blocked).encode())
        finally:
            os._exit(blocked.exit_code)


def _problem_rows(problem: Problem, colour: bool, width: int) -> list[str]:
    head = "  ".join(filter(None, (problem.code, problem.where)))
    body, room = [problem.message, *problem.details], width - _LABEL_WIDTH - 1
    if 20 < room < len(problem.message):
        import textwrap

        body[:1] = textwrap.wrap(printable(problem.message), room, break_long_words=False, break_on_hyphens=False)
    if problem.fix:
        body.append(f"Fix:  {problem.fix}")
    indent = " " * (_LABEL_WIDTH + 1)
    return [_row(problem.level, head, colour), *((indent + printable(line)).rstrip() for line in body)]


def _row(label: str, text: str, colour: bool) -> str:
    if not label:
        return printable(text)
    padding = " " * max(_LABEL_WIDTH + 1 - len(label), 2)
    shown = f"\x1b[1;{_COLOURS[label]}m{label}\x1b[0m" if colour and label in _COLOURS else printable(label)
    return shown + padding + printable(text)
