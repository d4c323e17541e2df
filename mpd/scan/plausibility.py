"""Judges values that have no format of their own: is this a password or key, or only talk of one?"""

from __future__ import annotations

import binascii

from mpd.scan import wording
from mpd.scan.native import Regex


def _set(names: str) -> frozenset[bytes]:
    return frozenset(names.encode().split())


_PASSWORDS = _set("""
    password passwords passwd passphrase passcode pass pwd pswd pw storepass keypass requirepass dbpass userpass
    adminpass rootpass rootpw bindpw masterauth
""")
_JOINED = (b"password", b"passwd", b"pwd", b"secret", b"token", b"key")
_KEYS = _set("secret secrets token tokens key keys auth authorization credential credentials creds salt psk")
# A word before `key` or `token` that makes it a credential, or makes it something else.
_PRIVATE = _set("""
    api secret private priv access auth oauth app application master client consumer encryption encrypt crypto signing
    sign aes hmac jwt session shared account license subscription service admin refresh bearer bot deploy personal
    security write server webhook enc decryption cipher certificate cookie developer dev prod production live
""")
_PUBLIC = _set("""
    public pub publishable site socket websocket form cache primary foreign partition sort row object idempotency host
    gpg pgp repo page next continuation pagination sync cancel csrf xsrf
""")
_LOOKUP = _set("cache hash id unique lookup index entity item record dedup dedupe file storage group project")
_INERT = _set("encrypted hashed wrapped example dummy fake mock invalid wrong ask")
# A word after the keyword that leaves its meaning alone, or makes the value a mere fact about a secret.
_SAME = _set("""
    confirmation confirm repeat again value val string str text plain base hex bytes data raw new old
    prod production live dev staging test default
""")
_ABOUT = _set("""
    id ids name names file filename path dir url uri endpoint hash hashed digest sha md checksum fingerprint thumbprint
    type alias label field format pattern regex prefix suffix chars charset alphabet algorithm alg method version
    ref arn encrypted enc signature sig nonce timestamp length size guid uuid code error message title public pub
""")

_NOT_LITERAL = Regex(
    "(?i)"
    # Templates and elisions.
    r"[$#]\{\w[\w.]+[}:]|\{\{[\w.]+\}\}|%\(\w+\)s|^<[\w-]+>|<[a-z]\d+>|\*{4}|\.\.\.|\xe2\x80\xa6|x{5}|example(?:key)?$"
    # Hashes and ciphertext.
    r"|^\$(?:\d[a-z]?|argon2\w*|apr1|pbkdf2[\w-]*|scrypt)\$|^\{\w+\}|^(?:pbkdf2|sha\d+|md5|scram)[-_:$]|^enc[(\[]"
    # Addresses, paths and files.
    r"|^[a-z][a-z0-9+]+:\\?/|^(?:arn|urn|env|file|classpath|vault):|^(?:~|\.\.?|[a-z]:)[/\\]"
    r"|\.(?:pem|key|crt|pub|p12|jks|txt|json|ya?ml|xml|html?|js|php|py|sh|png|svg|com|org|net|io)$"
    # Numbers, versions, regular expressions, escapes and publishable keys.
    r"|^0x[0-9a-f]{1,16}$|^[\d.:-]*[.:-][\d.:-]*$|^[~^<>=v]*\d+\.[\dx]+(?:\.[\dx]+\b|$)"
    r"|\\[dws][+*{]|\[(?:a-z|0-9)|\\[xu][0-9a-f]{2}|&#\d+;|&(?:quot|lt|gt);|^pk_(?:live|test)_"
)
# Marks of a template, a variable or a path, which a generated password can hold by chance.
_SELDOM_LITERAL = Regex(
    r"(?i)\$[{(]|\{\{|[#%]\{|<[%/<]|\{\w*\}|\*\*\*|###|xxxx|%[sdv]$|^%[sdv]\b|^<[\w:-]*$|<[\w-]{3,}>"
    r"|^[\[{(<].*[\]})>]$|^[)+,].*[(+,]$|^[$@%]+[a-z_][\w.:]*%?$|^__.*__$|^\$\$\w+\$\$$|^--"
    r"|^[\[(]\w+$|\\[rn]|[/:=]\$[a-z_]|^\??\||^/[a-z_.-]+/[\w./-]*$"
)
_CODE = Regex(r"^![a-z]+$|^[!&*+.,]*[A-Za-z_][\w.:>-]*[(\[]|^[A-Za-z_]\w*(?:(?:\.|->|::)[A-Za-z_]\w+)+$")
_SYNTAX = Regex(r"[a-z]{3}[|?=:][A-Za-z]{3}|^[A-Z_]{3,}=\w|\.\d\?|[a-z]\(\)")
_FOR_SHOW = Regex("(?i)your|example|sample|change|test|dummy|fake|wrong|invalid")
_PERCENT_ESCAPE = Regex("%[0-9A-Fa-f]{2}")
# What a URL encoder makes: it escapes no letter or digit, and a byte past ASCII never comes alone.
_URL_ENCODED = Regex("^(?:[^%]|%(?:2[0-9A-F]|[357][A-F]|[46]0)|%[C-F][0-9A-F](?:%[89AB][0-9A-F])+)+$")
_TO_SPACES = bytes.maketrans(b"-_./:", b"     ")
# SSH, DER, PEM, age and NATS. The private kinds of these have rules of their own.
_PUBLIC_MATERIAL = Regex(
    r"^(?:ssh-|AAAA[BC]3Nza|AAAAE2Vj|MI[GI][\w+/]{60}|MFkwEw|LS0tLS1|age1|[UAONC][A-D][A-Z2-7]{54}$)"
)
_HEX = b"0123456789abcdefABCDEF-"
_DIGITS = b"0123456789"
_LETTERS = bytes(range(65, 91)) + bytes(range(97, 123))


