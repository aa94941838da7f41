"""This module models the directives that change the request or its placeholders, and send nothing."""

from __future__ import annotations

from collections.abc import Callable

from embedlint.core.source import Span
from embedlint.core.values import HOLE, Text
from embedlint.hosting.common.directives import Directive, bounded
from embedlint.hosting.common.request import decoded, encoded, normalised
from embedlint.hosting.common.trace import substitute
from embedlint.hosting.servers.caddy.files import first_existing
from embedlint.hosting.servers.caddy.request import CaddyRequest


def rewrite(target: str, request: CaddyRequest, span: Span) -> None:
    written_path, has_query, written_query = target.partition("#")[0].partition("?")
    path, _, injected = request.string(written_path.replace("{?query}", ""), span).partition("?")
    if has_query:
        request.query = request.string(written_query, span).strip("&") or injected
    if written_path:
        request.path = decoded(path) if "%" in written_path or "uri}" in written_path else path


def strip_prefix(prefix: str, request: CaddyRequest) -> None:
    path, prefix = normalised(request.path), "/" + prefix.removeprefix("/")
    request.path = path[len(prefix) :] if path.lower().startswith(prefix.lower()) else path


def _uri(directive: Directive, request: CaddyRequest) -> None:
    span = directive.span
    action, old, new, limit = (*directive.words, "", "", "", "")[:4]
    if action == "strip_prefix":
        strip_prefix(request.string(old, span), request)
    elif action == "strip_suffix":
        path, suffix = normalised(request.path), request.string(old, span)
        request.path = path[: len(path) - len(suffix)] if path.lower().endswith(suffix.lower()) else path
    elif action == "replace" and old:
        count = int(limit[:4]) if limit.isdecimal() and limit != "0" else -1
        old, new = request.string(old, span), request.string(new, span)[:1000]
        request.path = decoded(bounded(normalised(_as_sent(request)).replace(old, new, count)))
        request.query = bounded(request.query.replace(old, new, count))
    elif action == "path_regexp":
        template = request.string(new, span)
        request.path = decoded(substitute(old, _as_sent(request), lambda groups: groups.expand(template), span))
    elif action == "query":
        request.query = HOLE


def _as_sent(request: CaddyRequest) -> str:
    return request.url.path if request.path == decoded(request.url.path) else encoded(request.path)


def _try_files(directive: Directive, request: CaddyRequest) -> None:
    if found := first_existing(directive.words, directive, request):
        rewrite("{file_match.relative}" + "".join(found.partition("?")[1:]), request, directive.span)


def _vars(directive: Directive, request: CaddyRequest) -> None:
    for line in (directive.inline, *directive.children):
        for value in line.arguments[:1]:
            request.values[f"vars.{line.name}"] = Text(request.string(value.value, line.span), value.span)


def _root(directive: Directive, request: CaddyRequest) -> None:
    request.values["vars.root"] = Text(request.string(directive.first, directive.span), directive.span)


def _map(directive: Directive, request: CaddyRequest) -> None:
    for word in directive.words[1:]:
        if word.startswith("{") and word.endswith("}"):
            request.maps.setdefault(word[1:-1], directive)


def _method(directive: Directive, request: CaddyRequest) -> None:
    request.method = directive.first.upper()


def _request_header(directive: Directive, request: CaddyRequest) -> None:
    field, *values = directive.words or [""]
    name = field.lstrip("+-").lower()
    if len(values) == 1 and not field.startswith("+"):
        request.headers[name] = request.string(values[0], directive.span)
    else:
        request.headers[name] = "" if field.startswith("-") else HOLE


CHANGES_REQUEST: dict[str, Callable[[Directive, CaddyRequest], None]] = {
    "rewrite": lambda directive, request: rewrite(directive.first, request, directive.span),
    "uri": _uri,
    "try_files": _try_files,
    "vars": _vars,
    "root": _root,
    "map": _map,
    "method": _method,
    "request_header": _request_header,
}
