import subprocess
import sys

from mpd.core import data


def test_the_lean_core_works_and_leaves_the_real_modules_to_everyone_else():
    story = """
import sys
from mpd.ledger.sqlite import core
assert "functools" not in sys.modules and "collections" not in sys.modules
import functools, sqlite3
database = sqlite3.connect(":memory:")
first, second = (database.execute("SELECT value FROM json_each(?)", (text,)) for text in ("[1, 2]", "[3]"))
print(functools.reduce(max, [*first, *second]), isinstance(database, core.Connection))
"""
    said = subprocess.check_output([sys.executable, "-S", "-c", story], cwd=f"{data.PACKAGE}/..", text=True)
    assert said == "(3,) True\n"
