"""This module writes the lines that give one route another Permissions-Policy and keep its other headers."""

from __future__ import annotations

import re

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.urls import Url
from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.interface import Response
from embedlint.hosting.common.request import decoded
from embedlint.hosting.common.samples import has_parameters, route_name, route_pattern
from embedlint.hosting.common.trace import Trace, Undecidable
from embedlint.hosting.servers.nginx.blocks import NginxBlock
from embedlint.hosting.servers.nginx.config import NginxServer
from embedlint.hosting.servers.nginx.exchange import NginxExchange
from embedlint.hosting.servers.nginx.headers import header_of, in_force
from embedlint.hosting.servers.nginx.request import NginxRequest

# What a location may hold and still be passed over by one that serves its fallback directly.
_ONLY_FINDS_FILES = frozenset({"try_files", "index", "root", "add_header", "expires"})
_TIED_TO_ITS_LOCATION = re.compile(r"^(?:alias|if|rewrite)\b|^proxy_pass\s+\S+://[^/]+/|\$\d")


def advice_for(server: NginxServer, url: Url, value: str) -> str:
    exchange = NginxExchange(server, url, lambda passed: Response(), Trace())
    request, route = exchange.request, url.path
    try:
        exchange.follow()
    except Undecidable:
        return _by_map(request, route, value)
    block, uri, path = request.block, request.variables.uri, decoded(route)
    is_index = path.endswith("/") and uri.startswith(path)
    is_ours = block.pattern.rstrip("/") == path.rstrip("/") or (block.pattern == uri and is_index)
    if is_ours and block.directive.name == "location" and not block.is_regex and block.pattern != "/":
        return _in_own_location(request, value)
    target = uri if is_index else path
    if has_parameters(route) or not _can_copy(request) or server.block.location(target, request.trace, exact=True):
        return _by_map(request, route, value)
    falls_back = bool(request.left) and not is_index
    if falls_back and (block.passes or block.script):
        return _by_map(request, route, value)
    skipped = ("add_header", "location", *(["try_files"] if request.left else []))
    own = block.directive.children if block is not server.block else block.own("try_files")
    lines = [directive.span.text for directive in own if directive.name not in skipped]
    lines += [f"try_files {_quoted(uri)} =404;"] if falls_back else []
    lines += _header_lines(request, value, is_new=True)
    body = "".join(f"    {line}\n" for line in lines)
    return f"# {_inside(server.block)}\nlocation = {_quoted(target)} {{\n{body}}}"


def _can_copy(request: NginxRequest) -> bool:
    """Return whether a new location with the same directives does what the present ones do."""
    server, block = request.server.block, request.block
    if any(directive.name != "set" and "rewrite" in directive.span.text for directive in server.script):
        return False
    passed = [level for level, _ in request.left if level not in (block, server)]
    if any(child.name not in _ONLY_FINDS_FILES for level in passed for child in level.directive.children):
        return False
    own = [child for child in block.directive.children if child.name != "location"]
    return block is server or (
        block.parent is server
        and not block.own("internal")
        and not block.pattern.startswith("@")
        and "(?" not in block.pattern.replace("(?:", "")
        and not any(child.block is not None or _TIED_TO_ITS_LOCATION.search(child.span.text) for child in own)
    )


def _in_own_location(request: NginxRequest, value: str) -> str:
    block = request.block
    policies = [directive for directive in block.own("add_header") if _is_policy(directive)]
    if policies and policies[-1].span.source is block.directive.span.source:
        return f"# In place of the line at {policies[-1].span.place}:\n{_policy_line(_quoted(value))}"
    return "\n".join([f"# {_inside(block)}", *_header_lines(request, value, is_new=False)])


def _header_lines(request: NginxRequest, value: str, is_new: bool) -> list[str]:
    """Return the lines to paste. One `add_header` at a level drops the inherited ones, so those are written again."""
    block, trace = request.block, request.trace
    own = block.own("add_header") if block is not request.server.block else []
    if block.word(trace, "add_header_inherit") == "merge":
        # Inherited lines would come last, and the last one wins.
        repeated = [directive for directive in in_force(block, trace) if is_new or directive not in own]
        return ["add_header_inherit on;", *_other_lines(repeated), _policy_line(_quoted(value))]
    repeated = in_force(block, trace) if is_new or not own else []
    return [*_other_lines(repeated), _policy_line(_quoted(value))]


def _by_map(request: NginxRequest, route: str, value: str) -> str:
    """Advise a `map` that picks the header by route.

    `$request_uri` outlives internal redirects, and an empty value sends nothing on other routes.
    """
    server = request.server.block
    holders = [block for block in request.block.lineage() if block.own("add_header")]
    level = holders[0] if holders else server
    if request.block.word(request.trace, "add_header_inherit") == "merge" and holders:
        level = holders[-1]
    variable = f"$policy_of_{route_name(route)}"
    pattern = _quoted(f"~^{route_pattern(route)}(\\?|$)")
    where = f"After the line at {level.own('add_header')[-1].span.place}:" if holders else _inside(level)
    return (
        f"# Above the `server` block at {server.directive.span.place}:\n"
        f"map $request_uri {variable} {{\n    {pattern} {_quoted(value)};\n}}\n"
        f"# {where}\n{_policy_line(variable)}"
    )


def _inside(block: NginxBlock) -> str:
    return f"At the end of the `{block.directive.name}` block at {block.directive.span.place}:"


def _is_policy(directive: Directive) -> bool:
    return header_of(directive).key == PERMISSIONS_POLICY


def _other_lines(directives: list[Directive]) -> list[str]:
    return [directive.span.text for directive in directives if not _is_policy(directive)]


def _policy_line(value: str) -> str:
    return f"add_header Permissions-Policy {value} always;"


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.-]+", word):
        return word
    quote = "'" if '"' in word else '"'
    return quote + word.replace("\\\\", "\\\\\\\\").replace(quote, "\\" + quote) + quote
