"""What a rule's `check` asks of a match beyond its shape: a checksum, a structure, or a plausible value."""

from __future__ import annotations

import binascii

from mpd.core.record import TYPE_CHECKING
from mpd.scan import plausibility, wording
from mpd.scan.native import Regex

if TYPE_CHECKING:
    from collections.abc import Callable

_BASE62 = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_BASE64 = _BASE62 + b"+/"
_BASE64_LINE = 64
_BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_BECH32 = b"QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"
_BECH32_GENERATOR = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)
_URL_SAFE = bytes.maketrans(b"-_", b"+/")

_LINE_ESCAPES = (b"\\r", b"\\n", b"\\t", b"&#xA;", b"&#xD;", b"&#10;", b"&#13;", b"%0A", b"%0D")
_KEY_LINE = Regex(r"(?:[A-Za-z0-9+/]|\\+/|\\+u002[BbFf]|%2[BF])+")
_DIGIT_ESCAPES = {b"u002B": b"+", b"u002b": b"+", b"%2B": b"+", b"u002F": b"/", b"u002f": b"/", b"%2F": b"/"}
_NEXT_OPTION = Regex(r",[a-z][A-Za-z_]{2,}=")
_KEY_FIRST_GAP = 400
_KEY_GAP = 120
_SHORTEST_MATERIAL = {"armor": 60, "putty": 40}
_KEY_IDENTITY_BYTES = 4096


def secret(check: str, name: bytes, value: bytes) -> tuple[bytes, int]:
    """The bytes that identify the secret, none if `value` is no secret, and how much of `value` it takes up."""
    if check in _SHORTEST_MATERIAL:
        return _key_material(value, _SHORTEST_MATERIAL[check], closed=bool(name))
    return value if CHECKS[check](name, value) else b"", len(value)


def _key_material(body: bytes, shortest: int, closed: bool) -> tuple[bytes, int]:
    """The base64 of an armored key, less its headers, quotes, escapes and line ends, and where in `body` it ends."""
    for escape in _LINE_ESCAPES:
        body = body.replace(escape, b" " * len(escape))
    material, last_line, end, last_end = b"", b"", 0, 0
    for start, stop in _KEY_LINE.matches(body):
        if start - end > (_KEY_GAP if material else _KEY_FIRST_GAP):
            break
        line = body[start:stop]
        # A header's salt follows a comma, and another token's body an underscore.
        stray = body[start - 1 : start] in (b"_", b"_" if material else b",")
        if len(line) >= 24 and not stray and (len(line) >= 60 or wording.wordiness(line) < -0.5):
            material, last_line, end = material + line, b"", stop
        elif material and not last_line and line != b"+":
            last_line, last_end = line, stop
    material = (material + last_line).replace(b"\\", b"")
    for escape, char in _DIGIT_ESCAPES.items():
        material = material.replace(escape, char)
    elided = body.startswith(b"...", end) and len(material) < 200
    if len(material) < shortest or len(set(material)) < 14 or elided:
        return b"", 0
    # The short last line may come after a log's prefix, so all that is left before the footer is taken.
    if closed and len(body) - end <= 2 * _KEY_GAP:
        end = len(body.rstrip())
    return material[:_KEY_IDENTITY_BYTES], max(end, last_end)


def is_inside_base64(text: bytes, start: int, end: int) -> bool:
    """Whether a token's shape is a chance stretch of encoded data, such as an image in a notebook."""
    before, after = text[max(0, start - _BASE64_LINE) : start], text[end : end + _BASE64_LINE]
    around = before[len(before.rstrip(_BASE64)) :] + after[: len(after) - len(after.lstrip(_BASE64))]
    return (
        len(around) >= max(8, _BASE64_LINE - (end - start))
        and not text[start:end].translate(None, _BASE64)
        and wording.wordiness(around) < -0.7
    )


def from_base64(text: bytes) -> bytes:
    """Either alphabet, padded or not. A last character that makes no byte is dropped."""
    text = text.translate(_URL_SAFE, b"=")
    return binascii.a2b_base64(text[: len(text) - (len(text) % 4 == 1)] + b"==")


def _number(digits: bytes, alphabet: bytes) -> int:
    number = 0
    for digit in digits:
        number = number * len(alphabet) + alphabet.index(digit)
    return number


def _is_token(prefix: bytes, value: bytes) -> bool:
    body = value.removeprefix(prefix)
    return not (
        wording.is_patterned(body)
        or b"EXAMPLE" in body.upper()
        or b"XXXXXXXX" in body.upper()
        or (wording.wordiness(body) > 0.3 and len(wording.without_stand_ins(body)) < len(body) - 5)
    )


