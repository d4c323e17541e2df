"""Turns the rule data and the owner's rules into what an engine loads."""

from __future__ import annotations

import base64
import marshal
import re
import string
from collections.abc import Iterator
from typing import Any

from mpd.core import data
from mpd.core.errors import Refusal
from mpd.scan import native
from mpd.scan.search import Compiled, Rule

Table = dict[str, Any]

_SHARED = "security/rules/0-shared.toml"
_ANCHORED_BODY = 20
_BASE64 = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
_LONG_BASE64 = "[A-Za-z0-9+/]{56}"


def compiled(extra: list[Table], source_digest: str) -> Compiled:
    tables = built_in()
    rules = [_rule(name, table) for name, table in tables.items()]
    anchors = [(rank, anchor) for rank, table in enumerate(tables.values()) for anchor in table["anchors"]]
    # Searching for all base64 would halve the speed. A run is decoded when it is long, or spells a rule's keyword.
    signs = [_LONG_BASE64, *sorted({sign for table in tables.values() for sign in _base64_signs(table)})]
    hyperscan = native.extension(native.HYPERSCAN)
    database = hyperscan.Database(mode=hyperscan.HS_MODE_BLOCK)
    database.compile(
        [anchor.encode() for _, anchor in anchors] + [sign.encode() for sign in signs],
        ids=[rank for rank, _ in anchors] + [len(rules)] * len(signs),
        flags=[0] * len(anchors) + [hyperscan.HS_FLAG_SINGLEMATCH] * len(signs),
    )
    rows = [tuple(rule.fields().values()) for rule in rules + _owned(extra, set(tables))]
    return hyperscan.dumpb(database), marshal.dumps((rows, len(rules), source_digest), 2)


def built_in() -> dict[str, Table]:
    """The rules by id, best-ranked first, each with its full `pattern`, `anchors` and `paths`."""
    shared = data.toml(_SHARED)

    def filled(text: str) -> str:
        return re.sub(r"<<([\w-]+)>>", lambda term: filled(shared["terms"][term[1]]), text)

    def listed(entries: list[str]) -> list[str]:
        return [glob for entry in entries for glob in shared["paths"].get(entry, [entry])]

    tables = {}
    for file in data.listing("security/rules"):
        for name, written in data.toml(file).items() if file != _SHARED else ():
            table = _spelled_out(written) | written
            tables[name] = table | {
                "pattern": filled(table["pattern"]),
                "anchors": [filled(anchor) for anchor in table["anchors"]],
                "paths": listed(table.get("paths", [])),
                "prose": listed(table.get("prose", [])),
            }
    return tables


def _spelled_out(table: Table) -> Table:
    """What the two short forms stand for: a `prefix` and `body`, or a `vendor` and `body`."""
    if "prefix" in table:
        # An anchor stops early in the body, so that it fires once and hyperscan's database stays small.
        opening = re.match(r"(\w*(?:\[[^]]+\]|\\[dw]))\{(\d+)", table["body"])
        start = f"{opening[1]}{{{min(int(opening[2]), _ANCHORED_BODY)}}}" if opening else ""
        return {
            "pattern": f"<<token-start>>(?P<value>(?P<name>{table['prefix']})(?:{table['body']}))<<token-end>>",
            "anchors": [f"(?:{table['prefix']}){start}"],
            "encoded": _spellings(table["prefix"]),
        }
    if "vendor" in table:
        return {
            "pattern": f"(?i:{table['vendor']})<<vendor-key>>(?P<value>{table['body']})<<value-end>>",
            "anchors": [f"(?i:{table['vendor']})<<vendor-anchor>>"],
        }
    return {}


def _spellings(prefix: str) -> list[str]:
    """The texts that a prefix matches. It may use `|`, `[abc]` and escaped characters."""
    spellings = []
    for choice in prefix.split("|"):
        texts = [""]
        for members, escaped, char in re.findall(r"\[([^]]+)\]|\\(.)|(.)", choice):
            texts = [text + option for text in texts for option in members or escaped or char]
        spellings += texts
    return spellings


def _base64_signs(table: Table) -> Iterator[str]:
    """How each keyword reads in base64, at each of the three places where it can start."""
    for keyword in table.get("encoded", []):
        raw = keyword.encode()[:6]
        for shift in range(3 if len(raw) >= 3 else 0):
            # Encoded between zeros and between ones, a digit keeps only the bits that the keyword decides.
            low, high = (base64.b64encode((pad * shift + raw).ljust(9, pad)).decode() for pad in (b"\x00", b"\xff"))
            choices = [_digits_between(*pair) for pair in zip(low, high, strict=True)]
            # Literals compile fastest. Only the shortest keywords need a digit that they decide in part.
            widest = 4 if len(raw) == 3 else 1
            yield "".join(f"[{digits}]" for digits in choices if len(digits) <= widest)


def _digits_between(low: str, high: str) -> str:
    ones, allowed = _BASE64.index(low), _BASE64.index(high)
    return "".join(digit for bits, digit in enumerate(_BASE64) if bits & ones == ones and bits | allowed == allowed)


def _rule(name: str, table: Table) -> Rule:
    groups = dict(native.Regex(table["pattern"]).compile().NamedCapturingGroups())
    return Rule(
        id=name,
        check=table.get("check", "token"),
        values=tuple(sorted(index for group, index in groups.items() if group.startswith(b"value"))),
        name=groups.get(b"name", 0),
        anchored=True,
        **{
            key: table[key]
            for key in ("description", "pattern", "paths", "prose", "multiline", "harmless")
            if key in table
        },
    )


def _owned(extra: list[Table], taken: set[str]) -> list[Rule]:
    rules = []
    for table in extra:
        name = table["id"]
        regex = native.Regex(table["pattern"], utf8=True)
        try:
            if name in taken:
                raise ValueError("another rule has that id")
            if name.split() != [name]:
                raise ValueError("an id is one word")
            if regex.search(b""):
                raise ValueError("its pattern matches empty text")
        except ValueError as error:
            message = f"The secret rule {name!r} cannot be used: {error}."
            raise Refusal("policy.invalid", message, "correct that rule in mpd.toml", where="mpd.toml") from None
        taken.add(name)
        values = (min(1, regex.compile().NumberOfCapturingGroups()),)
        description = table.get("description") or f"The policy's rule {name}"
        rules.append(Rule(name, description, table["pattern"], list(table.get("paths") or []), values=values))
    return rules
