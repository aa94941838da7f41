"""This module models `header` and `header_down`. Its source is modules/caddyhttp/headers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from embedlint.core.headers import ANY_HEADER, Header
from embedlint.core.source import Unchecked
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.trace import Undecidable, substitute
from embedlint.hosting.servers.caddy.directive_order import Release
from embedlint.hosting.servers.caddy.request import CaddyRequest

_FIELD_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_BY_PROTOCOL = "Caddy leaves this header out over HTTP/2, which browsers use, and sends it only over HTTP/1.1"
_BROKEN_LINE = "its value holds a line break"


class HeaderOperation(NamedTuple):
    sign: str  # `+` adds, `-` deletes, `?` sets a default, `>` defers; none sets
    header: Header
    replacement: Text | None  # with one, the header's value is what to search for
    line: Directive

    @property
    def writes(self) -> bool:
        return self.sign != "-" and self.replacement is None


def changes_of(directive: Directive) -> list[HeaderOperation]:
    """Return the changes that a `header` makes, or a proxy's `header_down` lines."""
    if directive.name != "header":
        return [_change(line.first, line.arguments[1:], line) for line in directive.named("header_down")]
    if directive.arguments:
        return [_change(directive.first, directive.arguments[1:], directive)]
    fields = [line for line in directive.children if line.name not in ("defer", "match") and not line.gap]
    return [_change(line.name.removesuffix(":"), line.arguments, line) for line in fields]


def _change(field: str, arguments: tuple[Text, ...], line: Directive) -> HeaderOperation:
    sign = field[:1] if field[:1] in "+-?>" else ""
    header = Header(field[len(sign) :], arguments[0] if arguments else Text("", line.span), line.span)
    is_edit = len(arguments) > 1 and sign in ("", ">") and arguments[1].value != ""
    return HeaderOperation(sign, header, arguments[1] if is_edit else None, line)


def is_deferred(directive: Directive) -> bool:
    return bool(directive.named("defer", "match")) or any(
        change.sign in ("-", "?", ">") for change in changes_of(directive)
    )


def written_in(directives: Iterable[Directive]) -> Iterator[Header]:
    return (_as_sent(change.header) for directive in directives for change in changes_of(directive) if change.writes)


def apply(directive: Directive, request: CaddyRequest, headers: Ledger) -> None:
    """Apply a block's changes in Caddy's order, whatever that of the lines."""
    request.trace.refuse_gaps(directive.children)
    changes = [change for change in changes_of(directive) if request.trace.holds(change.line)]
    for change in changes:
        if HOLE in change.header.name:
            raise Undecidable(Unchecked.at(change.line.span, "the name of this header is not known"))
    if changes and changes[0].sign == "?" and not _lacks_all(changes, request, headers):
        return
    for change in sorted(changes, key=_turn):
        header, span = change.header, change.line.span
        if change.sign == "-":
            headers.remove(header.key, span, is_glob=True)
        elif change.replacement:
            headers.edit(
                header.key, partial(_edited, change, change.replacement, request), span, change.replacement.span
            )
        elif not _FIELD_NAME.fullmatch(header.name):
            request.trace.routed(span, f"`{header.name}` is no header name, so nothing is sent")
        elif request.is_http2 and re.search(r"[\r\n]", header.value.value):
            if change.sign != "+":
                headers.remove(header.key, span, "replaced")
            headers.drop([_as_sent(header)], _BROKEN_LINE, header.value.span)
            headers.doubt(header.key, span, _BY_PROTOCOL, "write the value on one line")
        elif change.sign != "+":
            headers.set(_as_sent(Header(header.name, request.expand(header.value), span)))
        elif not _is_superseded(change, changes, request):
            headers.append(_as_sent(Header(header.name, request.expand(header.value), span)))


def _turn(change: HeaderOperation) -> tuple[bool, ...]:
    """Sort as Caddy applies a block: a wipe, then additions, settings, deletions and replacements."""
    is_wipe = change.sign == "-" and change.header.name == ANY_HEADER
    return not is_wipe, change.replacement is not None, change.sign == "-", change.sign != "+"


def _lacks_all(defaults: list[HeaderOperation], request: CaddyRequest, headers: Ledger) -> bool:
    """Return whether the response lacks every defaulted header. The defaults of one block share this one condition."""
    for default in defaults:
        present = headers.value(default.header.key)
        if present == HOLE and request.trace.depends(default.line.span, "whether the application sends this header"):
            continue
        if present is not None:
            lost = [_as_sent(default.header) for default in defaults if headers.value(default.header.key) is None]
            note = f"the defaults of one block share one condition, and {default.header.name} is already set"
            headers.drop(lost, note, default.line.span)
            return False
    return True


def _is_superseded(change: HeaderOperation, changes: list[HeaderOperation], request: CaddyRequest) -> bool:
    """Return whether a later addition replaces this one, as it does within a block in Caddy 2.6."""
    last = [other for other in changes if other.sign == "+" and other.header.key == change.header.key][-1]
    return last is not change and request.release(change.line.span) is Release.UNTIL_2_6


def _edited(change: HeaderOperation, replacement: Text, request: CaddyRequest, old: str) -> str:
    template = request.expand(replacement).value
    return substitute(change.header.value.value, old, lambda groups: groups.expand(template), change.line.span)


def _as_sent(header: Header) -> Header:
    return header.with_value(re.sub(r"[\r\n]", " ", header.value.value).strip(" \t"))
