"""The `mpd` command. The most frequent spellings skip the parser, whose import costs more than they do."""

from __future__ import annotations

import gc
import os
import sys

from mpd.cli import quick
from mpd.cli.output import finish
from mpd.core import children, render
from mpd.core.record import TYPE_CHECKING
from mpd.core.result import guarded

if TYPE_CHECKING:
    from typing import NoReturn


def main() -> NoReturn:
    gc.set_threshold(1_000_000)  # a large tree is many small tuples, and searching them for cycles doubles the time
    render.claim_streams()
    children.claim()
    arguments = sys.argv[1:]
    as_json = "--json" in arguments
    words = tuple(word for word in arguments if word != "--json")
    if words in quick.COMMANDS:
        status = finish(words[0], guarded(quick.COMMANDS[words]), as_json)
    else:
        status = finish_parsed(arguments)
    os._exit(status)  # all output is flushed, and the interpreter's own shutdown takes longer than some commands


def finish_parsed(arguments: list[str]) -> int:
    try:
        from mpd.cli import app
    except KeyboardInterrupt as interrupt:
        from mpd.core.errors import explain
        from mpd.core.result import Result

        return finish("", Result([explain(interrupt)]), "--json" in arguments)
    return app.run(arguments)
