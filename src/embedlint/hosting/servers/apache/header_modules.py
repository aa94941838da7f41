"""This module runs mod_setenvif, mod_env and mod_headers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from embedlint.core.headers import Header
from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import bounded
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.trace import Captures, substitute
from embedlint.hosting.servers.apache.expressions import ApacheExpression
from embedlint.hosting.servers.apache.headers import HeaderLine, formatted, header_line, written_in
from embedlint.hosting.servers.apache.request import ApacheRequest, with_groups
from embedlint.hosting.servers.apache.sections import ApacheSection
from embedlint.hosting.servers.apache.vocabulary import SET_ENV_IF

_ATTRIBUTES = ("request_method", "request_protocol", "remote_addr", "remote_host", "server_addr")


def set_env_if(request: ApacheRequest, sections: Iterable[ApacheSection], path: str) -> None:
    lines = (line for section in sections for line in section.lines(*SET_ENV_IF).among(path))
    for directive in request.trace.present(lines):
        words, span = directive.words, directive.span
        found: Captures | None
        if directive.name == "setenvifexpr":
            is_met = ApacheExpression(request, span).holds(words.pop(0))
            found = request.captures
        else:
            name = "user-agent" if directive.name.startswith("browser") else words.pop(0).lower()
            if name == "request_uri" or name in _ATTRIBUTES:
                subject = path if name == "request_uri" else request.variable(name, span)
            else:
                subject = request.header(name, span) or request.environment.get(name, "")
            found = request.trace.search(words.pop(0), subject, span, "nocase" in directive.name) if words else None
            is_met = found is not None
        for name, has_value, value in (word.partition("=") for word in words if is_met):
            if name.startswith("!") or value.startswith("!"):
                request.environment.pop(name.lower().removeprefix("!"), None)
            else:
                request.environment[name.lower()] = bounded(with_groups(value, found)) if has_value else "1"


def set_env(request: ApacheRequest) -> None:
    stated: dict[str, str] = {}
    for directive in request.all("setenv", "unsetenv"):
        if directive.name == "setenv":
            stated[directive.first.lower()] = "".join(directive.words[1:2])
        else:
            stated = {name: value for name, value in stated.items() if name not in map(str.lower, directive.words)}
    request.environment = stated | request.environment  # what a request has set already stays
    for directive in request.all("requestheader"):
        is_plain = directive.first.lower() == "set" and len(directive.words) == 3 and "%" not in directive.words[2]
        request.request_headers[directive.words[1].lower()] = directive.words[2] if is_plain else HOLE


class Tables:
    """Apache has two tables of response headers. Neither sees the other, and `always` is sent first."""

    def __init__(self) -> None:
        self.always, self.on_success = Ledger(), Ledger()

    def apply_early(self, request: ApacheRequest) -> None:
        for line in map(header_line, request.header_lines()):
            if line.condition.lower() == "early":
                self._apply(line, request)

    def apply(self, request: ApacheRequest, is_success: bool) -> None:
        for line in sorted(map(header_line, request.header_lines()), key=lambda line: not line.always):
            if not self._holds(line, request):
                continue
            if line.always or is_success:
                self._apply(line, request)
            elif line.writes:
                request.trace.routed(line.header.span, f"not sent with status {request.status}, as it lacks `always`")

    def meant_for(self, request: ApacheRequest) -> Iterator[Header]:
        """Yield the headers that a request would get if it ended where it is."""
        return written_in(line for line in request.header_lines() if self._holds(header_line(line), request))

    def _holds(self, line: HeaderLine, request: ApacheRequest) -> bool:
        kind, _, test = line.condition.partition("=")
        if kind.lower() == "env":
            name = test.removeprefix("!").lower()
            is_set = name in request.environment or (name == "https" and request.url.origin.scheme == "https")
            return is_set != test.startswith("!")
        if kind.lower() == "expr":
            return self._expression(line, request).holds(test)
        return request.trace.unknown_value(line.header.span, kind) if HOLE in kind else not kind

    def _expression(self, line: HeaderLine, request: ApacheRequest) -> ApacheExpression:
        return ApacheExpression(request, line.header.span, (self.on_success, self.always))

    def _apply(self, line: HeaderLine, request: ApacheRequest) -> None:
        table, written, span = self.always if line.always else self.on_success, line.header.value, line.header.span
        if written.value.startswith("expr="):
            value = self._expression(line, request).string(written.value[5:])
        else:
            value = bounded(formatted(written.value, request.environment))
        header = line.header.with_value(value)
        present = table.value(header.key)
        if line.action == "set" or (line.action == "setifempty" and present is None):
            table.set(header)
        elif line.action == "add":
            table.append(header)
        elif line.action == "append" or (line.action == "merge" and value not in _items(present)):
            table.join(header)
        elif line.action == "unset":
            table.remove(header.key, span)
        elif line.action.startswith("edit"):
            fill, once = partial(with_groups, value), line.action == "edit"
            table.edit(header.key, lambda old: substitute(line.pattern, old, fill, span, once), span, written.span)


def _items(value: str | None) -> list[str]:
    return [] if value is None else [item.lstrip() for item in value.split(",")]
