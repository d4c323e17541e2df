"""The one bytecode file gives the same modules as their sources."""

import shutil
import subprocess
import sys

from mpd.core import data

SHOW = """
import mpd.hook
from mpd.core import threads
print(type(threads.__loader__).__name__, threads.start.__annotations__, threads.start.__code__.co_firstlineno)
"""


def test_a_bundled_module_is_its_source_until_that_is_edited(tmp_path):
    def run(code):
        return subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, text=True).split(" ", 1)

    shutil.copytree(data.PACKAGE, tmp_path / "mpd", ignore=shutil.ignore_patterns("__pycache__"))
    loader, plain = run(SHOW)
    run("from mpd.core import bundle; bundle.write()")
    assert run(SHOW) == ["_Importer", plain] != [loader, plain]
    with (tmp_path / "mpd/core/threads.py").open("a") as source:
        source.write("# edited\n")
    assert run(SHOW) == [loader, plain]
