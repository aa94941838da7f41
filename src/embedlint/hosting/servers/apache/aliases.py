"""This module maps a path to a redirect, a proxied URL or a file, as mod_alias and mod_proxy do."""

from __future__ import annotations

import re

from embedlint.core.values import HOLE
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.request import Stop, extension_of
from embedlint.hosting.servers.apache.config import absolute
from embedlint.hosting.servers.apache.expressions import ApacheExpression
from embedlint.hosting.servers.apache.request import ApacheRequest, with_groups
from embedlint.hosting.servers.apache.sections import ApacheSection, is_below, mapped_path, redirect_status
from embedlint.hosting.servers.apache.vocabulary import ALIASES, PROXIES, REDIRECTS


def translate(request: ApacheRequest) -> None:
    levels = request.server.levels
    inner = [section for section in request.sections[::-1] if section not in levels]
    if _proxy(request, inner):
        return
    redirect(request, [*inner, *levels[::-1]])
    request.filename = request.server.root + request.uri
    for section in (*inner, *levels[::-1]):
        for alias in section.lines(*ALIASES).among(request.uri):
            if (target := _mapped(request, section, alias, alias.words)) is not None:
                _use_alias(request, alias, target)
                return


def redirect(request: ApacheRequest, sections: list[ApacheSection]) -> None:
    for section in sections:
        for directive in section.lines(*REDIRECTS).among(request.uri):
            status, words = redirect_status(directive)
            if (target := _mapped(request, section, directive, words)) is not None:
                request.trace.routed(directive.span, "answers the request")
                raise Stop(status, target if status // 100 == 3 else None)


def _proxy(request: ApacheRequest, inner: list[ApacheSection]) -> bool:
    for section in (*inner, *request.server.levels) if "no-proxy" not in request.environment else ():
        for directive in section.lines(*PROXIES).among(request.uri):
            if (target := _mapped(request, section, directive, directive.words)) is None:
                continue
            if target.startswith("!"):
                return False
            request.passed_by, request.passed_to = directive, target
            return True
    return False


def _use_alias(request: ApacheRequest, alias: Directive, target: str) -> None:
    request.trace.routed(alias.span, "maps the path to another folder")
    if alias.name not in ("alias", "aliasmatch"):
        request.passed_by, request.passed_to = alias, f"http://script{request.uri}"
    written = alias.words[-1]
    is_file = alias.name.endswith("match") or (extension_of(written) and target.rstrip("/") == written)
    request.root = absolute(written.partition("$")[0].rpartition("/")[0] if is_file else written)
    request.root_uri = "" if alias.name.endswith("match") else mapped_path(alias).rstrip("/")
    request.filename = absolute(target) + ("/" if target.endswith("/") else "")


def _mapped(request: ApacheRequest, section: ApacheSection, directive: Directive, words: list[str]) -> str | None:
    """Return the target with the rest of the path, when the line applies."""
    source, uri, trace = mapped_path(directive), request.uri, request.trace
    if not trace.holds(directive):
        return None
    if not source:
        written = "".join(words[:1])
        if directive.name in PROXIES and not section.is_regex:
            return written + uri[len(section.pattern) :]
        if directive.name in PROXIES:
            return written + uri
        is_whole_path = directive.name in ALIASES and not section.is_regex and "%{" not in written
        return written if is_whole_path else ApacheExpression(request, directive.span).string(written)
    written = "".join(words[1:2])
    if directive.name.endswith("match"):
        found = trace.search(source, uri, directive.span)
        rest = uri if directive.name in PROXIES and not re.search(r"\$\d", written) else ""
        return with_groups(written, found) + rest if found else None
    if HOLE in source:
        return written + HOLE if trace.unknown_value(directive.span, source, uri) else None
    return written + uri[len(source) :] if is_below(uri, source) else None
