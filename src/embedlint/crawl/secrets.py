"""Keeps cookies and tokens out of everything that is printed or saved.

Responses are masked as they arrive, at equal length, so that positions stay true and no later clipping or
escaping can let a part through. `redact` is a second net, over the finished output.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

from embedlint.project.words import Words, folded

MASK = "x"  # a letter, so that a masked URL, name or number still parses
MIN_SECRET_LENGTH = 4
# Some sites issue a new token with every response. Past this many, one is sought only in its own response.
MAX_SHARED_SECRETS = 256

_SECRET_WORDS = ("token", "se(?:cret|ss)", "srf", "passw", "api[_-]?key", "jwt", "bearer")
# The same words spelt out, and what else starts a secret's place. One pass over a page finds them all.
_STARTS = Words.of(b"token secret sess srf passw apikey api_key api-key jwt bearer <input <meta".split())
_SECRET_NAME = re.compile(rf"(?i){'|'.join(_SECRET_WORDS)}|auth(?!or$)|signature|credential|bypass|sid$|key$|_wpnonce")
_SECRET_PARAMETER = re.compile(r"(?i)code|state|sig|ticket|otp|pwd|nonce")
_VERSION_PARAMETER = re.compile(r"(?i)v|ver|version|rev|hash|id|dpl|features?|libraries")
# The value is sought first, because a pattern that starts with one fixed character is far quicker to search for.
_PARAMETER_VALUE = re.compile(rf"=(?!=)([\w.~+/=%:-]{{{MIN_SECRET_LENGTH},}})")
# Not after `&&` or any `;`, as in minified code.
_PARAMETER_NAME = re.compile(r"[?&#;](?<!&&)(?:(?<!;)|(?<=&amp;)|(?=jsess))([\w%-]+)\Z")
_MAX_NAME_LENGTH = 60
_ASSIGNMENT = re.compile(r"""[\w-]{0,20}\\?["']?\]?\s{0,4}[:=,]\s{0,4}\\?["'`]((?:[\w.~+/=%:|!@#$-]|\\/){6,})""")
_BEARER = re.compile(r"(?ai)bearer +([\w.~+/=-]{8,})")
# Less its first two letters, which are too common to search for quickly.
_JWT = re.compile(r"J(?<=eyJ)[\w-]{8,1000}+\.[\w-]{8,}\.[\w-]*")
_MAY_HOLD_SECRET = re.compile(r"""[="'` ]|eyJ""")  # a bare path does not
_FIELD = re.compile(r"(?i)<(?:input|meta)\s[^<>]{1,5000}>")
_ATTRIBUTE = re.compile(r"""(?i)\s(name|id|type|value|content)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_ADDRESS = re.compile(r"(?i)https?:|\.{0,2}/[a-z0-9_./-]*$|[a-z0-9.-]+\.[a-z]{2,10}(:\d+)?$|sha\d{3}-")
_WORDS = re.compile(r"[A-Za-z]?[a-z]+(?:[-_ ]?[A-Za-z][a-z]+){0,2}")
# Reports and pages say these anyway. Masking them would change verdicts, break JSON, and give the secret away.
_COMMONPLACE = re.compile(
    r"\d{1,5}|true|false|null|none|password|admin|login|signin|checkout|payment|tools|self|script"
    r"|error|warning|note|path|line|column|rule|message|label|help|version"
)


class Secrets:
    """The secrets met so far."""

    def __init__(self) -> None:
        self.found: set[str] = set()
        self._shared: list[str] = []

    def add(self, value: str) -> list[str]:
        """Notes a value that is surely secret. Returns those of its spellings that can be masked before parsing."""
        spellings = {text for text in (value, unquote(value)) if not _COMMONPLACE.fullmatch(text)}
        spellings = {text for text in spellings if len(text) >= MIN_SECRET_LENGTH and text.strip(MASK)}
        tokens = sorted(filter(_is_token, spellings))
        room = MAX_SHARED_SECRETS - len(self._shared)
        self._shared += [token for token in tokens if token not in self.found][:room]
        self.found |= spellings
        return tokens

    def add_headers(self, headers: Iterable[tuple[str, str]]) -> list[str]:
        tokens: list[str] = []
        for name, value in headers:
            key = name.lower()
            if key in ("cookie", "set-cookie"):
                for pair in value.split(";")[: None if key == "cookie" else 1]:
                    tokens += self.add_cookie(*pair.partition("=")[::2])
            elif _holds_credential(key):
                tokens += self.add_credential(value)
        return tokens

    def add_cookie(self, name: str, value: str) -> list[str]:
        """A cookie such as `theme=dark` or `next=/login` holds no secret, and masking it would garble the page."""
        value = value.strip().strip('"')
        is_secret = _is_token(value) or (_SECRET_NAME.search(name.strip()) and not _ADDRESS.match(value))
        return self.add(value) if is_secret and not _ADDRESS.match(unquote(value)) else []

    def add_credential(self, value: str) -> list[str]:
        """The value of a header such as Authorization, with or without a scheme."""
        scheme, _, credential = value.strip().partition(" ")
        if scheme.lower() not in ("basic", "bearer", "token"):
            return self.add(value.strip())
        tokens = self.add(credential.strip())
        if scheme.lower() == "basic":
            from base64 import b64decode
            from contextlib import suppress

            with suppress(ValueError):
                tokens += self.add(b64decode(credential).decode().partition(":")[2])
        return tokens

    def mask(self, text: str, own: Iterable[str] = ()) -> str:
        """Masks the known secrets, and whatever stands where a secret would. `own` came with this very response."""
        places = list(_secret_places(text))
        tokens = [token for start, end in places if _is_token(text[start:end]) for token in self.add(text[start:end])]
        return _blank(text, places + _occurrences(text, {*self._shared, *own, *tokens}))


def redact(text: str, secrets: Iterable[str]) -> str:
    return _blank(text, _occurrences(text, secrets))


def mask_url(url: str) -> str:
    return _blank(url, list(_secret_parameters(url)))


@lru_cache(maxsize=256)
def _holds_credential(header: str) -> bool:
    return bool(_SECRET_NAME.search(header)) and not re.search(":authority|www-authenticate|control", header)


def _is_token(value: str) -> bool:
    """Whether a value is too odd to be an ordinary word, number or address of the page."""
    if len(value) < 8 or _ADDRESS.match(value) or re.fullmatch(r"v?\d{1,4}([.-]\d{1,4})+", value):
        return False
    return len(value) >= 20 or not _WORDS.fullmatch(value)


def _secret_parameters(text: str) -> Iterable[tuple[int, int]]:
    for match in _PARAMETER_VALUE.finditer(text):
        before = _PARAMETER_NAME.search(text, max(0, match.start() - _MAX_NAME_LENGTH), match.start())
        if not before or _ADDRESS.match(unquote(match[1])):
            continue
        name, value = before[1], match[1]
        opaque = len(value) >= 24 and re.search(r"\d[A-Za-z]", value) and not _VERSION_PARAMETER.fullmatch(name)
        if opaque or _SECRET_NAME.search(name) or (_SECRET_PARAMETER.fullmatch(name) and _is_token(value)):
            yield match.span(1)


def _secret_places(text: str) -> Iterable[tuple[int, int]]:
    if not _MAY_HOLD_SECRET.search(text):
        return
    yield from _secret_parameters(text)
    yield from ((match.start() - 2, match.end()) for match in _JWT.finditer(text))
    for word, at in _STARTS.places(folded(text)):
        if tag := _FIELD.match(text, at):
            yield from _secret_field(text, *tag.span())
        elif not word.startswith(b"<"):
            matches = _BEARER.match(text, at), _ASSIGNMENT.match(text, at + len(word))
            yield from (match.span(1) for match in matches if match and _is_token(match[1]))


def _secret_field(text: str, start: int, end: int) -> Iterable[tuple[int, int]]:
    """The value of a password field, a hidden one, or a `<meta>` or `<input>` that is named like a token."""
    places = {match[1].lower(): match.span(match.lastindex or 0) for match in _ATTRIBUTE.finditer(text, start, end)}
    values = {name: text[slice(*place)] for name, place in places.items()}
    holder = "value" if "value" in values else "content"
    kind = values.get("type", "").lower()
    named = _SECRET_NAME.search(values.get("name", values.get("id", "")))
    if holder in values and (named or kind == "password" or (kind == "hidden" and _is_token(values[holder]))):
        yield places[holder]


def _occurrences(text: str, secrets: Iterable[str]) -> list[tuple[int, int]]:
    present = (secret for secret in secrets if _anchor(secret) in text)
    return [match.span() for secret in present for match in _spellings(secret).finditer(text)]


@lru_cache(maxsize=4096)
def _anchor(secret: str) -> str:
    """The longest part that no escaping changes."""
    return max(re.split(r"[^A-Za-z0-9]", secret), key=len)


@lru_cache(maxsize=4096)
def _spellings(secret: str) -> re.Pattern[str]:
    """Matches a secret as it is, or escaped for a URL, HTML or JavaScript. An ordinary word must stand alone."""

    def spelt(character: str) -> str:
        if character.isascii() and character.isalnum():
            return character
        encoded = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
        return rf"(?:(?i:{encoded})|&#?\w{{2,6}};|\\+(?:u[0-9a-fA-F]{{4}}|x\w\w)|\\*{re.escape(character)})"

    pattern = "".join(map(spelt, secret))
    return re.compile(pattern if _is_token(secret) else rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])")


def _blank(text: str, places: list[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, end in sorted(places):
        if end > done:
            parts += [text[done:start], MASK * (end - max(start, done))]
            done = end
    return "".join(parts) + text[done:]
