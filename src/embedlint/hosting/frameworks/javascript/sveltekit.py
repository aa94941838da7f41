"""This module models SvelteKit: the `handle` hook, `setHeaders` in load functions, and `src/routes`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from embedlint.core.headers import CSP
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.core.values import HOLE, Scalar, Text
from embedlint.data.csp_words import KEYWORDS
from embedlint.data.frameworks import SVELTEKIT
from embedlint.hosting.common.interface import Host, Route
from embedlint.hosting.frameworks.header_writes import HeaderWrites, perhaps, unknown_writes
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.configs import FrameworkConfig
from embedlint.hosting.frameworks.javascript.file_frameworks import HookFramework
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, paths_below
from embedlint.hosting.frameworks.javascript.runtime import handlers_in
from embedlint.hosting.frameworks.javascript.security_headers import directives_of, joined_directives
from embedlint.interp.js.choices import is_nullish, span_of
from embedlint.interp.js.machine import Call
from embedlint.interp.js.objects import External, Val
from embedlint.project.files import Project
from embedlint.project.packages import first_script
from embedlint.project.paths import folder_of, join, lineage

_PAGE = re.compile(r"/\+page(@[^/]*)?\.(svelte|svx|md)$")
_QUOTED_SOURCE = "|".join((*KEYWORDS, r"(?:nonce|sha\d+)-.*"))
_LOADERS = (".server.js", ".server.ts", ".js", ".ts")


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    found = (re.match(r"(?:(.*?)/)??src/(?:routes/|hooks\.server)", path) for path in reversed(candidates))
    for package, path in {match[1] or "": match.string for match in found if match}.items():
        yield SvelteKit(project, package, first_script(project, package, "svelte.config") or path).host()


class SvelteKit(HookFramework):
    framework = SVELTEKIT
    hook_name, hook_opening = "handle", "({ event, resolve }) {\n  const response = await resolve(event);"
    path_expression = "event.url.pathname"
    skipped = "hooks do not run when a prerendered page is sent"

    def __init__(self, project: Project, package: str, declared_in: str) -> None:
        super().__init__(project, package, declared_in)
        runtime = self.runtime
        runtime.library["@sveltejs/kit/hooks:sequence"] = self.sequence
        runtime.library["@sveltejs/kit:json"] = runtime.library[":Response.json"]
        self.config = FrameworkConfig(runtime, first_script(project, package, "svelte.config"), self.span)
        self.config.value = self._plugin_argument() or self.config.get("kit")
        adapter = self.config.get("adapter")
        self.static_by = isinstance(adapter, External) and "adapter-static" in adapter.package and adapter.span
        self.root, self.base = join(package, "src/routes"), self.config.string("paths", "base") or ""
        self.pages = FileRoutes(project, self._routes(), join(package, "static"), self.base)
        endpoints = paths_below(project, self.root, ("/+server.js", "/+server.ts"))
        self.endpoints = FileRoutes(project, (self.route(self._segments(path), path) for path in endpoints), "")
        path = first_script(project, package, "src/hooks.server", "src/hooks.server/index")
        self.hook_home = path or join(package, "src/hooks.server.js")
        if path and project.mentions(path, b"handle"):
            self.hooks = handlers_in(runtime.exported(path, "handle"))

    def _plugin_argument(self) -> Val | None:
        """Return what `vite.config` gives to `sveltekit()`, which from version 3 is the config."""
        path = first_script(self.project, self.package, "vite.config")
        if not (path and re.search(rb"sveltekit\(\s*[^\s)]", self.project.data(path))):
            return None
        vite = FrameworkConfig(self.runtime, path, self.span)
        plugins = (plugin for plugin in vite.items(vite.get("plugins")) if isinstance(plugin, External))
        given = (argument for plugin in plugins if plugin.package == "@sveltejs/kit/vite" for argument in plugin.args)
        return next(given, None)

    def own_csp(self) -> HeaderWrites:
        """Return the policy of `kit.csp`, with its keywords quoted and the nonce or hash that SvelteKit adds."""
        table = self.config.get("csp", "directives")
        if is_nullish(table):
            return ()
        span, reason = span_of(table, self.span), "SvelteKit adds hashes or nonces to this policy"
        if (written := directives_of(self.runtime, table, span)) is None:
            return unknown_writes(span, reason, [CSP])
        directives = {
            name: [f"'{word}'" if re.fullmatch(_QUOTED_SOURCE, word) else word for word in words if word != "true"]
            for name, words in written.items()
            if words is not None and words != ["false"]
        }
        scripts = directives.get("script-src", directives.get("default-src"))
        if scripts is not None and ("'unsafe-inline'" not in scripts or "'strict-dynamic'" in scripts):
            directives["script-src"] = [*scripts, f"'nonce-{HOLE}'"]
        policy = joined_directives(directives, "; ")
        return perhaps(self.runtime.recorder.line("Content-Security-Policy", policy, span), reason)

    def arguments(self, url: Url, route: Route | None, span: Span) -> list[Val]:
        runtime, early = self.runtime, web.HeaderList(self.runtime, span)

        def set_headers(call: Call) -> Val:
            early.fill(call.arg(0), call.span)
            return Scalar(None, span)

        def resolve(call: Call) -> Val:
            if own := self.endpoint_response(url, "GET", [event]):
                return own
            for path in self.setters(route):
                runtime.call(runtime.function_in(path, "load"), [event], span)
            response = web.rendered_page(runtime, call.span)
            response.headers.add(early.writes)
            return response

        request, address = web.FetchRequest(runtime, url, span), web.url_value(runtime, url, span)
        event = web.StandIn(runtime, span, request=request, url=address, setHeaders=set_headers)
        event.define(cookies=web.lookup(runtime, runtime.environment.cookie, span))
        event.define(isDataRequest=Scalar(False, span), isSubRequest=Scalar(False, span))
        if route:
            name = folder_of(route.files[-1]).removeprefix(self.root) or "/"
            event.define(route=web.StandIn(runtime, span, id=Text(name, span)))
        return [web.StandIn(runtime, span, event=event, resolve=resolve)]

    def chain(self, hooks: Sequence[Val], call: Call) -> Val:
        runtime, span = self.runtime, call.span
        event, resolve = call.options(0, "event", "resolve")
        render = partial(runtime.call, resolve, [event], span)
        return runtime.chain(hooks, lambda rest: [web.StandIn(runtime, span, event=event, resolve=rest)], render, span)

    def _beside(self, route: Route | None) -> list[str]:
        """Return the modules of a page and of its layouts, outermost first."""
        if not route:
            return []
        page, files = route.files[-1], self.project.files
        layouts = self.around(page, self.root, [f"+layout{ending}" for ending in _LOADERS])
        return [*layouts, *(path for ending in _LOADERS if (path := f"{folder_of(page)}/+page{ending}") in files)]

    def setters(self, route: Route | None) -> list[str]:
        return [path for path in self._beside(route) if self.project.mentions(path, b"setHeaders")]

    def prerendered(self, route: Route | None) -> Span | bool:
        for path in reversed(self._beside(route)):
            source = self.project.read(path)
            if found := re.search(r"(?m)^\s*export\s+const\s+prerender\b[^=]{0,40}=\s*(\S+)", source.text):
                is_on = found[1].startswith(("true", "'auto'", '"auto"'))
                return source.span(*found.span(1)) if is_on else self.static_by
        return self.static_by

    def _routes(self) -> Iterator[Route]:
        for path in paths_below(self.project, self.root, (".svelte", ".svx", ".md")):
            if page := _PAGE.search(path):
                # `+page@group.svelte` keeps only the layouts down to that folder.
                ending = page[1].replace("@", "/") if page[1] else ""
                named = (above for above in lineage(folder_of(path)) if above.endswith(ending))
                layouts = self.around(f"{next(named, self.root)}/", self.root, ["+layout.svelte"])
                yield self.route(self._segments(path), join(self.package, "src/app.html"), *layouts, path)

    def _segments(self, path: str) -> list[str]:
        return path[len(self.root) :].split("/")[:-1]
