"""This module models Vercel: `vercel.json`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from embedlint.core.headers import ANY_HEADER, PERMISSIONS_POLICY, Header
from embedlint.core.source import Unchecked
from embedlint.core.urls import Url, parse_url
from embedlint.core.values import HOLE, Text, Value, field_of, known_string
from embedlint.hosting.common.conditions import Condition, all_hold
from embedlint.hosting.common.interface import Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.patterns import PathPattern, compile_regex, compile_route, escaped_route
from embedlint.hosting.common.shortlist import Shortlist
from embedlint.hosting.common.trace import Trace, decide
from embedlint.hosting.platforms.config_values import flag_at, headers_in, status_at, string_at
from embedlint.hosting.platforms.platform import JsonPlatform, json_advice, matching, proxy, redirect, rewritten
from embedlint.hosting.platforms.published_files import Published, clean_url
from embedlint.hosting.platforms.rules import PlatformRule, indexed, written_by
from embedlint.parsers.structured import items_of, strings_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join

_compile_source = partial(compile_route, strict=True, sensitive=True)


class Vercel(JsonPlatform):
    stack = "Vercel"

    def __init__(self, project: Project, config: Value) -> None:
        super().__init__(project, config)
        package, output = folder_of(config.span.path), string_at(config, "outputDirectory")
        self.site = Published(project, package, None if output is None else join(package, output))
        headers = _rules(items_of(config, "headers"))
        self.go_on = set(headers)
        routes = items_of(config, "routes")
        handles = [index for index, route in enumerate(routes) if field_of(route, "handle")] + [len(routes)] * 2
        # The config becomes one list, with the look for a file in its middle.
        self.routes = _routes(routes[: handles[0]])
        self.before_files = indexed([*self.routes, *_rules(items_of(config, "redirects"), 308), *headers])
        late = _rules(items_of(config, "rewrites"))
        if string_at(routes[handles[0]] if handles[0] < len(routes) else None, "handle") == "filesystem":
            late[:0] = _routes(routes[handles[0] : handles[1]])
        self.after_files = indexed(rule for rule in late if not self._is_shadowed(rule))
        rules = [*self.before_files.rules, *self.after_files.rules]
        self.header_rules = [rule for rule in rules if rule.headers or field_of(rule.entry, "transforms")]
        self._written = written_by([*headers, *_routes(routes)])

    def written(self) -> tuple[Header, ...]:
        return self._written

    def respond(self, url: Url, upstream: Upstream) -> Response:
        return decide(partial(self._follow, url, upstream))

    def _follow(self, url: Url, upstream: Upstream, trace: Trace) -> Response:
        applied: list[PlatformRule] = []
        ledger = Ledger(self._routed(url, upstream, applied, trace))
        for operation, header in (transform for rule in applied for transform in _transforms(rule.entry)):
            _transform(ledger, operation, header)
        return ledger.response()

    def _routed(self, url: Url, upstream: Upstream, applied: list[PlatformRule], trace: Trace) -> Response:
        ledger = Ledger()
        if (address := self._address(url.path)) != url.path:
            setting = field_of(self.config, "cleanUrls") if url.path.endswith(".html") else None
            setting = setting or field_of(self.config, "trailingSlash") or self.config
            return redirect(ledger, setting.span, address, 308)
        target, last = self._run(self.before_files, url, ledger, applied, trace)
        page = self.site.page(target.path, self.clean_urls)
        if not last and not page:
            target, last = self._run(self.after_files, target, ledger, applied, trace)
            page = self.site.page(target.path, self.clean_urls)
        if last and last.redirects:
            return redirect(ledger, last.source.span, last.destination, last.status)
        if last and last.proxies:
            return proxy(ledger, last)
        if page:
            ledger.file, ledger.status = self.site.file(page), (last and last.status) or 200
            return ledger.response()
        # A function that a rewrite leads to still sees the path that was asked for.
        is_function = target.path.startswith("/api") or target.path.endswith((".py", ".js", ".ts"))
        own, ledger.lines = ledger.lines, []
        ledger.receive(upstream(url if is_function else target))
        for header in own:
            if not (theirs := ledger.get(header.key)):
                ledger.lines.append(header)
            elif [line.value.value for line in theirs] != [header.value.value]:
                reason = f"{theirs[0].span.path} sets this header too, and Vercel may send either value"
                ledger.doubt(header.key, header.span, reason, "set it in one place")
        return ledger.response()

    def _is_shadowed(self, rewrite: PlatformRule) -> bool:
        """Return whether a rewrite is a fallback to the index, which a framework's pages come before."""
        return bool(self.site.rendering) and rewrite.destination in ("/", "/index", "/index.html")

    def _address(self, path: str) -> str:
        if self.clean_urls:
            path = clean_url(path, bool(self.trailing_slash))
        if self.trailing_slash is None or path == "/":
            return path
        bare = path.rstrip("/")
        return f"{bare}/" if self.trailing_slash and "." not in bare.rpartition("/")[2] else bare or "/"

    def _run(
        self, rules: Shortlist[PlatformRule], url: Url, ledger: Ledger, applied: list[PlatformRule], trace: Trace
    ) -> tuple[Url, PlatformRule | None]:
        """Apply the rules in order, up to one that ends the routing, and add those that match to `applied`."""
        for written in rules.scan(lambda: url.path):  # noqa: B023 - it must see each rewrite
            rule = next(matching([written], url.path, ledger), None)
            holds = rule and _holds(rule.entry, url, trace)
            if rule and holds is None:
                for header in rule.headers:
                    ledger.doubt(header.key, rule.source.span, "this rule depends on the request's host or headers")
            if not rule or not holds:
                continue
            if rule.headers:
                ledger.route(rule.source.span, "matches")
            applied.append(rule)
            for header in headers_in(field_of(rule.entry, "headers")):
                ledger.set(header, "replaced by a later rule")
            if rule.destination and not rule.redirects:
                url = rewritten(url, rule, ledger)
            if written not in self.go_on and not flag_at(rule.entry, "continue"):
                return url, rule
        return url, None

    def advise(self, route: str, response: Response, policy: str) -> str:
        path = self.config.span.path
        url = parse_url(f"https://site.invalid{route}")
        if not (url and self.routes):
            entry = {"source": escaped_route(route), "headers": [{"key": "Permissions-Policy", "value": policy}]}
            return json_advice(f'add this at the end of "headers" in {path}', entry)
        # A route ends the routing, so the new one must stand before it and do its work.
        last = self._run(indexed(self.routes), url, Ledger(), [], Trace())[1]
        headers = {
            line.name: line.value.value for line in (last.headers if last else ()) if line.key != PERMISSIONS_POLICY
        }
        source = re.sub(r":\w+(\\\*)?", lambda found: ".*" if found[1] else "[^/]+", re.escape(route))
        added = {"src": source, "headers": {**headers, "Permissions-Policy": policy}}
        if not last:
            where = f'add this to "routes" in {path}, after the one at line {self.routes[-1].source.span.line}'
            return json_advice(where, {**added, "continue": True})
        where = f'add this to "routes" in {path}, before the one at line {last.source.span.line}'
        return json_advice(where, {**added, "dest": last.destination} if last.destination else added)


