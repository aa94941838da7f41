"""This module keeps cookies and tokens out of everything that is printed or saved.

Responses are masked as they arrive, at equal length, so that positions stay true and no later clipping or
escaping can let a part through. `redact` is a second net, over the finished output.

A value is masked everywhere only if it is known to be a credential, or looks random. Any other value is masked only
in the place that made it suspect, since the same word may name a page or a tool elsewhere.
"""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from embedlint.core.tokens import MASK, MIN_TOKEN_LENGTH, is_address, is_opaque
from embedlint.core.urls import Url
from embedlint.project.words import Words, folded

MIN_SECRET_LENGTH = 4
# Some sites issue a new token with every response. Past this many, one is sought only in its own response.
MAX_SHARED_SECRETS = 256

# Names that always mean a secret, and names that also have ordinary uses, as in `sort_key=name`.
_SECRET_NAME = re.compile(
    r"(?i)token|secret|srf|passw|(?:api|private)[_-]?key|jwt|bearer|signature|credential|_wpnonce"
)
_SUSPECT_NAME = re.compile(
    r"(?i)sess|auth(?!ors?(?![a-z]))|bypass|preview|sid$|key$|^(?:code|state|sig|ticket|otp|pwd|nonce)$"
)
# Words that start a secret's place. One pass over a page finds them all.
_STARTS = Words.of(
    b"""token secret sess srf passw apikey api_key api-key privatekey private_key authorization jwt bearer
    <input <meta""".split()
)
_PUBLIC_PARAMETER = re.compile(r"(?i)v|ver|version|rev|hash|id|dpl|features?|libraries")
# The value is sought first, because a pattern that starts with one fixed character is far quicker to search for.
_PARAMETER_VALUE = re.compile(rf"=(?!=)([\w.~+/=%:-]{{{MIN_SECRET_LENGTH},}})")
# Not after `&&` or any `;`, as in minified code.
_PARAMETER_NAME = re.compile(r"[?&#;](?<!&&)(?:(?<!;)|(?<=&amp;)|(?=jsess))([\w%-]+)\Z")
_MAX_NAME_LENGTH = 60
_QUOTE = r"""(?:\\*["'`]|&quot;|&#0?3[49];|&#x2[27];|\\u0022)"""
_ASSIGNMENT = re.compile(rf"[\w-]{{0,20}}{_QUOTE}?\]?\s{{0,4}}[:=,]\s{{0,4}}{_QUOTE}((?:[\w.~+/=%:|!@#$-]|\\/){{6,}})")
_BEARER = re.compile(r"(?ai)bearer +([\w.~+/=-]{8,})")
# Less its first two letters, which are too common to search for quickly.
_JWT = re.compile(r"J(?<=eyJ)[\w-]{8,1000}+\.[\w-]{8,}\.[\w-]*")
_USER_INFO = re.compile(r"/(?:/|\\/)([\w%.~+-]*+)(?::([\w%.~!$&+,;=:-]++))?@(?=[\w\[])")
_TOKEN_IN_PATH = re.compile(
    r"(?i)(?:preview|share|invite|token|reset|draft|confirm|verify|activate|unsubscribe)[\w-]*/([^/]+)"
)
_MAY_HOLD_SECRET = re.compile(r"""[="'` @]|eyJ""")  # A bare path does not.
_FIELD = re.compile(r"(?i)<(?:input|meta)\s[^<>]{1,5000}>")
_ATTRIBUTE = re.compile(r"""(?i)\s(name|id|type|value|content)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_PLAIN_WORDS = re.compile(r"[A-Za-z]+(?:[-_ ][A-Za-z]+)*|v?\d{1,4}(?:[.-]\d{1,4})+")
# Reports and pages say these anyway. Masking them would change verdicts, break JSON, and give the secret away.
_COMMONPLACE = re.compile(
    r"\d{1,5}|true|false|null|none|password|admin|login|signin|checkout|payment|tools|self|script"
    r"|error|warning|note|path|line|column|rule|message|label|help|version"
)


class Secrets:
    """This collects the secrets met so far."""

    def __init__(self) -> None:
        self.found: set[str] = set()
        self._shared: list[str] = []

    def add(self, value: str) -> list[str]:
        """Note a value that is surely secret. Return those of its spellings that can be masked before parsing."""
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
        """Note a cookie's value, unless it is a plain one such as `theme=dark` or `last=team:alpha`."""
        name, value = name.strip(), value.strip().strip('"')
        is_secret = _SECRET_NAME.search(name) or _SUSPECT_NAME.search(name) or is_opaque(value)
        return self.add(value) if is_secret and not is_address(unquote(value)) else []

    def add_credential(self, value: str) -> list[str]:
        """Note the value of a header such as Authorization, with or without a scheme."""
        scheme, _, credential = value.strip().partition(" ")
        if scheme.lower() not in ("basic", "bearer", "token"):
            return self.add(value.strip())
        tokens = self.add(credential.strip())
        if scheme.lower() == "basic":
            with suppress(ValueError):
                tokens += self.add(b64decode(credential).decode().partition(":")[2])
        return tokens

    def add_start_url(self, url: Url) -> None:
        """Note what looks random in a URL that the user gave, since a preview link is often the whole credential."""
        for value in (*_opaque_parameters(url), *_tokens_in(url)):
            self.add(value)

    def mask_url(self, url: Url) -> Url:
        """Mask the URL of a response. Its tokens stay in the pages, where a baseline's fingerprint may cover them."""
        tokens = list(_tokens_in(url))
        self.found.update(tokens)
        path, _, query = redact(self.mask(f"{url.path}?{url.query}"), tokens).partition("?")
        return Url(url.origin, path, query)

    def mask(self, text: str, own: Iterable[str] = ()) -> str:
        """Mask the known secrets, and whatever stands where a secret would. `own` came with this very response."""
        places = list(_secret_places(text))
        values = (text[start:end] for start, end in places)
        tokens = [token for value in values if is_opaque(value) for token in self.add(value)]
        return _blank(text, places + _occurrences(text, {*self._shared, *own, *tokens}))


def redact(text: str, secrets: Iterable[str]) -> str:
    return _blank(text, _occurrences(text, secrets))


def _tokens_in(url: Url) -> Iterator[str]:
    """Yield what looks like a token in a URL. A random value in one case is more often an id or a content hash."""
    yield from filter(is_opaque, _TOKEN_IN_PATH.findall(url.path))
    yield from (value for value in _opaque_parameters(url) if not (value.islower() or value.isupper()))


@lru_cache(maxsize=256)
def _holds_credential(header: str) -> bool:
    is_named = _SECRET_NAME.search(header) or _SUSPECT_NAME.search(header)
    return bool(is_named) and not re.search(":authority|www-authenticate|control", header)


def _is_token(value: str) -> bool:
    """Return whether a value is anything but plain words, a version or an address."""
    if len(value) < MIN_TOKEN_LENGTH or is_address(value):
        return False
    return not _PLAIN_WORDS.fullmatch(value) or is_opaque(value)


def _is_secret_by_name(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or (_SUSPECT_NAME.search(name) and (is_opaque(value) or _is_code(value))))


def _is_code(value: str) -> bool:
    """Return whether a value is a long number or a long mix of letters and digits."""
    return len(value) >= 12 and value.isalnum() and not value.isalpha()


def _opaque_parameters(url: Url) -> Iterator[str]:
    pairs = (pair.partition("=") for pair in url.query.split("&"))
    return (value or name for name, _, value in pairs if is_opaque(value or name) and not _is_public(name))


def _is_public(parameter: str) -> bool:
    return bool(_PUBLIC_PARAMETER.fullmatch(parameter) or re.search(r"[_-]id$|[a-z]Id$", parameter))


def _secret_parameters(text: str) -> Iterator[tuple[int, int]]:
    for match in _PARAMETER_VALUE.finditer(text):
        before = _PARAMETER_NAME.search(text, max(0, match.start() - _MAX_NAME_LENGTH), match.start())
        if not before or is_address(unquote(match[1])):
            continue
        name, value = before[1], match[1]
        is_long = len(value) >= 24 and re.search(r"\d[A-Za-z]", value) and not _PUBLIC_PARAMETER.fullmatch(name)
        if (is_long and is_opaque(value)) or _is_secret_by_name(name, value):
            yield match.span(1)


def _secret_places(text: str) -> Iterator[tuple[int, int]]:
    if not _MAY_HOLD_SECRET.search(text):
        return
    yield from _secret_parameters(text)
    yield from ((match.start() - 2, match.end()) for match in _JWT.finditer(text))
    for match in _USER_INFO.finditer(text) if "@" in text else ():
        if match[2] or is_opaque(match[1]):
            yield match.span(2 if match[2] else 1)
    for word, at in _STARTS.places(folded(text)):
        if tag := _FIELD.match(text, at):
            yield from _secret_field(text, *tag.span())
        elif not word.startswith(b"<"):
            matches = _BEARER.match(text, at), _ASSIGNMENT.match(text, at + len(word))
            yield from (match.span(1) for match in matches if match and _is_token(match[1]))


def _secret_field(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the place of the value of a password field, or of a `<meta>` or `<input>` that is named like a token."""
    places = {match[1].lower(): match.span(match.lastindex or 0) for match in _ATTRIBUTE.finditer(text, start, end)}
    values = {name: text[slice(*place)] for name, place in places.items()}
    holder = "value" if "value" in values else "content"
    name = values.get("name", values.get("id", ""))
    if holder in values and (values.get("type", "").lower() == "password" or _is_secret_by_name(name, values[holder])):
        yield places[holder]


def _occurrences(text: str, secrets: Iterable[str]) -> list[tuple[int, int]]:
    present = (secret for secret in secrets if _anchor(secret) in text)
    return [match.span() for secret in present for match in _spellings(secret).finditer(text)]


@lru_cache(maxsize=4096)
def _anchor(secret: str) -> str:
    """Return the longest part that no escaping changes."""
    return max(re.split(r"[^A-Za-z0-9]", secret), key=len)


@lru_cache(maxsize=4096)
def _spellings(secret: str) -> re.Pattern[str]:
    """Return a pattern for a secret as it is, or escaped for a URL, HTML or JavaScript. A word must stand alone."""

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
