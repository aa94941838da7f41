"""This module puts Ingress resources into the nginx config that the ingress-nginx controller would write."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from embedlint.core.groups import grouped
from embedlint.core.headers import PERMISSIONS_POLICY, Doubt
from embedlint.core.records import record
from embedlint.core.source import Source, Span, Unchecked
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Fields, Text, Value, field_of, known_string
from embedlint.hosting.common.directives import ConfigError, Directive, gap_at
from embedlint.hosting.common.interface import Effect, Host, Response
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.remedies import STATE_THE_HEADERS
from embedlint.hosting.common.samples import route_pattern
from embedlint.hosting.common.trace import Trace
from embedlint.hosting.proxies.ingress_controller import Acceptance, Controller
from embedlint.hosting.proxies.kubernetes import resources_in, target_named, text_at
from embedlint.hosting.proxies.proxy_routes import Forward, ProxyRoute, host_of
from embedlint.hosting.servers import nginx
from embedlint.hosting.servers.nginx.config import NginxConfig, NginxServer
from embedlint.hosting.servers.nginx.exchange import NginxExchange
from embedlint.hosting.servers.nginx.loader import NginxFile
from embedlint.hosting.servers.nginx.syntax import parse
from embedlint.hosting.servers.templates import Masked
from embedlint.parsers.structured import entries_in, items_of
from embedlint.project.files import Project
from embedlint.project.paths import folder_of

_PREFIX = "nginx.ingress.kubernetes.io/"


@record
class _Path:
    ingress: Value
    host: str
    entry: Value
    ignored: frozenset[str] = frozenset()  # annotations that the controller does not act on

    @property
    def path(self) -> str:
        return text_at(self.entry, "path") or "/"

    @property
    def target(self) -> str:
        name = text_at(self.entry, "backend", "service", "name") or text_at(self.entry, "backend", "serviceName")
        return target_named(name, field_of(self.entry, "backend", "service", "port", "number"))

    def annotation(self, name: str) -> Text | None:
        found = field_of(self.ingress, "metadata", "annotations", _PREFIX + name)
        return found if isinstance(found, Text) and found.value != "false" and name not in self.ignored else None


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    if not any(project.mentions(path, b"-snippet", b"custom-headers", b"add-headers") for path in candidates):
        return
    resources = [resource for path in candidates for resource in resources_in(project, path)]
    maps = {text_at(value, "metadata", "name"): value for value in resources if text_at(value, "kind") == "ConfigMap"}
    paths = [
        _Path(ingress, text_at(rule, "host"), entry)
        for ingress in resources
        if text_at(ingress, "kind") == "Ingress"
        and re.search(r"nginx\.ingress|[cC]lass\w*:\W*nginx", ingress.span.text)
        for rule in items_of(ingress, "spec", "rules")
        for entry in items_of(rule, "http", "paths")
    ]
    controller = Controller(project)
    for group, members in _groups(paths).items():
        yield from _hosts(project, group, members, maps, controller)


def _groups(paths: list[_Path]) -> dict[str, list[_Path]]:
    """Group the paths that are applied together: those of a folder's files, unless they claim one path."""
    files = {path: path.entry.span.path for path in paths}
    claims = grouped(((folder_of(file), path.host, path.path), file) for path, file in files.items())
    contested = {folder for (folder, _, _), claimants in claims.items() if len(set(claimants)) > 1}
    return grouped((file if folder_of(file) in contested else folder_of(file), path) for path, file in files.items())


def _hosts(
    project: Project, group: str, paths: list[_Path], maps: Mapping[str, Value], controller: Controller
) -> Iterator[Host]:
    """Yield the hosts of three configs: with every annotation, those that may be honoured, and those that are."""
    verdicts = {path: _acceptances(path, maps, controller) for path in paths}

    def servers_without(*answers: bool | None) -> list[NginxServer]:
        ignored = {
            path: {name for name, acceptance in own.items() if acceptance.holds in answers}
            for path, own in verdicts.items()
        }
        return _servers(project, [replace(path, ignored=frozenset(ignored[path])) for path in paths], maps)

    wanted, likely, certain = servers_without(), servers_without(False), servers_without(False, None)
    hosts = [nginx.host_of(server) for server in wanted]
    if not any(line.key.endswith(("policy", "options")) for host in hosts for line in host.written):
        return
    by_host = grouped((path.host, path) for path in paths).values()
    for *servers, whole, own in zip(wanted, likely, certain, hosts, by_host, strict=True):
        unsure = {acceptance.holds: acceptance for path in own for acceptance in verdicts[path].values()}
        for same in grouped((path.target, path) for path in own).values():
            yield host_of(_proxy_route(servers, unsure, whole, same), "ingress-nginx", group, whole.written, ())