def is_chosen(value: bytes) -> bool:
    """For a value in a credential file: anything but a template or a stand-in."""
    # The expressions behind `_is_literal` come last, since a hook pays for compiling each.
    if len(value) < 5 or wording.is_patterned(value):
        return False
    left = wording.without_stand_ins(value).rstrip(b"!?")
    if len(left) < min(5, len(value) - 2) or wording.is_patterned(left):
        return _meets_a_policy(value) and _is_literal(value)
    alphanumerics = len(value) - len(value.translate(None, _LETTERS + _DIGITS))
    return alphanumerics >= 3 and _is_literal(value) and not _encodes_a_stand_in(value)


def is_password(value: bytes) -> bool:
    """For a value that a name or a place calls a password."""
    has_digit = value.translate(None, _DIGITS) != value
    if not (has_digit or value.isascii()) or not is_chosen(value):
        return False
    # A symbol makes a short word look random, as in `wo?rd`.
    if not has_digit and value.islower() and len(value) == 5 and not value.isalpha():
        return False
    wordiness = wording.wordiness(value)
    if wordiness > -1 and (_is_name(value) or _SYNTAX.search(value)):
        return False
    if wordiness < -0.35 and (has_digit or b"password" not in value.lower()):
        return True
    # Words alone are a label or a name far more often than a password, unless there are many and none is a stand-in.
    if not has_digit and not value.strip(b"#.:?!*@$&+").translate(None, _LETTERS + b"-_./:"):
        if value.endswith((b"!", b"#", b"@", b"$")):
            return len(value) >= 10 and value[:-1].isalpha()
        return value.islower() and len(wording.without_stand_ins(value)) >= max(20, len(value.replace(b"-", b"")) - 2)
    return len(value) >= 8


def is_key(value: bytes, shortest: int = 10) -> bool:
    """For a value that stands where a generated key or token would."""
    return (
        len(value) >= shortest
        and value.isascii()
        and not value.isdigit()
        and wording.wordiness(value) < (-0.7 if value.translate(None, _HEX) else 0)
        and not (_is_name(value) and wording.wordiness(value) > -1.2)
        and not wording.is_patterned(value)
        and not _PUBLIC_MATERIAL.search(value)
        and _is_literal(value)
        and len(wording.without_stand_ins(value)) >= 0.6 * min(len(value), 32)
        and not _encodes_a_stand_in(value)
    )