def _has_crc32(prefix: bytes, value: bytes) -> bool:
    """GitHub ends a token with the CRC-32 of its random part, in six base-62 digits."""
    return binascii.crc32(value[len(prefix) : -6]) == _number(value[-6:], _BASE62) and _is_token(prefix, value)


def _has_hex_crc32(_: bytes, value: bytes) -> bool:
    """Grafana ends a token with the little-endian CRC-32 of all that precedes the last underscore."""
    return binascii.crc32(value[:-9]).to_bytes(4, "little").hex().encode() == value[-8:]


def _has_crc16(_: bytes, value: bytes) -> bool:
    """A NATS seed is 34 bytes and their little-endian CRC-16, in base 32."""
    raw = (_number(value, _BASE32) >> 2).to_bytes(36, "big")
    return binascii.crc_hqx(raw[:-2], 0) == int.from_bytes(raw[-2:], "little")


def _has_bech32(prefix: bytes, value: bytes) -> bool:
    label = prefix[:-1].lower()
    state = 1
    for digit in (*(c >> 5 for c in label), 0, *(c & 31 for c in label), *map(_BECH32.index, value[len(prefix) :])):
        top, state = state >> 25, (state & 0x1FFFFFF) << 5 ^ digit
        for bit, term in enumerate(_BECH32_GENERATOR):
            state ^= term * (top >> bit & 1)
    return state == 1


def _is_jwt(_: bytes, value: bytes) -> bool:
    header, *_rest, signature = value.split(b".")
    return b'"alg"' in from_base64(header) and _is_token(b"", signature)


def _is_basic(_: bytes, value: bytes) -> bool:
    pair = from_base64(value).strip()
    return pair.isascii() and pair.decode().isprintable() and _is_login(*pair.partition(b":")[::2])


def _is_login(user: bytes, password: bytes) -> bool:
    """Some services take a key as the user name, with a blank or fixed password."""
    if password in (b"", b"x", b"X", b"x-oauth-basic"):
        return plausibility.is_key(user, 20)
    return password != user and plausibility.is_password(password)


def _is_unquoted_secret(name: bytes, value: bytes) -> bool:
    # Only an environment variable's value may begin like a comparison or a collection.
    if value[0] in b"=([{" and not name.isupper():
        return False
    # Options after a value, as in `changeme,ssl=True`, are no part of it. A generated one may only look like that.
    option = b"," in value and wording.wordiness(value) > -1 and _NEXT_OPTION.search(value)
    if option and b"=" not in value[: option[0][0]]:
        value = value[: option[0][0]]
    # The bracket that closes an inline table or a call is no part of the value.
    if not any(bracket in value for bracket in b"{[("):
        value = value.rstrip(b"}])")
    return not plausibility.is_code(value) and plausibility.is_assigned_secret(name, value)


def _is_embedded_secret(name: bytes, value: bytes) -> bool:
    """In source code an unquoted value is a variable, unless it is too random to be anyone's name for one."""
    return (
        len(value) - len(value.translate(None, b"0123456789")) >= 2
        and not value.startswith(b"0x")
        and wording.wordiness(value) < -1.1
        and plausibility.is_assigned_secret(name, value)
    )


def _is_byte_list(name: bytes, value: bytes) -> bool:
    return plausibility.is_assigned_secret(name, b"".join(item[:2] for item in value.split(b"0x")[1:]))


CHECKS: dict[str, Callable[[bytes, bytes], bool]] = {
    "none": lambda _, value: True,
    "token": _is_token,
    "crc32": _has_crc32,
    "hex-crc32": _has_hex_crc32,
    "crc16": _has_crc16,
    "bech32": _has_bech32,
    "jwt": _is_jwt,
    "basic": _is_basic,
    "login": _is_login,
    "url-login": lambda user, password: _is_login(user, plausibility.unescaped(password)),
    "password": lambda _, value: plausibility.is_password(value),
    "key": lambda _, value: plausibility.is_key(value),
    "base64-key": lambda _, value: plausibility.is_key(value) and not value.islower(),
    "stored": lambda _, value: not plausibility.is_code(value) and plausibility.is_chosen(value),
    "argument": lambda _, value: not plausibility.is_code(value) and plausibility.is_password(value),
    "assigned": plausibility.is_assigned_secret,
    "embedded": _is_embedded_secret,
    "bytes": _is_byte_list,
    "unquoted": _is_unquoted_secret,
}
