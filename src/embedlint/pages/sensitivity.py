"""This module determines whether a page is one on which no script should be able to offer tools."""

from __future__ import annotations

import re
from collections.abc import Sequence

from embedlint.core.content import Content, Field, Tool
from embedlint.core.routes import is_page_path, matches_pattern
from embedlint.core.source import Span
from embedlint.data import route_words
from embedlint.project.facts import fact
from embedlint.project.files import Project
from embedlint.project.settings import Settings

_KIND_OF_SECRET = {"password": "sign-in", "card": "payment"}
_WORD = re.compile(r"2fa|[A-Za-z]+\d+[a-z](?![a-z])|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # `pa11y` is one
_LOCALE_OR_PARAMETER = re.compile(r"[a-z]{2}([-_][a-z]{2,4})?|:.*")

# An index with nothing in it, or only a refusal, which keeps a server from listing its folder.
_LISTING_GUARD = rb"""(?xi) (?: \s | \xef\xbb\xbf | <!--[^<>]*+>
    | </?(?:!doctype|html|head|meta|title|body|h1|p)\b[^<>]*+>
    | 403 | forbidden\.? | (?:directory\ )?access\ (?:is|denied\.?) )*+"""


def is_listing_guard(project: Project, path: str) -> bool:
    return path.lower().endswith(("/index.html", "/index.htm")) and project.learn(path, _shows_nothing)


@fact
def _shows_nothing(data: bytes) -> bool:
    return bool(re.fullmatch(_LISTING_GUARD, data))


def classify(route: str | None, content: Content, settings: Settings) -> tuple[str | None, Span | None]:
    """Return the kind of sensitive page, and the field that makes it one. Fields that scripts add do not count."""
    if route is not None and matches_pattern(route, settings.exempt_routes):
        return None, None
    fields = (field for item in content for field in (item.fields if isinstance(item, Tool) else [item]))
    secret = next((field for field in fields if isinstance(field, Field) and field.secret), None)
    kind = kind_of_route(route) if route else None
    is_specimen = not route_words.SHOWCASES.isdisjoint(re.split("[/.]", (route or "").lower()))
    if secret and secret.secret and not is_specimen:
        return kind or _KIND_OF_SECRET[secret.secret], secret.span
    if route is not None and matches_pattern(route, settings.sensitive_routes):
        return kind or "sensitive", None
    return kind, None


def route_suggested_by(template: str) -> str | None:
    """Return the route that a template's name suggests, which is all that there is when its route is unknown."""
    *folders, name = template.split("/")
    stem = name.partition(".")[0]
    if stem.startswith("_") or not route_words.FRAGMENTS.isdisjoint(folder.lower() for folder in folders):
        return None
    if not route_words.EDITORIAL.isdisjoint(folders) or any(map(holds_mail, folders)):
        return None
    return f"/{folders[-1]}" if stem == "index" and folders else f"/{stem}"


def holds_mail(folder: str) -> bool:
    """Return whether a folder's name is one for mail, such as `emails`, `password_mailer` or `email-templates`."""
    subject = re.sub(r"[-_]?templates?$", "", folder.lower())
    return re.split("[-_]", subject)[-1] in route_words.MAIL


def kind_of_route(route: str) -> str | None:
    path = route.partition("?")[0]
    segments = [segment.partition(".")[0] for segment in path.split("/") if segment]
    if not is_page_path(path) or (segments and segments[-1].lower() in route_words.PASSING):
        return None
    near_account = True
    for index, segment in enumerate(segments):
        lowered = segment.lower()
        if lowered in route_words.EDITORIAL or re.fullmatch(r"(19|20)\d\d", segment):
            return None
        if segment.startswith(":"):
            continue
        words = [word.lower() for word in _WORD.findall(segment)]
        if (kind := _kind_of_words(words, near_account)) and not _is_lending(segments[:index], words):
            return kind
        near_account = lowered in route_words.ACCOUNT or bool(near_account and _LOCALE_OR_PARAMETER.fullmatch(lowered))
    return None


def _is_lending(before: Sequence[str], words: Sequence[str]) -> bool:
    """Return whether `checkout` acts on one thing that is not for sale, as in `/hardware/:id/checkout`."""
    if "".join(words) != "checkout" or len(before) < 2 or not before[-1].startswith(":"):
        return False
    nouns = [segment.lower() for segment in before if not _LOCALE_OR_PARAMETER.fullmatch(segment.lower())]
    return bool(nouns) and route_words.FOR_SALE.isdisjoint(noun.removesuffix("s") for noun in nouns)


def _kind_of_words(words: Sequence[str], near_account: bool) -> str | None:
    """Return the kind of the first sensitive phrase, if every other word only qualifies it."""
    kinds: list[str] = []
    rest = list(words)
    while rest:
        paired = _kind_of_phrase("".join(rest[:2]), near_account)
        if kind := paired or _kind_of_phrase(rest[0], near_account):
            kinds.append(kind)
        elif rest[0] not in route_words.QUALIFIERS:
            return None
        del rest[: 2 if paired else 1]
    return kinds[0] if kinds else None


def _kind_of_phrase(phrase: str, near_account: bool) -> str | None:
    if near_account and phrase in route_words.SIGN_IN_NEAR_ACCOUNT:
        return "sign-in"
    return next((kind for kind, phrases in route_words.SENSITIVE.items() if phrase in phrases), None)