def is_assigned_secret(name: bytes, value: bytes) -> bool:
    """The last keyword in the name says what the value would be, and so how random it must look."""
    words = [part for word in wording.words(name) for part in _split(word)]
    places = [at for at, word in enumerate(words) if word in _PASSWORDS or word in _KEYS]
    if not places:
        return False
    if b"%" in value and _URL_ENCODED.search(value):
        value = unescaped(value)
    before, keyword, after = words[: places[-1]], words[places[-1]], set(words[places[-1] + 1 :]) - _SAME
    if (
        after & _ABOUT
        or _INERT.intersection(before[-1:])
        or b"public" in before[-2:]
        or (keyword not in _PASSWORDS and _PUBLIC.intersection(before[-1:]))
    ):
        return False
    # In lower case `psk` is a Wi-Fi password, and in capitals a part of a cipher's name.
    if keyword in _PASSWORDS or (name.endswith(b"psk") and b"PSK" not in value):
        return is_key(value) if after else is_password(value)
    if not after and (keyword == b"secret" or _PRIVATE.intersection(before[-1:])):
        return is_key(value, 8) or (b"secret" in words and _is_unbroken(value) and is_password(value))
    if not value.translate(None, _HEX):
        # Under a bare `key`, hex digits are as likely a hash or a UUID.
        qualified = bool(before) and len(value) in (32, 64) and not _LOOKUP.intersection(before)
        return not after and (keyword != b"key" or name.isupper() or qualified) and is_key(value, 16)
    if keyword == b"key" and (not _is_unbroken(value) or _is_labelled_hash(value)):
        return False
    shortest = 16
    if not after and keyword != b"key" and value.isalnum():
        shortest = 12
    if not after and keyword == b"token" and _is_mixed(value):
        shortest = 8
    return is_key(value, shortest) and not value.translate(None, _LETTERS + _DIGITS + b"+/=_-.")


def is_code(value: bytes) -> bool:
    """Whether an unquoted value is a call, an index or a member."""
    return bool(_CODE.search(value)) and wording.wordiness(value) > -1


def unescaped(value: bytes) -> bytes:
    """With each percent escape as its byte."""
    pieces, done = [], 0
    for start, end in _PERCENT_ESCAPE.matches(value):
        pieces += [value[done:start], binascii.a2b_hex(value[start + 1 : end])]
        done = end
    return b"".join((*pieces, value[done:]))


def _is_literal(value: bytes) -> bool:
    # Bytes that are no text are a chance match in binary data.
    if not value.decode(errors="surrogateescape").isprintable() or _NOT_LITERAL.search(value):
        return False
    if not _SELDOM_LITERAL.search(value):
        return True
    return len(set(value)) >= 11 and wording.wordiness(value) < -1.6


def _meets_a_policy(value: bytes) -> bool:
    """Stock words with capitals, digits and symbols added were made to pass some real system's password rules."""
    kinds = (_LETTERS[:26], _LETTERS[26:], _DIGITS, b"!@#$%^&*?")
    return (
        len(value) >= 14 and all(value.translate(None, kind) != value for kind in kinds) and not _FOR_SHOW.search(value)
    )


def _encodes_a_stand_in(value: bytes) -> bool:
    if (
        len(value) % 4
        or value.rstrip(b"=").translate(None, _LETTERS + _DIGITS + b"+/")
        or len(value.rstrip(b"=")) % 4 == 1
    ):
        return False
    text = binascii.a2b_base64(value).strip()
    return (
        len(text) >= 5 and text.isascii() and text.decode().isprintable() and len(wording.without_stand_ins(text)) < 4
    )


def _is_name(value: bytes) -> bool:
    """Whether it reads as the name of a secret, like `prod-db-secret-2`."""
    if value.translate(None, _LETTERS + _DIGITS + b"-_./:"):
        return False
    parts = value.translate(_TO_SPACES).lower().split()
    return len(parts) > 1 and any(part in _PASSWORDS or part in _KEYS for part in parts)


def _is_unbroken(value: bytes) -> bool:
    """Lower-case parts joined by dashes or dots name a secret that is stored elsewhere."""
    return not value.islower() or value.translate(None, b"-_.") == value


def _is_labelled_hash(value: bytes) -> bool:
    """Whether it is a cache's key, such as `Linux-node-` and a digest."""
    label, _, digest = value.rpartition(b"-")
    return len(digest) >= 32 and not digest.translate(None, _HEX) and wording.wordiness(label) > 0


def _is_mixed(value: bytes) -> bool:
    return value.translate(None, _DIGITS) != value and not value.islower()


def _split(word: bytes) -> tuple[bytes, ...]:
    """`apikey` as `api` and `key`."""
    for ending in _JOINED:
        if word.endswith(ending) and word != ending and word not in _PASSWORDS:
            return word[: -len(ending)], ending
    return (word,)
