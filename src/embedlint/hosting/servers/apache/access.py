"""This module determines who is let in, by `Require` or the older `Order`, `Allow` and `Deny`."""

from __future__ import annotations

import re

from embedlint.hosting.common.directives import Directive
from embedlint.hosting.common.request import Stop
from embedlint.hosting.servers.apache.expressions import ApacheExpression
from embedlint.hosting.servers.apache.request import ApacheRequest
from embedlint.hosting.servers.apache.vocabulary import REQUIREMENTS

_OPEN_IN_STOCK_CONFIGS = re.compile(r"/var/www|/usr/share|/usr/local/apache2/htdocs")
_BY_ADDRESS = ("ip", "host", "local", "forward-dns")


def check_access(request: ApacheRequest) -> None:
    requirements = request.nearest(*REQUIREMENTS)
    is_listed = _is_listed(request)
    verdicts = (_grants(request, requirement) for requirement in requirements)
    is_granted = any(verdicts) if requirements else _is_open_by_default(request)
    if (is_listed or is_granted) if request.word("satisfy") == "any" else (is_listed and is_granted):
        return
    asks_for_user = is_listed and any(re.search("(?i)user|group", requirement.first) for requirement in requirements)
    raise Stop(401 if asks_for_user else 403)


def _is_open_by_default(request: ApacheRequest) -> bool:
    """Return whether a request is let in with no `Require`.

    A stock main config closes the file system, apart from the folder that it serves itself.
    """
    file = request.config.file
    if file is None or file.is_whole or request.passed_by or _OPEN_IN_STOCK_CONFIGS.match(request.root):
        return True
    return request.trace.depends(request.server.root_span, "whether the server's main config grants access")


def _grants(request: ApacheRequest, requirement: Directive) -> bool | None:
    """Return whether a requirement grants access, or `None` for a negation that neither grants nor refuses."""
    if requirement.block is not None:
        results = [_grants(request, directive) for directive in request.trace.present(requirement.named(*REQUIREMENTS))]
        if requirement.name == "<requireall":
            return False not in results and (any(results) or None)
        if requirement.name == "<requireany":
            return any(results)
        return False if any(results) else None
    if requirement.first.lower() == "not" and requirement.arguments[1:]:
        return False if _grants(request, requirement._replace(arguments=requirement.arguments[1:])) else None
    kind, *words = requirement.words
    if kind == "all":
        return "".join(words).lower() == "granted"
    if kind == "env":
        return any(word.lower() in request.environment for word in words)
    if kind == "method":
        return "GET" in words
    if kind == "expr":
        text = words[0] if len(words) == 1 else requirement.span.text.partition("expr")[2]
        return ApacheExpression(request, requirement.span).holds(text)
    on = "the client's address" if kind in _BY_ADDRESS else "whether the visitor is signed in"
    return request.trace.depends(requirement.span, on)


def _is_listed(request: ApacheRequest) -> bool:
    lines = request.nearest("order", "allow", "deny")

    def applies(name: str) -> bool:
        return any(
            "all" in map(str.lower, line.words) or request.trace.depends(line.span, "the client", name == "allow")
            for line in lines
            if line.name == name
        )

    if any(line.name == "order" and not line.first.lower().startswith("deny") for line in lines):
        return applies("allow") and not applies("deny")
    return not applies("deny") or applies("allow")
