"""This module parses `Header` lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from embedlint.core.headers import Header
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import ConfigError, Directive

FORMAT = re.compile(r"(?s)%(?:\{([^{}]*)\})?(.?)|\\([\\rnt])")

_WRITING = ("set", "add", "append", "merge", "setifempty")
_OPERANDS = dict.fromkeys(_WRITING, 1) | {"unset": 0, "echo": 0, "note": 1, "edit": 2, "edit*": 2}


class HeaderLine(NamedTuple):
    always: bool
    action: str
    header: Header  # for an edit, the value is the replacement
    pattern: str
    condition: str  # `early`, `env=…`, `expr=…` or nothing

    @property
    def writes(self) -> bool:
        return self.action in _WRITING


def header_line(directive: Directive) -> HeaderLine:
    table = directive.first.lower()
    action, *rest = directive.arguments[1:] if table in ("always", "onsuccess") else directive.arguments
    count = _OPERANDS.get(action.value.lower())
    if count is None or len(rest) <= count:
        raise ConfigError(directive.span, "Apache refuses this `Header`: it needs an action, a name and a value")
    condition = [word.value for word in rest[count + 1 :]]
    if len(condition) > 1 or (condition and not re.match(rf"(?i)early$|env=.|expr=|{HOLE}", condition[0])):
        raise ConfigError(directive.span, "Apache refuses this `Header`: quote the value, and escape the quotes in it")
    value = rest[count] if count else Text("", rest[0].span)
    tags = [] if value.value.startswith("expr=") else FORMAT.findall(value.value)
    if any(not escape and letter not in f"%eslDtib{HOLE}" for _, letter, escape in tags):
        raise ConfigError(directive.span, "Apache refuses this `Header`: write `%%` for a percent sign")
    header = Header(rest[0].value.partition(":")[0], value, directive.span)
    pattern = rest[1].value if count == 2 else ""
    return HeaderLine(table == "always", action.value.lower(), header, pattern, "".join(condition))


def formatted(value: str, environment: dict[str, str] | None) -> str:
    """Fill in a header's format tags. Without an environment, its variables are unknown."""

    def fill(tag: re.Match[str]) -> str:
        if tag[3]:
            return {"r": "\r", "n": "\n", "t": "\t"}.get(tag[3], tag[3])
        if tag[2] == "e" and environment is not None and not re.match("UNIQUE_ID|SSL_", tag[1] or ""):
            return environment.get((tag[1] or "").lower(), "(null)")
        return "%" if tag[2] in "%" else HOLE

    return FORMAT.sub(fill, value)


def written_in(directives: Iterable[Directive]) -> Iterator[Header]:
    for line in (header_line(directive) for directive in directives if directive.name == "header"):
        if line.writes:
            name, text = line.header.name, line.header.value
            is_computed = text.value.startswith("expr=")
            value = re.sub(r"%\{[^{}]*\}|\$\d", HOLE, text.value[5:]) if is_computed else formatted(text.value, None)
            yield Header(name, Text(value, text.span), line.header.span)