def _acceptances(path: _Path, maps: Mapping[str, Value], controller: Controller) -> dict[str, Acceptance]:
    snippets = (name for name in ("configuration-snippet", "server-snippet") if path.annotation(name))
    verdicts = dict.fromkeys(snippets, controller.accepts_snippets())
    if isinstance(data := _data_of(path.annotation("custom-headers"), maps), Fields):
        verdicts["custom-headers"] = controller.accepts_custom_headers(data.fields)
    return verdicts


def _servers(project: Project, paths: list[_Path], maps: Mapping[str, Value]) -> list[NginxServer]:
    span, by_host = paths[0].ingress.span, grouped((path.host, path) for path in paths)
    everywhere = [line for value in maps.values() for line in _from_map(field_of(value, "data", "add-headers"), maps)]
    http = _line(span, "http", block=[*everywhere, *(_server(own, maps) for own in by_host.values())])
    file = NginxFile(project, span.path, lambda masked: (http,))
    assert file.http
    return NginxConfig(file.deployment, file.http, is_whole=True).servers


def _graded(
    wanted: Response, likely: Response, certain: Response, verdicts: Mapping[bool | None, Acceptance]
) -> Response:
    """Return the response with the lines of refused annotations dropped, and those of doubtful ones presumed."""
    ledger = Ledger(likely)
    for line in (line for line in wanted.headers.lines if line not in likely.headers.lines and False in verdicts):
        ledger.lose(line, verdicts[False].reason, None)
    if None in verdicts:
        ledger.lines = list(certain.headers.lines)
        for line in (line for line in likely.headers.lines if line not in certain.headers.lines):
            replaced = tuple(line for line in ledger.lines if line not in likely.headers.lines)
            cause = Unchecked.at(line.span, verdicts[None].reason, verdicts[None].remedy)
            ledger.doubts.append(Doubt(line.key, cause, line, replaced))
    return ledger.response()


def _proxy_route(
    servers: list[NginxServer], verdicts: Mapping[bool | None, Acceptance], whole: Host, paths: list[_Path]
) -> ProxyRoute:
    own = {path.entry.span for path in paths}

    def follow(url: Url, forward: Forward, trace: Trace) -> Response:
        def upstream(passed: Url) -> Response:
            return forward((paths[0].target,) if trace.steps[-1].span in own else (), passed)

        responses = []
        for server in servers:
            trace.steps = []
            responses.append(NginxExchange(server, url, upstream, trace).follow())
        wanted, likely, certain = responses
        return _graded(wanted, likely, certain, verdicts)

    def advise(route: str, response: Response, policy: str) -> str:
        path = next((own for own in paths for step in response.steps if step.span == own.entry.span), paths[0])
        sent = {step.header.key: step.span.text for step in response.steps if step.header and step.effect is Effect.SET}
        lines = [f"more_set_headers 'Permissions-Policy: {policy}';"]
        if sent.pop(PERMISSIONS_POLICY, "").startswith("add_header"):  # only another can displace it, and all its kind
            lines = [f"add_header Permissions-Policy '{policy}' always;"]
            lines += [line for line in sent.values() if line.startswith("add_header")]
        where = f"# At the end of the annotation {_PREFIX}configuration-snippet at {path.ingress.span.place}:"
        test = f'if ($request_uri ~ "^{route_pattern(route)}(\\?|$)") {{'
        return "\n".join([where, test, *(f"    {line}" for line in lines), "}"])

    first = paths[0]
    return ProxyRoute(
        first.entry.span, first.host, (first.target,), servers[0].listeners, follow, whole.serves, advise, whole.probes
    )


