"""Build header values from the tables of directives in which libraries take a policy."""

from __future__ import annotations

from collections.abc import Callable

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.interp.generic import builtins
from embedlint.interp.generic.values import (
    ABSENT,
    MAX_TEXT,
    ChoiceValue,
    TableValue,
    UnknownValue,
    Value,
    map_options,
    string,
    table_of,
)

CSP_KEYWORDS = frozenset(
    {"self", "none", "unsafe-inline", "unsafe-eval", "unsafe-hashes", "wasm-unsafe-eval", "strict-dynamic"}
    | {"report-sample", "script"}
)
NONCE = f"'nonce-{HOLE}'"
CSP_HEADER = "Content-Security-Policy"


def words_of(sources: Value) -> list[str]:
    """Return the words of one value, or of a list at any depth. What may or may not be there is a `HOLE`."""
    words: list[str] = []
    pending, size = [sources], 0
    while pending:
        source = pending.pop()
        if isinstance(source, TableValue):
            pending += [] if source.complete else [Text(HOLE, source.span)]
            pending += reversed([item for _, item in source.pairs()])
        elif not (source is None or isinstance(source, bool) or (isinstance(source, UnknownValue) and source.is_unset)):
            words.append(HOLE if isinstance(source, ChoiceValue) else string(source))
        size += len(string(source)) + 1
        if size > MAX_TEXT or len(pending) > MAX_TEXT:
            return [HOLE]
    return words


def keyword(word: str) -> str:
    """Return a source of a CSP, in its quotes if it needs them."""
    dashed = word.replace("_", "-")
    return f"'{dashed}'" if dashed in CSP_KEYWORDS else word


def quoted_if_hash(source: str) -> str:
    return f"'{source}'" if source.startswith(("sha256-", "sha384-", "sha512-")) else source


def with_nonce_on_request(sources: list[str]) -> list[str]:
    """Add the nonce that a library sends only for the pages whose templates ask for one.

    Usually a nonce only allows more, so the other pages can be judged as if they had it. Where it would void
    `'unsafe-inline'` or be the only source, the directive is left open.
    """
    return [*sources, NONCE if sources and "'unsafe-inline'" not in sources else HOLE]


def allowlist(feature: str, origins: list[str]) -> str:
    members = (origin if origin in ("self", "src", "*", HOLE) else f'"{origin}"' for origin in origins)
    return f"{feature}=({' '.join(members)})"


def policy(
    directives: Value, spell: Callable[[str, Value], str], separator: str, span: Span, joiner: str = "-"
) -> Value:
    """Build a header's value. `spell` writes a directive from its name and its setting, or "" to omit it.

    Each `_` in a name becomes `joiner`.
    """

    def line(name: Value, setting: Value) -> Value:
        spelled = "" if setting is ABSENT else spell(string(name).replace("_", joiner), setting)
        return Text(spelled, place) if spelled else ABSENT

    if not isinstance(directives, TableValue):
        return None if directives is None else UnknownValue(span)
    place = directives.span
    lines = table_of(place, (map_options(line, *pair) for pair in directives.pairs()), directives.complete)
    return map_options(lambda text: text if text.value else None, builtins.joined(place, lines, Text(separator, place)))


def setting(table: Value, *keys: str | int) -> Value:
    """Look a value up in nested tables. Return `None` if it is not given."""
    for key in keys:
        if not isinstance(table, TableValue):
            return UnknownValue(table.span) if hasattr(table, "span") else None
        table = table.entries.get(key, None if table.complete else UnknownValue(table.span))
    return None if table is ABSENT else table
