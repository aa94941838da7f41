"""This module models a request's way through a list of Traefik's middlewares."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from embedlint.core.headers import ANY_HEADER, Doubt, Header
from embedlint.core.source import Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import Text, shown
from embedlint.hosting.common.directives import MAX_NESTING
from embedlint.hosting.common.interface import Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.common.trace import Trace, Undecidable, substitute
from embedlint.hosting.proxies.traefik.options import Option
from embedlint.hosting.proxies.traefik.sources import Provider, Sources

Use = tuple[Text, Provider]  # a middleware's name, and the provider in which it is written

_OPTIONS = {
    "permissionsPolicy": "Permissions-Policy",
    "contentSecurityPolicy": "Content-Security-Policy",
    "referrerPolicy": "Referrer-Policy",
    "customFrameOptionsValue": "X-Frame-Options",
}
_SETS_NO_POLICY = re.compile(r"(?i)auth|redirect|compress|gzip|limit|https|(?:allow|white)list|crowdsec|geo|retry")
_MAY_SET_POLICIES = re.compile(r"(?i)header|secur|csp|policy")


def written_in(middleware: Option) -> Iterator[Header]:
    """Yield the headers in the order in which they are set. An empty value removes the header."""
    headers = middleware["headers"]
    if deny := headers["frameDeny"]:
        yield Header("X-Frame-Options", Text("DENY", deny.span), deny.span)
    named = [(name, headers[key]) for key, name in _OPTIONS.items() if headers[key].word]
    named += [(custom.name, custom) for custom in headers["customResponseHeaders"].children.values()]
    for name, option in named:
        value = option.values[0] if option.values else Text("", option.span)
        is_beside = option.span.source is value.span.source and option.span.start <= value.span.start
        span = option.span._replace(end=max(option.span.end, value.span.end)) if is_beside else value.span
        yield Header(name, Text(re.sub(r"[\r\n]", " ", value.value).strip(), value.span), span)


def through(uses: Sequence[Use], url: Url, service: Upstream, sources: Sources, trace: Trace) -> Response:
    """Pass a request through its middlewares. The first middleware sees the request first and the response last."""
    passed: list[Option | Doubt] = []
    for middleware in _resolved(uses, sources, trace, 0):
        passed.append(middleware)
        if isinstance(middleware, Option):
            if location := _redirect(middleware, url, trace):
                trace.routed(middleware.span, "redirects")
                response = Response(status=302, location=location)
                break
            url = replace(url, path=_path(middleware, url.path, trace))
    else:
        response = service(url)
    sent = Ledger(response)
    for middleware in reversed(passed):
        if isinstance(middleware, Doubt):
            sent.doubts.append(middleware)
            continue
        for line in written_in(middleware):
            sent.remove(line.key, line.span, "replaced by a middleware that stands further out")
            if line.value.value:
                sent.append(line)
    return sent.traced(trace, response.status, response.file, response.location)


def _resolved(uses: Sequence[Use], sources: Sources, trace: Trace, depth: int) -> Iterator[Option | Doubt]:
    for name, user in uses:
        found = sources.find("http.middlewares", name.value, user)
        if not found:
            if name.value.lower().removesuffix("@docker") in sources.unread:
                reason = f"the middleware `{shown(name.value)}` is defined on a container that Traefik ignores"
                raise Undecidable(Unchecked.at(name.span, reason, "give that container `traefik.enable=true`"))
            if _MAY_SET_POLICIES.search(name.value) or not _SETS_NO_POLICY.search(name.value):
                yield _doubt(name.span, f"the middleware `{shown(name.value)}` is not in the project")
            continue
        open_ones = (
            rival for rival in found[:-1] if trace.depends(rival[1].span, "which file defines this middleware")
        )
        provider, middleware = next(open_ones, found[-1])
        if chain := middleware["chain.middlewares"].listed:
            if depth > MAX_NESTING or len(trace.steps) > MAX_NESTING**2:
                raise Undecidable(Unchecked.at(name.span, "this chain of middlewares holds itself, or is too long"))
            trace.routed(name.span, "a chain of middlewares")
            yield from _resolved([(link, provider) for link in chain], sources, trace, depth + 1)
        elif plugin := next(filter(_MAY_SET_POLICIES.search, middleware["plugin"].children), None):
            yield _doubt(middleware.span, f"the plugin `{plugin}` is not modelled, and could change the headers")
        else:
            yield middleware


def _doubt(span: Span, reason: str) -> Doubt:
    return Doubt(ANY_HEADER, Unchecked.at(span, reason, STATE_THE_HEADERS))


def _redirect(middleware: Option, url: Url, trace: Trace) -> str | None:
    if middleware["redirectScheme.scheme"].word not in ("", url.origin.scheme):
        return f"{middleware['redirectScheme.scheme'].word}://{url.origin.host}{url.target}"
    asked = str(url)
    target = _replaced(middleware["redirectRegex"], asked, trace)
    return target if target != asked else None


def _path(middleware: Option, path: str, trace: Trace) -> str:
    prefixes = [prefix.value for prefix in middleware["stripPrefix.prefixes"].listed]
    if prefix := next(filter(path.startswith, prefixes), None):
        return "/" + path.removeprefix(prefix).removeprefix("/")
    for pattern in middleware["stripPrefixRegex.regex"].values:
        if found := trace.search(f"^(?:{pattern.value})", path, pattern.span):
            return "/" + path.removeprefix(found[0]).removeprefix("/")
    path = middleware["replacePath.path"].word or middleware["addPrefix.prefix"].word + path
    return _replaced(middleware["replacePathRegex"], path, trace)


def _replaced(option: Option, subject: str, trace: Trace) -> str:
    pattern, replacement = option["regex"], option["replacement"].word
    if not (pattern.word and trace.search(pattern.word, subject, pattern.span)):
        return subject
    return substitute(pattern.word, subject, lambda groups: groups.expand(replacement), pattern.span)
