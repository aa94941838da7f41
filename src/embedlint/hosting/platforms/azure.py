"""This module models Azure Static Web Apps: `staticwebapp.config.json`."""

from __future__ import annotations

import re

from embedlint.core.headers import PERMISSIONS_POLICY, Header
from embedlint.core.urls import Url
from embedlint.core.values import Text, Value, field_of, known_string
from embedlint.hosting.common.interface import Effect, Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.patterns import PathPattern, compile_regex
from embedlint.hosting.common.shortlist import Shortlist, glob_needles
from embedlint.hosting.platforms.config_values import headers_in, status_at, string_at
from embedlint.hosting.platforms.platform import JsonPlatform, json_advice, matching, redirect, rewritten
from embedlint.hosting.platforms.published_files import Published, clean_url, doubt_alias, package_of, same_path
from embedlint.hosting.platforms.rules import PlatformRule, written_by
from embedlint.parsers.structured import items_of, strings_in
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join

_TRAILING_SLASH = {"always": True, "never": False, "auto": None}


def compile_path(source: str) -> PathPattern:
    """Compile a path, or a prefix and `*`, which `.html` or `.{png,jpg}` may follow."""
    prefix, star, ending = ("/" + source.removeprefix("/")).partition("*")
    if not star:
        return compile_regex(re.escape(prefix.rstrip("/")) + "/?", sensitive=False)
    endings = "|".join(re.escape(f".{name.strip()}") for name in ending.strip(".{}").split(",") if name)
    return compile_regex(f"{re.escape(prefix)}.*(?:{endings})", sensitive=False)


class Azure(JsonPlatform):
    stack = "Azure Static Web Apps"

    def __init__(self, project: Project, config: Value) -> None:
        super().__init__(project, config)
        folder = folder_of(config.span.path)
        package = package_of(project, folder)
        is_whole_site = folder != package and join(folder, "index.html") in project.files
        self.site = Published(project, package, folder if is_whole_site else None)
        self.everywhere = headers_in(field_of(config, "globalHeaders"))
        self.routes = [rule for entry in items_of(config, "routes") if (rule := _rule(entry))]
        self.header_rules = [rule for rule in self.routes if rule.headers]
        self.shortlist = Shortlist(self.routes, lambda rule: glob_needles(rule.source.value.rstrip("/")))
        excluded = items_of(config, "navigationFallback", "exclude")
        self.no_fallback = [PlatformRule(text, compile_path) for text in excluded if isinstance(text, Text)]

    def written(self) -> tuple[Header, ...]:
        return tuple(line for line in (*self.everywhere, *written_by(self.routes)) if line.value.value)

    def _matching(self, path: str, ledger: Ledger) -> list[PlatformRule]:
        """Return the rules that match a path. A rule that matches a folder's `index.html` also matches the folder."""
        index = path.rstrip("/") + "/index.html"
        return [
            rule
            for rule in self.shortlist.among(index)
            if rule.match(path, ledger) is not None or (self.site.file(index) and rule.match(index, ledger) is not None)
        ]

    def respond(self, url: Url, upstream: Upstream) -> Response:
        ledger = Ledger()
        rules = self._matching(url.path, ledger)
        rule = rules[0] if rules else None
        if rule and rule.redirects:
            return redirect(ledger, rule.source.span, rule.destination, rule.status)
        target = rewritten(url, rule, ledger) if rule and rule.destination else url
        if target.path.startswith(("/api/", "/.auth/")):
            ledger.receive(upstream(target))
            return ledger.response()
        page, slash = self.site.page(target.path), field_of(self.config, "trailingSlash")
        if page and slash and target is url:
            address = clean_url(page, _TRAILING_SLASH.get(known_string(slash) or ""))
            if not same_path(address, url.path):
                return redirect(ledger, slash.span, address, 301)
        fallback = None if page or target is not url else self._fallback(url.path)
        if fallback:
            ledger.route(fallback.span, f"falls back to {fallback.value}")
            page = "/" + fallback.value.removeprefix("/")
        ledger.status = (rule and rule.status) or 200
        self.send(page, ledger, upstream, target)
        self._apply(rules, fallback, ledger)
        if page == url.path:
            at_clean_url = written_by(self._matching(clean_url(page, None), Ledger())[:1])
            doubt_alias(ledger, list(written_by(rules)), list(at_clean_url))
        return ledger.response()

    def _fallback(self, path: str) -> Text | None:
        fallback = field_of(self.config, "navigationFallback", "rewrite")
        is_excluded = self.site.may_hide_pages or any(matching(self.no_fallback, path, Ledger()))
        return fallback if isinstance(fallback, Text) and not is_excluded else None

    def _apply(self, rules: list[PlatformRule], fallback: Text | None, ledger: Ledger) -> None:
        used = [] if fallback else rules[:1]
        for rule in used:
            ledger.route(rule.source.span, "is the first route that matches")
        start = self.config.span.source.line_span(1)
        ledger.set(Header("Referrer-Policy", Text("same-origin", start), start))  # Azure's own default
        for header in (*self.everywhere, *written_by(used)):
            if header.value.value:
                ledger.set(header, "replaced by the route's header")
            else:
                ledger.remove(header.key, header.span, "removed by the route's empty value")
        for header in written_by(rules[len(used) :]):
            if fallback:
                ledger.lose(header, "routes do not apply to a request that takes the fallback", fallback.span)
            else:
                ledger.lose(header, "only the first matching route applies", used[0].source.span, Effect.OVERRIDDEN)

    def advise(self, route: str, response: Response, policy: str) -> str:
        """Return a route with this policy.

        Only one route applies, so the new one takes over the roles, rewrite and headers of the present one.
        """
        present = next(iter(self._matching(route, Ledger())), None)
        entry: dict[str, object] = {"route": re.sub(r":\w+.*", "*", route)}
        if present and (roles := strings_in(present.entry, "allowedRoles")):
            entry["allowedRoles"] = roles
        if present and present.destination:
            entry["rewrite"] = present.destination
        elif not self.site.page(route) and (fallback := self._fallback(route)):
            entry["rewrite"] = fallback.value
        others = [header for header in (present.headers if present else ()) if header.key != PERMISSIONS_POLICY]
        entry["headers"] = {**{header.name: header.value.value for header in others}, "Permissions-Policy": policy}
        if present and present.source.value == entry["route"]:
            return json_advice(f"replace the route at {self.config.span.path}:{present.source.span.line} with", entry)
        return json_advice(f'add this at the start of "routes" in {self.config.span.path}', entry)


def _rule(entry: Value) -> PlatformRule | None:
    source, location = field_of(entry, "route"), string_at(entry, "redirect")
    methods = strings_in(entry, "methods")
    if not isinstance(source, Text) or "GET" not in (methods or ["GET"]):
        return None
    status = status_at(entry, "statusCode") or (302 if location else None)
    headers = headers_in(field_of(entry, "headers"))
    return PlatformRule(source, compile_path, headers, location or string_at(entry, "rewrite"), status, entry=entry)


discover = Azure.discover
