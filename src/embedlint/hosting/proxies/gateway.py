"""This module models the `HTTPRoute` of Kubernetes' Gateway API: https://gateway-api.sigs.k8s.io/reference/spec/"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from embedlint.core.groups import grouped
from embedlint.core.headers import ANY_HEADER, PERMISSIONS_POLICY, POLICY_HEADERS, Header
from embedlint.core.records import record
from embedlint.core.routes import sample_path
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Text, Value, field_of
from embedlint.hosting.common.interface import Host, Response
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.common.samples import route_pattern
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.platforms.config_values import header_of
from embedlint.hosting.proxies.kubernetes import resources_in, target_named, text_at
from embedlint.hosting.proxies.proxy_routes import Forward, ProxyRoute, host_of, match_name
from embedlint.hosting.servers.listeners import Listener
from embedlint.parsers.structured import items_of, strings_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of


@record
class _RuleMatch:
    """This is one of the ways in which a request can match a rule."""

    rule: Value
    match: Value | None  # a rule without matches takes every path

    @property
    def kind(self) -> str:
        return text_at(self.match, "path", "type") or "PathPrefix"

    @property
    def path(self) -> str:
        return text_at(self.match, "path", "value") or "/"

    @property
    def precedence(self) -> tuple[bool, int, bool]:
        return self.kind == "Exact", len(self.path), bool(text_at(self.match, "method"))

    @property
    def targets(self) -> tuple[str, ...]:
        backends = items_of(self.rule, "backendRefs")
        return tuple(target_named(text_at(backend, "name"), field_of(backend, "port")) for backend in backends)

    @property
    def filters(self) -> list[Value]:
        """Return the rule's filters.

        Those of a backend are taken to be the rule's, which they are where it has one backend.
        """
        owners = (*items_of(self.rule, "backendRefs")[:1], self.rule)
        return [value for owner in owners for value in items_of(owner, "filters")]

    def takes(self, url: Url, trace: Trace) -> bool:
        """Return whether the rule takes a URL.

        A rule that asks for a header or a query parameter is not for a browser's plain request.
        """
        is_special = field_of(self.match, "headers") or field_of(self.match, "queryParams")
        if is_special or text_at(self.match, "method") not in ("", "GET"):
            return False
        if self.kind == "RegularExpression":
            return bool(trace.search(f"^(?:{self.path})$", url.path, self.rule.span))
        if self.kind == "Exact" or HOLE in self.path:
            return trace.equal(self.path, url.path, self.rule.span)
        return f"{url.path}/".startswith(self.path.rstrip("/") + "/")


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    """Yield a host for each group of routes.

    The routes of one folder are applied together. Routes that set no policy pass on what the application sends.
    """
    if not any(project.mentions(path, b"ResponseHeaderModifier") for path in candidates):
        return
    matches = grouped(
        ((folder_of(path), name), _RuleMatch(rule, match))
        for path in candidates
        for resource in resources_in(project, path)
        if text_at(resource, "kind") == "HTTPRoute"
        for name in strings_in(resource, "spec", "hostnames") or [""]
        for rule in items_of(resource, "spec", "rules")
        for match in items_of(rule, "matches") or (None,)
    )
    for (folder, name), rivals in matches.items():
        written = [line for rival in rivals for verb in ("set", "add") for line in _headers(rival.filters, verb)]
        if not any(line.key in POLICY_HEADERS for line in written):
            continue
        for targets, own in grouped((rival.targets, rival) for rival in rivals if rival.targets).items():
            route = ProxyRoute(
                span=own[0].rule.span,
                name=name,
                targets=targets,
                listeners=[Listener(443, is_tls=True)],
                follow=partial(_follow, rivals),
                takes=partial(match_name, name),
                advise=partial(_advise, own),
                probes=[rival.path for rival in rivals if rival.kind != "RegularExpression"],
            )
            yield host_of(route, "Gateway API", folder, written, ())


def _entries(filters: Sequence[Value], verb: str) -> list[Value]:
    return [entry for value in filters for entry in items_of(value, "responseHeaderModifier", verb)]


def _headers(filters: Sequence[Value], verb: str) -> Iterator[Header]:
    for entry in _entries(filters, verb):
        name, value = field_of(entry, "name"), field_of(entry, "value")
        if isinstance(name, Text) and isinstance(value, Text):
            yield header_of(name, replace(value, value=value.value.strip()))


def _follow(rivals: Sequence[_RuleMatch], url: Url, forward: Forward, trace: Trace) -> Response:
    ranked = sorted(rivals, key=lambda rival: rival.precedence, reverse=True)
    taking = (rival for rival in ranked if rival.takes(url, trace))
    chosen = next(taking, None)
    if chosen is None:
        return Response(status=404)
    # The specification leaves the rank of a regular expression to each implementation.
    if chosen.kind != "Exact" and any(rival.kind == "RegularExpression" for rival in rivals):
        other = next((rival for rival in taking if "RegularExpression" in (chosen.kind, rival.kind)), None)
        if other and not trace.depends(chosen.rule.span, "how the gateway ranks a regular expression"):
            chosen = other
    filters = {text_at(value, "type"): value for value in chosen.filters}
    ledger = Ledger()
    ledger.route((chosen.match or chosen.rule).span, f"handles {url.path}")
    if "RequestRedirect" in filters:
        ledger.status, ledger.location = 302, HOLE
    else:
        ledger.receive(forward(chosen.targets, _rewritten(url, chosen, filters.get("URLRewrite"))))
    for name in _entries(chosen.filters, "remove"):
        if isinstance(name, Text):
            ledger.remove(name.value.lower(), name.span, "removed by the route's filter")
    for header in _headers(chosen.filters, "set"):
        ledger.set(header, "replaced by the route's filter")
    for header in _headers(chosen.filters, "add"):
        ledger.append(header)
    if extension := filters.get("ExtensionRef"):
        ledger.doubt(ANY_HEADER, extension.span, "this extension could change the headers", STATE_THE_HEADERS)
    return ledger.response()


def _rewritten(url: Url, chosen: _RuleMatch, rewrite: Value | None) -> Url:
    change = field_of(rewrite, "urlRewrite", "path")
    if text_at(change, "type") == "ReplacePrefixMatch":
        rest = url.path.removeprefix(chosen.path.rstrip("/"))
        return replace(url, path=text_at(change, "replacePrefixMatch").rstrip("/") + rest or "/")
    return replace(url, path=text_at(change, "replaceFullPath") or url.path)


def _advise(own: Sequence[_RuleMatch], route: str, response: Response, policy: str) -> str:
    """Return a rule with this policy.

    Only one rule handles a request, so the new one repeats what the present one does.
    """
    spans = {step.span for step in response.steps}
    present = next((rule_match for rule_match in own if (rule_match.match or rule_match.rule).span in spans), own[0])
    kept = [line for line in _headers(present.filters, "set") if line.key != PERMISSIONS_POLICY]
    headers = [*((line.name, line.value.value) for line in kept), ("Permissions-Policy", policy)]
    is_exact = sample_path(route) == route
    path = {"type": "Exact" if is_exact else "RegularExpression", "value": route if is_exact else route_pattern(route)}
    backends = ", ".join(f"{{name: {target.replace(':', ', port: ')}}}" for target in present.targets)
    return "\n".join(
        [
            f"# Beside the rule at {present.rule.span.place}:",
            f"- matches: [path: {json.dumps(path)}]",
            f"  backendRefs: [{backends}]",
            "  filters:",
            "    - type: ResponseHeaderModifier",
            "      responseHeaderModifier:",
            "        set:",
            *(f"          - {{name: {name}, value: {json.dumps(value)}}}" for name, value in headers),
        ]
    )
