"""This package models HAProxy: its frontends, and the backends that each chooses among."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial

from embedlint.core.source import decode
from embedlint.core.urls import Url
from embedlint.hosting.common.directives import ConfigError
from embedlint.hosting.common.interface import Host, Match, Response
from embedlint.hosting.common.request import number
from embedlint.hosting.common.samples import regex_samples, route_name, route_pattern
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.proxies.haproxy.conditions import Acl, HaproxySection, Transaction
from embedlint.hosting.proxies.haproxy.config import sections_in
from embedlint.hosting.proxies.haproxy.exchange import RESPONSE_RULES, HaproxyExchange, written_in
from embedlint.hosting.proxies.proxy_routes import Forward, ProxyRoute, host_of, match_name
from embedlint.hosting.servers.includes import is_config_name
from embedlint.hosting.servers.listeners import Listener, reached
from embedlint.hosting.servers.templates import Masked
from embedlint.project.files import Project

_HAPROXY = re.compile(r"(?:^|[\r\n])[ \t]*(?:frontend|listen)[ \t]+[\w.:{-][^;\r\n]*+(?!;)")


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    for path in (path for path in candidates if is_config_name(path) and _HAPROXY.search(decode(project.data(path)))):
        masked = Masked(project.read(path), project.settings.variables)
        try:
            sections = list(map(HaproxySection, sections_in(masked, project.settings.variables)))
        except ConfigError as error:
            project.note(error.unchecked(masked.is_template))
            continue
        written = [line for section in sections for rule in section.own(*RESPONSE_RULES) for line in written_in(rule)]
        backends = {section.name: section for section in sections if section.directive.name != "frontend"}
        frontends = {section: _listeners(section) for section in sections if _takes_pages(section)}
        everywhere = {listener for listeners in frontends.values() for listener in listeners}
        for frontend, listeners in frontends.items():
            for route in _proxy_routes(frontend, backends, listeners, everywhere):
                yield host_of(route, "HAProxy", path, written, (path,))
                written = []


def _takes_pages(section: HaproxySection) -> bool:
    is_http = [rule.first for rule in section.own("mode")][-1:] != ["tcp"]
    passes_on = section.has("default_backend", "use_backend", "server", "server-template", "redirect")
    return section.directive.name != "backend" and is_http and (passes_on or not section.has("stats"))


def _listeners(frontend: HaproxySection) -> set[Listener]:
    binds = frontend.own("bind")
    found = {
        Listener(number(address.rpartition(":")[2]), "ssl" in bind.words)
        for bind in binds
        for address in bind.first.split(",")
    }
    return found or {Listener(None, False)}


def _names_in(acls: Iterable[Acl]) -> list[str]:
    on_host = (acl for acl in acls if re.search(r"(?i)hdr(?:_dom)?\(host\)|var\(\w+\.host|_sni", acl.fetch))
    return [
        name.lower() for acl in on_host if acl.method in ("", "str", "dom") for name in acl.patterns if ":" not in name
    ]


def _proxy_routes(
    frontend: HaproxySection, backends: dict[str, HaproxySection], listeners: set[Listener], everywhere: set[Listener]
) -> Iterator[ProxyRoute]:
    tested = {rule: [acl for _, acls in frontend.terms(rule) for acl in acls] for rule in frontend.directive.children}
    choices = frontend.own("use_backend", "default_backend")
    named = {name for rule in choices for name in _names_in(tested[rule])}
    others = [name for acls in tested.values() for name in _names_in(acls) if name not in named]
    routes: dict[tuple[str, tuple[str, ...]], list[Acl]] = {}
    for rule in choices:
        for backend in backends.values() if "%" in rule.first else filter(None, [backends.get(rule.first)]):
            names = _names_in(tested[rule]) or ["", *others]
            if "!" in rule.span.text or not all(_names_in([acl]) or "path" in acl.fetch for acl in tested[rule]):
                names.append("")  # the condition may also hold for a name that it does not test for
            for name in dict.fromkeys(names):
                routes.setdefault((name, backend.targets), []).extend(tested[rule])
    common = [acl for rule, acls in tested.items() if rule.name != "use_backend" for acl in acls]

    has_log_option = any("log" in option.first and "http" in option.first for option in frontend.own("option"))
    is_logged = frontend.has("log") and (has_log_option or frontend.has("log-format"))
    # With no TLS anywhere, HAProxy is taken to stand behind something that ends it.
    takes_tls = any(listener.is_tls for listener in listeners) or not any(other.is_tls for other in everywhere)

    def follow(url: Url, forward: Forward, trace: Trace) -> Response:
        is_tls = takes_tls and url.origin.scheme == "https"
        return HaproxyExchange(frontend, backends, Transaction(url, trace, is_tls, is_logged)).follow(forward)

    def advise(route: str, response: Response, policy: str) -> str:
        flag = f"txn.is_{route_name(route)}"
        last = "after-" if frontend.has("http-after-response") else ""
        return (
            f"# At the end of the frontend at {frontend.directive.span.place}:\n"
            f"http-request set-var({flag}) bool(true) if {{ path_reg '^{route_pattern(route)}$' }}\n"
            f"http-{last}response set-header Permissions-Policy '{policy}' if {{ var({flag}) -m bool }}"
        )

    def takes(name: str, url: Url) -> Match:
        return Match.NO if listeners.isdisjoint(reached(everywhere, url.origin)) else match_name(name, url)

    if frontend.targets or not routes:
        routes |= {(name, frontend.targets): [] for name in ("", *others)}
    span = frontend.directive.span
    for (name, targets), acls in routes.items():
        paths = [path for acl in (*acls, *common) for word in acl.patterns for path in _paths(acl, word)]
        yield ProxyRoute(span, name, targets, listeners, follow, partial(takes, name), advise, paths)


def _paths(acl: Acl, pattern: str) -> list[str]:
    return regex_samples(pattern) if acl.method == "reg" and "hdr" not in acl.fetch else [pattern]
