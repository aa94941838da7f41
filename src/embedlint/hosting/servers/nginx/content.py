"""This module models the phases that produce a response: access, `try_files`, proxying, `index` and static files."""

from __future__ import annotations

import re

from embedlint.core.urls import Url
from embedlint.core.values import HOLE, shown
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.interface import Upstream
from embedlint.hosting.common.request import (
    CONTENT_TYPES,
    HTML,
    encoded,
    extension_of,
    number,
    proxied_type,
    script_url,
)
from embedlint.hosting.servers.nginx.request import InternalRedirect, NginxReply, NginxRequest


def check_access(request: NginxRequest) -> NginxReply | None:
    block, trace = request.block, request.trace
    verdicts: list[int | None] = []
    rules = block.setting(trace, "allow", "deny")[1]
    if rules:
        reachable = rules[: next((at for at, rule in enumerate(rules) if rule.first == "all"), len(rules)) + 1]
        kinds = {rule.name for rule in reachable} | ({"allow"} if reachable[-1].first != "all" else set())
        is_let_in = "deny" not in kinds or ("allow" in kinds and trace.depends(rules[0].span, "the client's address"))
        verdicts.append(None if is_let_in else 403)
    for name in ("auth_basic", "auth_request"):
        for check in block.setting(trace, name)[1]:
            if check.first != "off":
                verdicts.append(None if trace.depends(check.span, "whether the visitor is signed in") else 401)
    refusals = [status for status in verdicts if status]
    if block.word(trace, "satisfy") == "any":
        refusals = [] if None in verdicts else sorted(refusals)
    return NginxReply(refusals[0]) if refusals else None


def try_files(request: NginxRequest) -> NginxReply | InternalRedirect | None:
    variables = request.variables
    for directive in request.trace.present(request.block.own("try_files"))[:1]:
        level, root = request.root()
        is_alias = root is not None and root.name == "alias"
        prefix = variables.uri[: len(level.pattern)] if is_alias and not level.is_regex else ""
        *options, last = directive.words
        for option in options:
            wants_folder = option.endswith("/")
            name = variables.string(option.removesuffix("/"), directive.span)
            name = name.removeprefix(prefix) if "$" in option else name
            entry = request.entry(name, to_send=last.startswith("=") and option == options[0] and "$" in options[-1])
            if entry.is_folder if wants_folder else entry.is_file:
                if not (is_alias and level.is_regex and wants_folder):
                    request.adds_uri_to_alias = is_alias and level.is_regex
                    variables.uri = prefix + name
                return None
        if last.startswith("="):
            return NginxReply(number(last[1:]) or 500)
        target = variables.string(last, directive.span)
        target = target.removeprefix(prefix) if "$" in last else target
        request.trace.routed(directive.span, f"no such file, so it falls back to {shown(target)}")
        return InternalRedirect(target, directive.span)
    return None


def produce(request: NginxRequest, upstream: Upstream) -> NginxReply | InternalRedirect:
    block = request.block
    location = block.parent if block.parent and block.directive.name == "if" else block
    for directive in request.trace.present(block.passes or location.passes)[:1]:
        return _pass_on(request, directive, upstream)
    if location.own("stub_status") or location.own("empty_gif"):
        return NginxReply(200, HOLE)
    if request.config.is_snippet and request.root()[1] is None:
        behind = upstream(request.url)
        return NginxReply(behind.status or 200, proxied_type(request.url.path), behind.file, behind.location, behind)
    uri, root = request.variables.uri, request.root()[1]
    if request.has_left_location and root and root.name == "alias":
        return NginxReply(500)
    if uri.endswith("/"):
        return _index(request, uri)
    entry = request.entry(request.relative(uri), to_send=True)
    if entry.is_folder:
        return NginxReply(301, location=encoded(uri) + "/")
    return NginxReply(200, content_type(request), entry.file) if entry.is_file else NginxReply(404)


def _index(request: NginxRequest, uri: str) -> NginxReply | InternalRedirect:
    block, variables = request.block, request.variables
    stated = block.setting(request.trace, "index")[1]
    names = [(word, directive.span) for directive in stated for word in directive.words]
    folder = request.relative(uri)
    for word, span in names or [("index.html", block.directive.span)]:
        name = variables.string(word, span)
        if not name.startswith("/") and not request.entry(folder, to_send=True).is_folder:
            return NginxReply(404)
        if name.startswith("/") or request.entry(folder + name).exists:
            target = name if name.startswith("/") else uri + name
            request.trace.routed(span, f"a folder is served through its index, {shown(target)}")
            return InternalRedirect(f"{target}?{variables.args}", span)
    return NginxReply(200, HTML) if block.word(request.trace, "autoindex") == "on" else NginxReply(403)


def _pass_on(request: NginxRequest, directive: Directive, upstream: Upstream) -> NginxReply:
    request.trace.routed(directive.span, "passes the request on")
    is_script = directive.name == "fastcgi_pass"
    behind = upstream(script_url(request.url, request.variables.uri) if is_script else _passed_url(request, directive))
    file = behind.file
    if is_script and not file:
        file = request.config.documents.committed(request.file_name(""), request.relative(request.variables.uri))
    return NginxReply(behind.status or 200, proxied_type(request.url.path), file, behind.location, behind, directive)


def _passed_url(request: NginxRequest, directive: Directive) -> Url:
    variables, url = request.variables, request.url
    path = encoded(variables.uri) if request.is_internal else url.path
    target = re.sub(r"unix:[^:]*:?", "socket", directive.first)
    stated = re.fullmatch(r"(?:\w+://)?+[^/]*?((?:/|\$\{?(?:request_uri|uri)\b).*)", target, re.DOTALL)
    if stated and re.search(r"\$\{?[a-z\d]", target):
        path, _, query = variables.string(stated[1], directive.span).partition("?")
        return Url(url.origin, path, query)
    location = next((block for block in request.block.lineage() if block.directive.name == "location"), request.block)
    if stated and variables.uri.startswith(location.pattern):
        path = stated[1] + encoded(variables.uri[len(location.pattern) :])
    return Url(url.origin, path, variables.args)


def content_type(request: NginxRequest) -> str:
    """Return the content type that the URI's extension gives."""
    extension = extension_of(request.variables.uri)
    stock = CONTENT_TYPES.get(extension, HOLE if extension else None)
    for level in request.block.lineage():
        tables = level.own("types")
        has_stock = any(directive.first.endswith("mime.types") for directive in level.own("include"))
        if tables or has_stock:
            stated = [entry.name for table in tables for entry in table.children if extension in entry.words]
            found = stock if has_stock else None
            found = stated[-1] if stated else found
            break
    else:
        found = stock if extension in ("html", "gif", "jpg") or not request.config.is_whole else None
    return found or request.block.word(request.trace, "default_type", "text/plain")
