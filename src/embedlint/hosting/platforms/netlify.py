"""This module models Netlify: `_headers`, `_redirects` and `netlify.toml`."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from functools import lru_cache

from embedlint.core.headers import Header
from embedlint.core.source import Source
from embedlint.core.urls import Url
from embedlint.core.values import Text, Value, field_of
from embedlint.hosting.common.interface import Response, Upstream
from embedlint.hosting.common.ledger import Ledger
from embedlint.hosting.common.patterns import PathPattern, compile_wildcards
from embedlint.hosting.platforms.config_values import flag_at, header_of, status_at, string_at
from embedlint.hosting.platforms.platform import Platform, matching, proxy, redirect, rewritten
from embedlint.hosting.platforms.published_files import Published, Rendering, clean_url, doubt_alias, withhold
from embedlint.hosting.platforms.rules import PlatformRule, indexed, written_by
from embedlint.hosting.platforms.text_files import read_headers, read_redirects, rule_text, splat_pattern
from embedlint.interp.regex import compile_pattern
from embedlint.parsers.structured import entries_in, items_of
from embedlint.project.paths import is_within


@lru_cache(maxsize=4096)
def compile_path(source: str) -> PathPattern:
    """Compile a path. Case and a trailing slash do not matter, and `/admin/*` matches `/admin`."""
    plain = compile_wildcards("/" + "/".join(filter(None, source.strip().split("/"))))
    regex = plain.regex.source.removesuffix("$").replace("/(.*)", "/?(.*)")
    return replace(plain, regex=compile_pattern(f"{regex}/?$", ignore_case=True))


class Netlify(Platform):
    stack = "Netlify"

    def __init__(self, site: Published, config: Value | None, headers: Source | None, redirects: Source | None):
        self.site, self.config, self.headers_file = site, config, headers
        from_file = read_headers(headers, compile_path) if headers else []
        self.from_config = _config_rules(config, "headers", "for")
        self.header_rules = [*from_file, *self.from_config]
        self.rules = indexed(self.header_rules)
        listed = read_redirects(redirects, compile_path, 301) if redirects else []
        self.redirects = indexed([*listed, *_config_rules(config, "redirects", "from")])
        # Netlify reads `_headers` from the published folder; a build may or may not copy one there.
        is_astray = headers and not site.built and site.named and not is_within(headers.path, site.named)
        self.astray = set(written_by(from_file) if is_astray else ())

    def respond(self, url: Url, upstream: Upstream) -> Response:
        ledger, target, page = Ledger(), url, self.site.page(url.path)
        rule = next((rule for rule in matching(self.redirects, url.path, ledger) if self._applies(rule, page)), None)
        if rule and rule.redirects:
            return redirect(ledger, rule.source.span, rule.destination, rule.status)
        if rule and rule.proxies:
            return proxy(ledger, rule)
        rendering = self.site.rendering_of(url.path)
        if rule:
            target = rewritten(url, rule, ledger)
            page, ledger.status = self.site.page(target.path), rule.status
            if target.path.startswith("/.netlify/"):
                target, rendering = url, Rendering.SERVER
        self.send(page, ledger, upstream, target)
        rules = list(matching(self.rules, url.path, ledger))
        if not page and rendering in (Rendering.SERVER, Rendering.EITHER):
            withhold(ledger, list(written_by(rules)), rendering, url.path, rule.source.span if rule else None)
            return ledger.response()
        self._apply(rules, ledger)
        if page == url.path:
            at_clean_url = written_by(matching(self.rules, clean_url(page, None), Ledger()))
            doubt_alias(ledger, list(written_by(rules)), list(at_clean_url))
        return ledger.response()

    def _applies(self, rule: PlatformRule, page: str | None) -> bool:
        """Return whether a redirect rule applies.

        A file shadows a rule that is not forced, so a catch-all does not take the pages of a build.
        """
        is_fallback = "*" in rule.source.value and not (rule.destination or "").startswith("/.netlify/")
        return rule.forced or not (page or (is_fallback and self.site.may_hide_pages and not rule.proxies))

    def _apply(self, rules: list[PlatformRule], ledger: Ledger) -> None:
        closest: dict[str, PlatformRule] = {}
        for rule in rules:
            ledger.route(rule.source.span, "matches")
            for key in dict.fromkeys(header.key for header in rule.headers):
                first, *repeats = _lines(rule, key)
                ledger.set(first, "replaced by a later rule")
                for header in repeats:
                    ledger.append(header, "joined to the line above with a comma")
                closest[key] = max(rule, closest.get(key, rule), key=_specificity)
        for key, rule in closest.items():
            sent = ledger.get(key)
            if [line.value.value for line in sent] != [line.value.value for line in _lines(rule, key)]:
                reason = "Netlify may send either this rule's value or that of a later, more general rule"
                ledger.doubt(key, rule.source.span, reason, "put the general rule first")
        for header in ledger.lines:
            if header in self.astray:
                ledger.doubt(header.key, header.span, f"this file is not in the published folder, {self.site.named}")

    def advise(self, route: str, response: Response, policy: str) -> str:
        if not response.file and self.site.rendering in (Rendering.SERVER, Rendering.EITHER):
            return f"Netlify adds headers to static files only, so send this from the application:\n{_line(policy)}"
        if self.headers_file and not self.from_config:
            return f"add this at the end of {self.headers_file.path}:\n{rule_text(route, [_line(policy)])}"
        path, value = (json.dumps(text, ensure_ascii=False) for text in (splat_pattern(route), policy))
        lines = ["[[headers]]", f"  for = {path}", "  [headers.values]", f"    Permissions-Policy = {value}"]
        return "\n".join([f"add this at the end of {self.config.span.path if self.config else ''}:", *lines])


def _line(policy: str) -> str:
    return f"Permissions-Policy: {policy}"


def _lines(rule: PlatformRule, key: str) -> list[Header]:
    return [header for header in rule.headers if header.key == key]


def _specificity(rule: PlatformRule) -> tuple[bool, int]:
    return "*" not in rule.source.value, len(re.sub(r"\*|:\w+", "", rule.source.value).rstrip("/"))


def _config_rules(config: Value | None, table: str, path_key: str) -> list[PlatformRule]:
    return [
        PlatformRule(
            source,
            compile_path,
            _values(field_of(entry, "values")),
            string_at(entry, "to"),
            status_at(entry, "status") or 301,
            bool(flag_at(entry, "force")),
        )
        for entry in items_of(config, table)
        if isinstance(source := field_of(entry, path_key), Text) and "://" not in source.value
        if not field_of(entry, "conditions") and not field_of(entry, "query")
    ]


def _values(values: Value | None) -> tuple[Header, ...]:
    """Read a rule's headers. A value may be a list, or run over several lines."""
    return tuple(
        header_of(replace(name, value=name.value.strip()), replace(text, value=_one_line(text.value)))
        for name, value in entries_in(values)
        for text in items_of(value) or (value,)
        if isinstance(text, Text)
    )


def _one_line(value: str) -> str:
    return ", ".join(" ".join(map(str.strip, part.strip().splitlines())) for part in value.split(","))