def _line(span: Span, name: str, *words: str, block: list[Directive] | None = None) -> Directive:
    return Directive(name, tuple(Text(word, span) for word in words), span, None if block is None else tuple(block))


def _server(paths: list[_Path], maps: Mapping[str, Value]) -> Directive:
    span, host = paths[0].ingress.span, paths[0].host
    # One such annotation makes every path of the host a regular expression.
    uses_regex = any(path.annotation("use-regex") or path.annotation("rewrite-target") for path in paths)
    body = [_line(span, "listen", "443", "ssl"), _line(span, "server_name", "_" if HOLE in host else host or "_")]
    body += _snippet(next(filter(None, (path.annotation("server-snippet") for path in paths)), None))
    taken: set[tuple[str, ...]] = set()
    for path in sorted(paths, key=lambda own: (-len(own.path), text_at(own.entry, "pathType") != "Exact")):
        for pattern in _patterns(path, uses_regex):
            if pattern not in taken:
                body.append(_line(path.entry.span, "location", *pattern, block=_location(path, maps)))
            taken.add(pattern)
    if ("/",) not in taken:
        body.append(_line(span, "location", "/", block=[_line(span, "return", "404")]))
    return _line(span, "server", block=body)


def _patterns(path: _Path, uses_regex: bool) -> list[tuple[str, ...]]:
    kind, bare = text_at(path.entry, "pathType"), path.path.rstrip("/")
    if uses_regex:
        return [("~*", f"^{path.path}")]
    if kind == "Prefix" and bare:
        return [("=", bare), (f"{bare}/",)]
    return [("=", path.path) if kind == "Exact" else (path.path,)]


def _location(path: _Path, maps: Mapping[str, Value]) -> list[Directive]:
    # The controller's own `add_header` for the sign-in cookie ends the inheritance of all others.
    lines = [_line(url.span, "add_header", "Set-Cookie", "") for url in [path.annotation("auth-url")] if url]
    lines += [*_snippet(path.annotation("configuration-snippet")), *_from_map(path.annotation("custom-headers"), maps)]
    if moved := path.annotation("permanent-redirect") or path.annotation("temporal-redirect"):
        lines.append(_line(moved.span, "return", "301", moved.value))
    if (target := path.annotation("rewrite-target")) and target.value != path.path:
        lines.append(_line(target.span, "rewrite", f"(?i){path.path}", target.value, "break"))
    return [*lines, _line(path.entry.span, "proxy_pass", "http://upstream_balancer")]


def _data_of(reference: Value | None, maps: Mapping[str, Value]) -> Value | None:
    """Return the data of the ConfigMap that `namespace/name` refers to."""
    name = known_string(reference)
    return field_of(maps.get(name.rpartition("/")[2]), "data") if name else None


def _from_map(reference: Value | None, maps: Mapping[str, Value]) -> Iterator[Directive]:
    if reference is None:
        return
    data = _data_of(reference, maps)
    if not isinstance(data, Fields):
        yield gap_at(reference.span, Unchecked.at(reference.span, "this ConfigMap was not found", STATE_THE_HEADERS))
        return
    for name, value in entries_in(data):
        if isinstance(value, Text):
            line = Text(f"{name.value}: {value.value.strip()}", value.span)
            yield Directive("more_set_headers", (line,), name.span._replace(end=value.span.end))


def _snippet(text: Text | None) -> list[Directive]:
    if text is None:
        return []
    try:
        return _placed(parse(Masked(Source(text.span.path, text.value), {})), text.span)
    except ConfigError as error:
        return [gap_at(text.span, Unchecked.at(text.span, f"cannot be parsed: {error}", broken=True))]


def _placed(directives: tuple[Directive, ...], within: Span) -> list[Directive]:
    """Return the directives with the places that they have in the manifest."""
    placed = []
    for directive in directives:
        span = within.narrow(directive.span.text)
        within = within._replace(start=span.end) if span != within else within
        arguments = tuple(replace(word, span=span.narrow(word.span.text)) for word in directive.arguments)
        block = None if directive.block is None else tuple(_placed(directive.block, within))
        placed.append(directive._replace(span=span, arguments=arguments, block=block))
    return placed
