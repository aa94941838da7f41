"""This module models Next.js: the config's rules, then middleware, then the page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from embedlint.core.headers import PERMISSIONS_POLICY
from embedlint.core.routes import is_page_path
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, shown
from embedlint.data.frameworks import NEXT
from embedlint.hosting.common.interface import Effect, Host, Response, Route, Step
from embedlint.hosting.common.patterns import compile_route, escaped_route
from embedlint.hosting.frameworks.header_writes import HeaderWrites, possible_writes
from embedlint.hosting.frameworks.host_builder import HandledRequest
from embedlint.hosting.frameworks.javascript import node, web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.file_frameworks import FileFramework
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, page_segments, paths_below, without_base
from embedlint.hosting.frameworks.javascript.next_config import NextConfig
from embedlint.hosting.frameworks.javascript.next_middleware import NextMiddleware, middleware_file, next_responses
from embedlint.hosting.frameworks.javascript.recorder import quoted, route_write
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.objects import Val
from embedlint.interp.regex import PatternError
from embedlint.project.facts import found_in
from embedlint.project.files import Project
from embedlint.project.packages import first_script, uses
from embedlint.project.paths import folder_of, join

_EXTENSIONS = ("tsx", "ts", "jsx", "js")
_ROUTER_FOLDERS = ("app", "pages", "src/app", "src/pages")
_DOMAIN = r"[\w-]+(\.[\w-]+)*\.(com?|org|net|io|dev|app)$|\[(sub)?domain\]$"
_LOCALE_FILES = ("i18n/routing", "i18n/config", "i18n-config", "i18n.config", "i18n", "middleware", "proxy")


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    packages: dict[str, str] = {}
    for path in candidates:
        folder, _, name = path.rpartition("/")
        if name.startswith("next.config"):
            packages[folder] = path
        elif name == "package.json" and uses(project, folder, NEXT):
            packages.setdefault(folder, path)
        elif name != "package.json" and project.mentions(path, b"next/server"):
            packages.setdefault(folder_of(folder) if f"/{folder}".endswith("/src") else folder, path)
    for package, path in packages.items():
        if "next.config" in path or any(join(package, name) in project.folders for name in _ROUTER_FOLDERS):
            yield NextJs(project, package, path).host()


class NextJs(FileFramework):
    framework = NEXT
    skipped = "a static export has no server to send it"

    def __init__(self, project: Project, package: str, declared_in: str) -> None:
        super().__init__(project, package, declared_in)
        runtime = self.runtime
        runtime.library |= next_responses(runtime, self._sends_data)
        self.config = config = NextConfig(runtime, first_script(project, package, "next.config"), self.span)
        self.static_by = config.string("output") == "export" and span_of(config.get("output"), self.span)
        path = middleware_file(project, package)
        self.has_middleware = path is not None
        self.base, self.locale = config.base, self._default_locale()
        self.pages = FileRoutes(project, self._routes(), join(package, "public"), config.base)
        self.endpoints = FileRoutes(project, self._handlers(), "")
        self.middleware = NextMiddleware(runtime, config, path) if path else None

    def explore(self) -> list[str]:
        for route in self.pages.routes:
            self._page_writes(route, web.ANY_URL)
        probes, rules = [], list(self.config.headers)
        if self.middleware and self.middleware.matters:
            probes = [self.base + path for path in self.runtime.recorder.probes(self.middleware.path)]
            rules += self.middleware.matchers
        for rule in rules:
            with suppress(PatternError):  # every response carries the doubt
                probes += [] if HOLE in rule.source else [compile_route(rule.source).sample]
        return probes

    def follow(self, url: Url) -> HandledRequest:
        config, environment = self.config, self.runtime.environment
        localised = replace(url, path=config.localised(url.path))
        if not self.static_by and (redirect := self._redirect(url, localised)):
            return redirect.handled()
        writes = self._handler_writes(url)  # everything else overrides a route handler
        steps = []
        for rule in config.headers:
            if own := rule.writes_for(localised, environment):
                steps.append(Step(Effect.ROUTED, rule.span, "matches"))
                writes += own
        ending = (self.middleware and self.middleware.ending(url, localised)) or RequestEnding(self.span)
        writes += config.fault_writes + web.replacing(ending.writes)
        ending = replace(ending, writes=writes, file=self.pages.file_at(url))
        if self.static_by:
            return self.handled(ending, None)
        proxies = (rule for rule in config.proxies if rule.matches(localised))
        if route := self.pages.route_at(url):
            ending = ending.then(self._page_writes(route, url))
        elif not ending.file and (proxy := next(proxies, None)):
            ending = ending.then(possible_writes(proxy.span, f"the request is passed on to {shown(proxy.destination)}"))
        return ending.handled(steps)

    def advise(self, route: str, response: Response, policy: str) -> str:
        route = (without_base(route, self.config.base) or route).rstrip("/") or "/"
        from_config = {write.header for rule in self.config.headers for write in rule.writes}
        if self.middleware and not from_config.issuperset(response.headers.get(PERMISSIONS_POLICY) or ()):
            line = route_write("request.nextUrl.pathname", route, policy)
            return f"add this to {self.middleware.path}, after the line that sets the header:\n{line}"
        source = escaped_route(route)
        if source.startswith(f"/{self.locale}/"):
            source = "/:locale?" + source.removeprefix(f"/{self.locale}")
        entry = f'{{ source: {quoted(source)}, headers: [{{ key: "Permissions-Policy", value: {quoted(policy)} }}] }}'
        if not is_nullish(self.config.get("headers")):
            return f"add this at the end of the array that `headers()` returns in {self.config.path}:\n{entry},"
        path = self.config.path or join(self.package, "next.config.mjs")
        return f"add this to the config in {path}:\nasync headers() {{\n  return [{entry}];\n}},"

    def _sends_data(self, url: Url) -> bool:
        """Return whether a URL leads to an asset, or to a route handler that is not seen to send HTML."""
        if endpoint := self.endpoint_at(url):
            return not self.project.mentions(endpoint.files[-1], b"text/html")
        return not (self.pages.route_at(url) or is_page_path(url.path))

    def _redirect(self, url: Url, localised: Url) -> RequestEnding | None:
        config, bare = self.config, url.path.rstrip("/")
        if bare and config.trailing_slash is not None and not config.flag("skipTrailingSlashRedirect"):
            address = f"{bare}/" if config.trailing_slash and "." not in bare.rpartition("/")[2] else bare
            if address != url.path:
                return RequestEnding(self.span, status=308, location=address)
        rule = next((rule for rule in config.redirects if rule.matches(localised)), None)
        return RequestEnding(rule.span, status=rule.status, location=shown(rule.destination)) if rule else None

    def _page_writes(self, route: Route, url: Url) -> HeaderWrites:
        """Return the writes of `getServerSideProps`."""
        runtime, span = self.runtime, route.span
        if not self.setting_headers(route.files[-1:], b"getServerSideProps"):
            return ()
        function = runtime.function_in(span.path, "getServerSideProps")

        def handle() -> list[RequestEnding]:
            response = node.outgoing(runtime, span)
            context = web.StandIn(runtime, span, req=node.incoming(runtime, url, span), res=response)
            runtime.call(function, [context], span)
            return [response.ending()]

        return runtime.request(span, handle).writes

    def _handler_writes(self, url: Url) -> HeaderWrites:
        def respond() -> Val | None:
            return self.endpoint_response(url, "GET", [web.FetchRequest(self.runtime, url, self.span)])

        return self.runtime.fetch(self.span, respond).writes if self.endpoint_at(url) else ()

    def _handlers(self) -> Iterator[Route]:
        app = self.folder("app", "src/app") or ""
        for path in paths_below(self.project, app, ("/route.js", "/route.ts")) if app else ():
            yield self.route(path[len(app) + 1 :].split("/")[:-1], path)

    def _default_locale(self) -> str:
        files = (first_script(self.project, self.package, stem, f"src/{stem}") for stem in _LOCALE_FILES)
        pattern = rb"""defaultLocale\s*[:=]\s*["']([\w-]+)"""
        return next((locale for path in files if path for locale in self.project.learn(path, found_in, pattern)), "en")

    def _routes(self) -> Iterator[Route]:
        extensions = self.config.strings("pageExtensions") or _EXTENSIONS
        if app := self.folder("app", "src/app"):
            shells = [f"{name}.{extension}" for name in ("layout", "template") for extension in extensions]
            names = tuple(f"/page.{extension}" for extension in extensions)
            for path in paths_below(self.project, app, names):
                segments = path[len(app) + 1 :].split("/")[:-1]
                # Private folders are no routes, and slots and intercepting routes are shown inside other pages.
                if not any(segment.startswith(("_", "(.", "@")) for segment in segments):
                    # Middleware sends the visitors of each domain to the folder that is named after it.
                    segments = [
                        segment for segment in segments if not (self.has_middleware and re.match(_DOMAIN, segment))
                    ]
                    yield self.route(segments, *self.around(path, app, shells), path)
        if pages := self.folder("pages", "src/pages"):
            shells = [f"{pages}/{name}.{extension}" for name in ("_document", "_app") for extension in extensions]
            for path in paths_below(self.project, pages, tuple(f".{extension}" for extension in extensions)):
                extension = next(extension for extension in extensions if path.endswith(f".{extension}"))
                segments = page_segments(path.removesuffix(extension), pages)
                if segments[:1] not in (["api"], ["_app"], ["_document"], ["_error"]):
                    yield self.route(segments, *shells, path)
