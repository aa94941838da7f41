"""This module models `next.config.js`: its settings, and its rules for headers, redirects and rewrites."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from embedlint.core.records import value_record
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE
from embedlint.hosting.common.conditions import Condition, all_hold
from embedlint.hosting.common.patterns import compile_route
from embedlint.hosting.frameworks.header_writes import HeaderWrites, perhaps
from embedlint.hosting.frameworks.javascript.configs import FrameworkConfig
from embedlint.hosting.frameworks.javascript.file_routes import without_base
from embedlint.hosting.frameworks.javascript.runtime import Runtime
from embedlint.hosting.frameworks.javascript.web import status_of
from embedlint.interp.environment import Environment
from embedlint.interp.js.choices import is_nullish, is_opaque, present, span_of
from embedlint.interp.js.coercion import known, string_of, truth
from embedlint.interp.js.objects import Obj, Val, is_certain
from embedlint.interp.regex import PatternError


@value_record
class NextRule:
    span: Span
    source: str  # with the base path and locale, as Next.js rewrites it; it may have holes
    sensitive: bool = False
    conditions: tuple[Condition, ...] = ()
    certain: bool = True  # false when the config may not have it
    writes: HeaderWrites = ()
    destination: str = ""
    status: int = 307

    def matches(self, url: Url, environment: Environment | None = None) -> bool | None:
        """Return whether the rule takes a request, or `None` if that is not known."""
        try:
            return self._matches(url, environment)
        except PatternError:
            return None

    def _matches(self, url: Url, environment: Environment | None) -> bool | None:
        if HOLE in self.source:
            start = re.split(rf"/?[:({{\\{HOLE}]", self.source)[0]
            return None if url.path.lower().startswith(start.lower()) else False
        if compile_route(self.source, sensitive=self.sensitive).match(url.path) is None:
            return False
        holds = all_hold(self.conditions, url, environment)
        return None if holds and not self.certain else holds

    def writes_for(self, url: Url, environment: Environment) -> HeaderWrites:
        try:
            matches = self._matches(url, environment)
        except PatternError as error:
            return perhaps(self.writes, str(error))
        if matches is None:
            reason = "this rule depends on the request's host, headers or cookies" if self.conditions else ""
            return perhaps(self.writes, reason)
        return self.writes if matches else ()


class NextConfig(FrameworkConfig):
    def __init__(self, runtime: Runtime, path: str | None, span: Span) -> None:
        super().__init__(runtime, path, span)
        self.base = self.string("basePath") or ""
        self.locales = self.strings("i18n", "locales")
        self.sensitive = bool(self.flag("experimental", "caseSensitiveRoutes"))
        self.trailing_slash = self.flag("trailingSlash")
        self.headers = [rule for rule in self._rules(self.result("headers")) if rule.writes]
        self.redirects = list(self._rules(self.result("redirects")))
        rewrites = self.result("rewrites")
        phases = ("beforeFiles", "afterFiles", "fallback")
        lists = [self.at(rewrites, phase) for phase in phases] if isinstance(rewrites, Obj) else [rewrites]
        self.proxies = [rule for rules in lists for rule in self._rules(rules) if not rule.destination.startswith("/")]

    def localised(self, path: str) -> str:
        """Return a path as the rules see it, with the default locale if it has none."""
        inner = without_base(path, self.base)
        if not self.locales or inner is None or self.locale_in(inner):
            return path
        locale = self.string("i18n", "defaultLocale") or self.locales[0]
        return f"{self.base}/{locale}{'' if inner == '/' and not self.trailing_slash else inner}"

    def locale_in(self, path: str) -> str | None:
        return next((locale for locale in self.locales if path.split("/")[1].lower() == locale.lower()), None)

    def rule(self, entry: Val, source: Val, sensitive: bool) -> NextRule:
        """Read an entry of `headers`, `redirects` or `rewrites`, or a matcher of the middleware."""
        pattern = string_of(source)
        options = entry if isinstance(entry, Obj) else Obj(self.span)
        if self.locales and not self.is_off(self.at(options, "locale")):
            locales = "|".join(map(re.escape, self.locales))
            pattern = f"/:locale({locales}){'' if pattern == '/' and not self.trailing_slash else pattern}"
        if self.base and not self.is_off(self.at(options, "basePath")):
            pattern = self.base + ("" if pattern == "/" else pattern)
        conditions = tuple(
            self._condition(item, name == "has")
            for name in ("has", "missing")
            for item in self.items(self.at(options, name))
        )
        return NextRule(span_of(source, self.span), pattern, sensitive, conditions)

    def _condition(self, item: Val, wanted: bool) -> Condition:
        value = self.at(item, "value")
        kind = known(self.at(item, "type")) if is_certain(item) else None
        return Condition(wanted, kind, known(self.at(item, "key")), None if is_nullish(value) else string_of(value))

    def _rules(self, entries: Val) -> Iterator[NextRule]:
        for item in self.items(entries):
            entry = present(item)
            if truth(entry) is False:
                continue
            rule = self.rule(entry, self.at(entry, "source"), self.sensitive)
            status = status_of(self.at(entry, "statusCode"), 308 if truth(self.at(entry, "permanent")) else 307)
            yield replace(
                rule,
                certain=is_certain(item),
                writes=self._writes(self.at(entry, "headers")),
                destination=string_of(self.at(entry, "destination")),
                status=status,
            )

    def _writes(self, headers: Val) -> HeaderWrites:
        writes: HeaderWrites = ()
        for item in self.items(headers):
            entry = present(item)
            if truth(entry) is not False:
                span, name = span_of(entry, self.span), self.at(entry, "key")
                if is_opaque(entry):
                    own = self.runtime.recorder.unevaluated(span, "not all of these headers can be evaluated")
                else:
                    own = self.runtime.recorder.writes(name, self.at(entry, "value"), span)
                writes += own if is_certain(item) else perhaps(own)
        return writes + self.foreign(headers)
