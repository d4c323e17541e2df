"""SQLite's C core, without the Python modules around it, whose imports would cost a push 5 ms.

The `sqlite3` package adds only adapters for dates. The core itself imports `functools`, for a cache of statements that
a short run has no use for, so it is shown a stand-in, unless another thread could see that too.
"""

from __future__ import annotations

import sys

from mpd.core import threads

__all__ = ["core"]

_stand_in = type(sys)("functools")
vars(_stand_in)["lru_cache"] = lambda _size: lambda prepare: prepare
if threads.alone():
    sys.modules.setdefault("functools", _stand_in)
try:
    import _sqlite3 as core
finally:
    if sys.modules.get("functools") is _stand_in:
        del sys.modules["functools"]
