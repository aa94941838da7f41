"""This module models Cloudflare Pages and Workers' static assets: `_headers`, `_redirects` and Wrangler's config."""

from __future__ import annotations

from dataclasses import replace

from embedlint.core.groups import grouped
from embedlint.core.headers import PERMISSIONS_POLICY, Header
from embedlint.core.source import Source, Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Value, field_of
from embedlint.hosting.common.interface import Effect, Host, Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.patterns import compile_wildcards, fill
from embedlint.hosting.platforms.cloudflare_code import with_code
from embedlint.hosting.platforms.config_values import string_at
from embedlint.hosting.platforms.platform import Platform, matching, redirect, rewritten
from embedlint.hosting.platforms.published_files import Published, Rendering, clean_url, same_path, withhold
from embedlint.hosting.platforms.rules import PlatformRule, indexed, written_by
from embedlint.hosting.platforms.text_files import read_headers, read_redirects, rule_text, splat_pattern

MAX_RULES = 100  # Cloudflare's own limits
MAX_LINE_LENGTH = 2000
_TRAILING_SLASH = {"force-trailing-slash": True, "drop-trailing-slash": False}


class Cloudflare(Platform):
    stack = "Cloudflare"

    def __init__(self, site: Published, config: Value | None, headers: Source | None, redirects: Source | None):
        self.site, self.config, self.headers_file = site, config, headers
        self.header_rules = read_headers(headers, compile_wildcards) if headers else []
        if field_of(config, "assets"):
            self.header_rules = _as_workers_read(self.header_rules)
        # Rules are kept by path, so a repeated path takes the place of the first.
        valid = [
            rule for rule in self.header_rules if (rule.headers or rule.removes) and rule.source.value.count("*") < 2
        ]
        self.in_force = {rule.source.value: rule for rule in valid[:MAX_RULES]}
        self.shortlist = indexed(self.header_rules)
        self.redirects = indexed(read_redirects(redirects, compile_wildcards, 302) if redirects else [])
        self.html_handling = string_at(config, "assets", "html_handling") or ""
        self.worker = field_of(config, "main")
        if field_of(config, "assets"):
            self.single_page = string_at(config, "assets", "not_found_handling") == "single-page-application"
        else:  # Pages takes a site without a 404 page for a single-page application
            self.single_page = not site.file("/404.html") and not site.may_hide_pages

    @property
    def rendering(self) -> Rendering:
        """Return how a page that is no file of the project is rendered."""
        if self.site.rendering or not self.worker or self.single_page:
            return self.site.rendering or Rendering.BUILD
        return Rendering.EITHER if self.site.built else Rendering.SERVER

    def host(self, declared_at: Span) -> Host:
        return with_code(super().host(declared_at), self.site.project, self.config)

    def respond(self, url: Url, upstream: Upstream) -> Response:
        ledger, target = Ledger(), url
        # A rewrite of everything to the index would loop, and Cloudflare ignores it.
        rules = (rule for rule in matching(self.redirects, url.path, ledger) if not _loops(rule))
        if rule := next(rules, None):
            if rule.redirects:
                return redirect(ledger, rule.source.span, rule.destination, rule.status)
            target = rewritten(url, rule, ledger)
        if self.html_handling == "none":
            page = target.path if self.site.file(target.path) else None
        elif (page := self.site.page(target.path)) and not rule:
            address = clean_url(page, _TRAILING_SLASH.get(self.html_handling))
            if not same_path(address, url.path):
                ledger.status, ledger.location = (307 if field_of(self.config, "assets") else 308), address
        if not page and self.single_page and self.site.file("/index.html"):
            page = "/index.html"
        self.send(page, ledger, upstream, target)
        rendering = self.site.rendering_of(url.path) or self.rendering
        if page or rendering is Rendering.BUILD:
            self._apply(self._matching(url, ledger), ledger)
        else:
            headers = list(written_by(self._matching(url, ledger)))
            withhold(ledger, headers, rendering, url.path, self.worker.span if self.worker else None)
        return ledger.response()

    def _matching(self, url: Url, ledger: Ledger) -> list[PlatformRule]:
        """Return the rules that match a URL.

        A rule may name a host. One for Cloudflare's preview domains is taken not to be about the site.
        """
        found: list[PlatformRule] = []
        for rule in self.shortlist.among(url.path):
            host = rule.source.value.partition("://")[2].partition("/")[0]
            if not host or not url.origin.is_placeholder:
                found += matching([rule], f"https://{url.origin.host}{url.path}" if host else url.path, ledger)
            elif not host.endswith((".pages.dev", ".workers.dev")):
                for header in written_by(matching([rule], f"https://{host}{url.path}", ledger)):
                    ledger.doubt(header.key, rule.source.span, "this rule is for one host", "state the site's origin")
        return found

    def _apply(self, rules: list[PlatformRule], ledger: Ledger) -> None:
        for rule in rules:
            kept = self.in_force.get(rule.source.value)
            for header in rule.headers if kept is not rule else ():
                if kept:
                    ledger.lose(header, "a later rule has the same path", kept.source.span, Effect.OVERRIDDEN)
                elif rule.source.value.count("*") > 1:
                    ledger.lose(header, "Cloudflare ignores a rule with more than one `*`", rule.source.span)
                else:
                    ledger.lose(header, f"Cloudflare reads only the first {MAX_RULES} rules", None)
        for rule in (rule for rule in self.in_force.values() if rule in rules):
            ledger.route(rule.source.span, "matches")
            for name in rule.removes:
                ledger.remove(name.value.lower(), name.span)
            for header in rule.headers:
                if len(header.span.text) > MAX_LINE_LENGTH:
                    ledger.lose(header, f"Cloudflare ignores a line of over {MAX_LINE_LENGTH} characters", None)
                else:
                    note = "joined to the earlier value with a comma" if ledger.get(header.key) else ""
                    ledger.append(_with_holes(header, rule), note)

    def advise(self, route: str, response: Response, policy: str) -> str:
        line = f"Permissions-Policy: {policy}"
        if not response.file and self.rendering is not Rendering.BUILD:
            return f"Cloudflare adds headers to static files only, so send this from the application:\n{line}"
        where = f"add this at the end of {self.headers_file.path if self.headers_file else '_headers'}"
        lines = ["! Permissions-Policy", line]
        if present := self.in_force.get(splat_pattern(route)):
            where = f"delete the rule at line {present.source.span.line} and {where}"
            lines += [f"! {name.value}" for name in present.removes if name.value.lower() != PERMISSIONS_POLICY]
            lines += [header.span.text for header in present.headers if header.key != PERMISSIONS_POLICY]
        return f"{where}:\n{rule_text(route, lines)}"


def _as_workers_read(rules: list[PlatformRule]) -> list[PlatformRule]:
    """Sort the rules by the bytes of their paths, and merge those for one path, as Workers do."""
    by_path = grouped((rule.source.value, rule) for rule in rules)
    return [
        replace(same[0], headers=written_by(same), removes=tuple(name for rule in same for name in rule.removes))
        for _, same in sorted(by_path.items())
    ]


def _with_holes(header: Header, rule: PlatformRule) -> Header:
    """Put holes where a header's value uses the placeholders of the rule's path."""
    return header.with_value(fill(header.value.value, dict.fromkeys(rule.pattern.names, HOLE)))


def _loops(rule: PlatformRule) -> bool:
    return rule.source.value.endswith("/*") and (rule.destination or "").endswith(("/index.html", "/index"))
