"""This module models Firebase Hosting: each site of `firebase.json`."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial

from embedlint.core.urls import Url
from embedlint.core.values import Fields, Text, Value, field_of
from embedlint.hosting.common.interface import Host, Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.patterns import compile_regex
from embedlint.hosting.platforms.config_values import headers_in, status_at, string_at
from embedlint.hosting.platforms.globs import compile_glob
from embedlint.hosting.platforms.platform import JsonPlatform, json_advice, matching, redirect, rewritten
from embedlint.hosting.platforms.published_files import Published, clean_url, same_path
from embedlint.hosting.platforms.rules import PlatformRule, indexed
from embedlint.interp.regex import PatternError, compile_pattern
from embedlint.parsers.structured import items_of
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage


class Firebase(JsonPlatform):
    stack = "Firebase"

    def __init__(self, project: Project, config: Fields, alone: bool) -> None:
        super().__init__(project, config)
        top = folder_of(config.span.path)
        public = string_at(config, "public")
        folder = join(top, public or string_at(config, "source") or "")
        packages = [above for above in lineage(folder) if len(above) > len(top) and above in project.folders]
        with_manifest = [above for above in packages if join(above, "package.json") in project.files]
        # Sites that share a config stay apart, each in its own folder.
        package = next(iter(with_manifest or ([] if alone and public else packages)), top)
        self.site = Published(project, package, folder if public else None)
        self.headers, self.redirects, self.rewrites = (
            indexed(_rules(config, key)) for key in ("headers", "redirects", "rewrites")
        )
        self.header_rules = self.headers.rules

    @classmethod
    def hosts(cls, project: Project, config: Value) -> list[Host]:
        hosting = field_of(config, "hosting")
        sites = [site for site in items_of(hosting) or (hosting,) if isinstance(site, Fields)]
        return [cls(project, site, len(sites) == 1).host(site.span.source.line_span(site.span.line)) for site in sites]

    def respond(self, url: Url, upstream: Upstream) -> Response:
        ledger = Ledger()
        if rule := next(matching(self.redirects, url.path, ledger), None):
            return redirect(ledger, rule.source.span, rule.destination, rule.status or 301)
        page = self.site.page(url.path, self.clean_urls)
        if page and not same_path(address := self._address(url.path, page), url.path):
            ledger.status, ledger.location = 301, address
        elif not page and not self.site.rendering and (rule := next(matching(self.rewrites, url.path, ledger), None)):
            page = rule.destination and self.site.page(rewritten(url, rule, ledger).path)
        self.send(page, ledger, upstream, url)
        for rule in self.headers.among(url.path):
            if rule.match(url.path, ledger) is None:
                _doubt_partial_match(rule, url.path, ledger)
                continue
            ledger.route(rule.source.span, "matches")
            for header in rule.headers:
                ledger.set(header, "replaced by a later rule")
        return ledger.response()

    def _address(self, path: str, page: str) -> str:
        if self.clean_urls:
            keeps_slash = self.trailing_slash is None and path.endswith("/") and page.endswith("/index.html")
            return clean_url(page, keeps_slash or bool(self.trailing_slash))
        return path if path == page else clean_url(page, self.trailing_slash)

    def advise(self, route: str, response: Response, policy: str) -> str:
        source = re.sub(r":\w+", "*", re.sub(r"/:\w+\*.*", "{,/**}", route))
        entry = {"source": source, "headers": [{"key": "Permissions-Policy", "value": policy}]}
        span = self.config.span
        return json_advice(f'add this at the end of "headers", in the site at {span.path}:{span.line}', entry)


def _doubt_partial_match(rule: PlatformRule, path: str, ledger: Ledger) -> None:
    """Add a doubt where a regular expression matches only a part of the path.

    Firebase's emulator takes that for a match, and its documentation does not say.
    """
    with suppress(PatternError):
        if field_of(rule.entry, "regex") and compile_pattern(rule.source.value).search(path):
            for header in rule.headers:
                reason = "this regular expression matches only a part of the path"
                ledger.doubt(header.key, rule.source.span, reason, "anchor it with ^ and $")


def _rules(config: Fields, key: str) -> list[PlatformRule]:
    rules = []
    for entry in items_of(config, key):
        glob = field_of(entry, "source") or field_of(entry, "glob")
        if isinstance(source := glob or field_of(entry, "regex"), Text):
            compile = partial(compile_glob, captures=key == "redirects") if glob else partial(compile_regex)
            headers = headers_in(field_of(entry, "headers"))
            destination, status = string_at(entry, "destination"), status_at(entry, "type")
            rules.append(PlatformRule(source, compile, headers, destination, status, entry=entry))
    return rules


discover = Firebase.discover
