"""All of mpd's bytecode in one file, which halves the cost of importing its many small modules.

Like any bytecode it is only a cache: a module whose source has moved since is imported in the usual way.
"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType
    from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_PATH = f"{_PACKAGE}/__pycache__/bundle.{sys.implementation.cache_tag}"


def install() -> None:
    try:
        sys.meta_path.insert(0, _Importer(os.open(_PATH, os.O_RDONLY)))
    except (OSError, EOFError, ValueError):
        pass


def write() -> None:
    """Does nothing if it is current, or if the installation is read-only."""
    from mpd.core import files

    paths = sorted(path for path, _ in files.walk(_PACKAGE) if path.endswith(".py"))
    stamps = [(path, _stamp(path)) for path in paths]
    try:
        if files.recall(f"{_PATH}.stamps") == stamps and os.path.exists(_PATH):
            return
        index, codes, offset = {}, [], 0
        for path, stamp in stamps:
            codes.append(marshal.dumps(_compiled(f"{_PACKAGE}/{path}")))
            name = f"mpd/{path}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            index[name] = path, stamp, offset, len(codes[-1])
            offset += len(codes[-1])
        header = marshal.dumps(index)
        files.write(_PATH, b"".join([len(header).to_bytes(4), header, *codes]), 0o644)
        files.remember(f"{_PATH}.stamps", stamps)
    except OSError:
        pass


def _compiled(path: str) -> "CodeType":
    """A compiler's flag stands in for the `__future__` import, which would also be carried out at each start."""
    import __future__

    from mpd.core import files

    before, statement, after = files.read(path).partition(b"\nfrom __future__ import annotations\n")
    flags = __future__.annotations.compiler_flag if statement else 0
    code: CodeType = compile(before + b"\n\n" + after, path, "exec", flags, dont_inherit=True)
    return code


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(f"{_PACKAGE}/{path}")
    return status.st_ctime_ns, status.st_size


class _Importer:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._start = 4 + int.from_bytes(os.pread(descriptor, 4, 0))
        self._index = marshal.loads(os.pread(descriptor, min(self._start - 4, 1 << 20), 4))

    def find_spec(self, name: str, *_: object, **__: object) -> "Any":
        entry = self._index.get(name)
        try:
            if entry is None or _stamp(entry[0]) != entry[1]:
                return None
        except OSError:
            return None
        spec = type(__spec__)(name, self, origin=f"{_PACKAGE}/{entry[0]}")  # type: ignore[arg-type]
        if entry[0].endswith("__init__.py"):
            spec.submodule_search_locations = [f"{_PACKAGE}/{entry[0].removesuffix('/__init__.py')}"]
        return spec

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        path, _, offset, size = self._index[module.__name__]
        module.__file__ = f"{_PACKAGE}/{path}"
        exec(marshal.loads(os.pread(self._descriptor, size, self._start + offset)), vars(module))
