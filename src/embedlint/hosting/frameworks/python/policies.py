"""Header values from the dicts in which Django and its packages take a policy."""

from __future__ import annotations

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.python.objects import UNKNOWN, DictValue, ExternalObject, ListValue, Maybe, Value, string_of

NONCE = f"'nonce-{HOLE}'"
_KEYWORD_MODULES = ("csp.constants.", "django.utils.csp.CSP.")


def entries_of(policy: Value) -> dict[str, Value] | None:
    """Return a policy's entries, or `None` unless every key is known and sure to be there."""
    if (
        not isinstance(policy, DictValue)
        or HOLE in policy
        or any(isinstance(value, Maybe) for value in policy.values())
    ):
        return None
    return {str(key): value for key, value in policy.items()}


def words_of(sources: Value) -> list[str]:
    return [_word(source) for source in (sources if isinstance(sources, ListValue) else [sources])]


def _word(source: Value) -> str:
    if isinstance(source, ExternalObject) and source.name.startswith(_KEYWORD_MODULES):
        keyword = source.last_name.lower().replace("_", "-")
        return NONCE if keyword == "nonce" else f"'{keyword}'"
    return string_of(source)


def permissions_policy(policy: Value) -> Value:
    """Return the header as django-permissions-policy writes it."""
    if not isinstance(policy, DictValue) or (entries := entries_of(policy)) is None:
        return UNKNOWN

    def allowlist(origins: Value) -> str:
        words = (word for word in words_of(origins) if word != "none")
        return " ".join(word if word in ("self", "*", HOLE) else f'"{word}"' for word in words)

    return Text(", ".join(f"{feature}=({allowlist(entries[feature])})" for feature in sorted(entries)), policy.span)


def content_security_policy(entries: dict[str, Value] | None, span: Span, keeps_empty: bool, has_nonce: bool) -> Value:
    """Return the header as django-csp writes it with `keeps_empty`, and else as Django does."""
    if entries is None:
        return UNKNOWN
    directives = []
    for name, sources in entries.items():
        if sources is True:
            directives.append(name)
        elif sources is not None and sources is not False:
            words = [word for word in dict.fromkeys(words_of(sources)) if has_nonce or word != NONCE]
            directives += [" ".join([name, *words])] if words or keeps_empty else []
    return Text("; ".join(directives), span)