def _rules(entries: tuple[Value, ...], redirect_status: int | None = None) -> list[PlatformRule]:
    """Read `headers`, `redirects` or `rewrites`, whose sources are path patterns."""
    sources = ((entry, field_of(entry, "source")) for entry in entries)
    return [
        _rule(entry, source, _compile_source, redirect_status) for entry, source in sources if isinstance(source, Text)
    ]


def _routes(entries: tuple[Value, ...]) -> list[PlatformRule]:
    """Read `routes`, whose sources are regular expressions under either name."""
    rules = []
    for entry in entries:
        source = field_of(entry, "src") or field_of(entry, "source")
        methods = [method.upper() for method in strings_in(entry, "methods")]
        if isinstance(source, Text) and "GET" in (methods or ["GET"]):
            rules.append(_rule(entry, source, partial(compile_regex, sensitive=bool(flag_at(entry, "caseSensitive")))))
    return rules


def _rule(
    entry: Value, source: Text, compile: Callable[[str], PathPattern], redirect_status: int | None = None
) -> PlatformRule:
    headers = headers_in(field_of(entry, "headers"))
    status = status_at(entry, "status") or status_at(entry, "statusCode")
    status = status or (307 if flag_at(entry, "permanent") is False else redirect_status)
    location = next((header.value.value for header in headers if header.key == "location"), None)
    destination = string_at(entry, "destination") or string_at(entry, "dest") or (location if status else None)
    transformed = (header for operation, header in _transforms(entry) if operation != "delete")
    return PlatformRule(source, compile, (*headers, *transformed), destination, status, entry=entry)


def _transforms(entry: Value | None) -> Iterator[tuple[str | None, Header]]:
    """Yield the operation and the header of each transform of the response. A key that is no name is a hole."""
    for transform in items_of(entry, "transforms"):
        if string_at(transform, "type") != "response.headers":
            continue
        key, arguments = field_of(transform, "target", "key"), field_of(transform, "args")
        name = known_string(key) or string_at(key, "eq") or HOLE
        value = ", ".join(strings_in(arguments))
        if field_of(transform, "env"):
            value = re.sub(r"\$\{?\w+\}?", HOLE, value)
        yield string_at(transform, "op"), Header(name, Text(value, (arguments or transform).span), transform.span)


def _transform(ledger: Ledger, operation: str | None, header: Header) -> None:
    """Apply a transform. Transforms work on the finished response, so they also change what a function sends."""
    if HOLE in header.name:
        ledger.doubt(ANY_HEADER, header.span, "this transform picks headers by a test that is not modelled")
    elif operation == "set":
        ledger.set(header, "replaced by a transform")
    elif operation == "append":
        ledger.append(header)
    elif not header.value.value:
        ledger.remove(header.key, header.span, "deleted by a transform")
    else:
        ledger.doubt(header.key, header.span, "this transform deletes a part of the header's value")


def _holds(entry: Value | None, url: Url, trace: Trace) -> bool | None:
    """Return whether a rule's conditions hold, or `None` when the request does not settle them."""
    conditions = []
    for name, wanted in (("has", True), ("missing", False)):
        for item in items_of(entry, name):
            kind, key = string_at(item, "type"), string_at(item, "key")
            pattern = (string_at(item, "value") or HOLE) if field_of(item, "value") else None
            if kind != "query" or url.query or not trace.from_visitor(item.span):
                conditions.append(Condition(wanted, kind, key, pattern, takes_empty=True))
            elif trace.either((key, pattern), Unchecked.at(item.span, "the headers depend on the query")) != wanted:
                return False
    return all_hold(conditions, url)


discover = Vercel.discover
