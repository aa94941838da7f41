"""This module models Astro: middleware, `Astro.response` in a page, and `src/pages`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from embedlint.core.headers import CSP
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.data.frameworks import ASTRO
from embedlint.hosting.common.interface import Host, Route
from embedlint.hosting.frameworks.header_writes import HeaderWrites, perhaps, unknown_writes
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.configs import FrameworkConfig
from embedlint.hosting.frameworks.javascript.file_frameworks import HookFramework
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, page_segments, paths_below
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.objects import Val
from embedlint.project.files import Project
from embedlint.project.packages import first_script
from embedlint.project.paths import folder_of, join

_PAGES = (".astro", ".md", ".mdx", ".html")
_USES_RESPONSE = rb"response\.headers|Astro\.response|\bresponse\b[^;=]*\}\s*=\s*Astro\b"
_PACKAGES = ("astro:middleware", "astro/middleware")


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    packages = {folder_of(path): path for path in candidates if not path.endswith(".astro")}
    for path in candidates:
        if page := re.match(r"(?:(.*?)/)??src/pages/", path):
            packages.setdefault(page[1] or "", path)
    return (Astro(project, package, path).host() for package, path in packages.items())


class Astro(HookFramework):
    framework = ASTRO
    hook_name, hook_opening = "onRequest", "(context, next) {\n  const response = await next();"
    path_expression = "context.url.pathname"
    skipped = "middleware does not run when a prerendered page is sent"

    def __init__(self, project: Project, package: str, declared_in: str) -> None:
        super().__init__(project, package, declared_in)
        self.runtime.library |= {f"{name}:sequence": self.sequence for name in _PACKAGES}
        self.config = config = FrameworkConfig(self.runtime, first_script(project, package, "astro.config"), self.span)
        self.source = join(package, config.string("srcDir") or "src")
        self.base = f"/{(config.string('base') or '').strip('/')}".rstrip("/")
        public = join(package, config.string("publicDir") or "public")
        self.pages = FileRoutes(project, self._routes(_PAGES), public, self.base)
        self.endpoints = FileRoutes(project, self._routes((".js", ".ts")), "")
        path = first_script(project, self.source, "middleware", "middleware/index")
        self.hook_home = path or f"{self.source}/middleware.js"
        self.hooks = [self.runtime.export(project.read(path), "onRequest")] if path else []

    def own_csp(self) -> HeaderWrites:
        settings = (self.config.get(place, "csp") for place in ("security", "experimental"))
        spans = (span_of(csp, self.span) for csp in settings if not is_nullish(csp) and not FrameworkConfig.is_off(csp))
        reason = "Astro adds hashes to this policy"
        return tuple(write for span in spans for write in unknown_writes(span, reason, [CSP]))

    def prerendered(self, route: Route | None) -> bool | None:
        page = self.project.data(route.files[-1]) if route else b""
        if found := re.search(rb"(?m)^\s*export\s+const\s+prerender\s*=\s*(\w+)", page):
            prerendered = {b"true": True, b"false": False}.get(found[1])
        else:
            output = self.config.string("output")
            prerendered = output != "server" if output or is_nullish(self.config.get("output")) else None
        # An adapter can put the middleware in front of static files too.
        at_edge = self.config.path and self.project.mentions(self.config.path, b"edgeMiddleware", b"middlewareMode")
        return None if prerendered and at_edge else prerendered

    def setters(self, route: Route | None) -> list[str]:
        """Return the files that may set headers, in the order in which they run: the page, then its layouts."""
        files = list(route.files if route else ())
        for path in files:
            layout = self._layout_of(path) if self._has_setters and path.endswith(".astro") else None
            if layout and layout not in files:
                files.append(layout)
        return [path for path in files if path.endswith(".astro") and self._sets_headers(path)]

    @cached_property
    def _has_setters(self) -> bool:
        return any(map(self._sets_headers, self.project.ending(".astro")))

    def _sets_headers(self, path: str) -> bool:
        return self.project.mentions(path, b"response") and self.project.matches(path, _USES_RESPONSE)

    def _layout_of(self, path: str) -> str | None:
        """Return the component that a file's markup starts with.

        Components further in run after the headers are sent.
        """
        source = self.project.read(path)
        tag = re.search(r"(?s)---.*?\s---\s*(?:<!--.*?-->\s*)*<([A-Z]\w*)", source.text)
        named = tag and re.search(rf"""import\s+{tag[1]}\s+from\s+["']([^"']+)""", source.text)
        layout = self.runtime.files.resolve(named[1], source) if named else None
        return layout.path if layout else None

    def arguments(self, url: Url, route: Route | None, span: Span) -> list[Val]:
        runtime = self.runtime
        context = web.StandIn(runtime, span, request=web.FetchRequest(runtime, url, span))
        context.define(cookies=web.lookup(runtime, runtime.environment.cookie, span))

        def render(call: Call) -> Val:
            if own := self.endpoint_response(url, "GET", [context]):
                return own
            response = web.rendered_page(runtime, call.span)
            for path in self.setters(route):
                context.define(response=response)
                runtime.provided = {"Astro": context}.get
                code = runtime.files.code(self.project.read(path))
                before = response.headers.writes
                runtime.script(code)
                if route and path not in route.files and re.search(r"(?s)\bawait\b.*\bheaders\.", code.text):
                    late = response.headers.writes[len(before) :]
                    response.headers.restore(before + perhaps(late, "a layout that waits for I/O sets this too late"))
            return response

        context.define(
            url=web.url_value(runtime, url, span), redirect=partial(web.redirect, runtime, 302), rewrite=render
        )
        return [context, Native(span, render)]

    def chain(self, hooks: Sequence[Val], call: Call) -> Val:
        render = partial(self.runtime.call, call.arg(1), [], call.span)
        return self.runtime.chain(hooks, lambda call_next: [call.arg(0), call_next], render, call.span)

    def _routes(self, endings: tuple[str, ...]) -> Iterator[Route]:
        root = join(self.source, "pages")
        for path in paths_below(self.project, root, endings):
            if "/_" not in path[len(root) :]:
                yield self.route(page_segments(path, root), path)
