"""This module models React Router's framework mode and Remix: the `headers` exports, and then `entry.server`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from embedlint.core.urls import Url
from embedlint.core.values import Scalar, Unknown
from embedlint.data.frameworks import REACT_ROUTER, REMIX
from embedlint.hosting.common.interface import Host, Response, Route
from embedlint.hosting.frameworks.header_writes import HeaderWrites
from embedlint.hosting.frameworks.host_builder import HandledRequest
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.configs import FrameworkConfig
from embedlint.hosting.frameworks.javascript.endings import RequestEnding, page_ending
from embedlint.hosting.frameworks.javascript.file_frameworks import FileFramework
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, paths_below
from embedlint.hosting.frameworks.javascript.recorder import names_header, route_write
from embedlint.hosting.frameworks.javascript.runtime import handlers_in, unwrapped_function
from embedlint.interp.js.choices import is_nullish, present, span_of
from embedlint.interp.js.coercion import known
from embedlint.interp.js.machine import Call
from embedlint.interp.js.members import entries_of
from embedlint.interp.js.objects import ABSENT, Callee, External, Obj, Val, options_of
from embedlint.project.files import Project
from embedlint.project.packages import first_script, npm_package_of, uses
from embedlint.project.paths import folder_of, join
from embedlint.project.versions import Ecosystem, dependency_version

_MODULES = (".tsx", ".jsx", ".ts", ".js", ".mdx")
_STREAM_CALLBACKS = ("onShellReady", "onAllReady")
_HAS_COMPONENT = rb"export\s+default\b|\bdefault\s*[,}]"
_Declared = tuple[str, tuple[str, ...]]  # a path, and the modules below the root that render it


def discover(project: Project, candidates: list[str]) -> Iterator[Host]:
    for path in candidates:
        package = npm_package_of(project, path)
        if uses(project, package, REACT_ROUTER) or uses(project, package, REMIX):
            yield ReactRouter(project, package, path).host()


class ReactRouter(FileFramework):
    skipped = "with `ssr: false` there is no server to send it"

    def __init__(self, project: Project, package: str, root: str) -> None:
        super().__init__(project, package, root)
        self.framework = REACT_ROUTER if uses(project, package, REACT_ROUTER) else REMIX
        runtime, self.root, self.source = self.runtime, root, folder_of(root)
        for name in ("react-router:data", *(f"@remix-run/{name}:json" for name in ("node", "cloudflare", "react"))):
            runtime.library[name] = lambda call: web.response_from(runtime, call.arg(1), call.span)
        for name in ("react-dom/server", "react-dom/server.node"):
            runtime.library[f"{name}:renderToPipeableStream"] = self._render
        config = FrameworkConfig(runtime, first_script(project, package, "react-router.config"), self.span)
        self.base = (config.string("basename") or "").rstrip("/")
        self.static_by = config.is_off(config.get("ssr")) and span_of(config.get("ssr"), self.span)
        version = dependency_version(project, package, Ecosystem.NPM, "react-router")
        flags = (config.flag("future", name) for name in ("v8_middleware", "unstable_middleware"))
        self.runs_middleware = not (version and version < (8,)) or any(flag is not False for flag in flags)
        self.entry = self._module("entry.server")
        routes = list(self._routes())
        self.pages = FileRoutes(project, filter(self._is_page, routes), join(package, "public"), self.base)
        self.endpoints = FileRoutes(project, (route for route in routes if not self._is_page(route)), "")

    def explore(self) -> list[str]:
        for route in (None, *(page for page in self.pages.routes if names_header(self.project, page.files[-1]))):
            self._document(web.ANY_URL, route)
        return self.runtime.recorder.probes()

    def follow(self, url: Url) -> HandledRequest:
        if file := self.pages.file_at(url):
            return HandledRequest([], file=file)
        if self.endpoint_at(url):
            load = partial(self.endpoint_response, url, "loader", [self._loader_argument(url)])
            return self.runtime.fetch(self.span, load).handled()
        return self.handled(self._document(url, self.pages.route_at(url)), None)

    def advise(self, route: str, response: Response, policy: str) -> str:
        home = self.entry or f"{self.source}/entry.server.tsx, which `react-router reveal` writes"
        line = route_write("new URL(request.url).pathname", route, policy, "responseHeaders.set(")
        return f"add this to {home}, just before it makes the response:\n{line}"

    def _document(self, url: Url, route: Route | None) -> RequestEnding:
        runtime, span, files = self.runtime, self.span, route.files if route else (self.root,)

        def render() -> Val:
            headers = web.HeaderList(runtime, span)
            for path in files:
                headers = self._headers_of(path, url, headers)
            response = web.rendered_page(runtime, span)
            response.headers.add(self._sent_by_entry(url, headers))
            return response

        def respond() -> Val:
            middleware = [value for path in files if self.runs_middleware for value in self._middleware_of(path)]
            return runtime.chain(middleware, lambda call_next: [self._loader_argument(url), call_next], render, span)

        return runtime.fetch(span, respond).then(runtime.fault_writes(self.entry) if self.entry else ())

    def _sent_by_entry(self, url: Url, headers: web.HeaderList) -> HeaderWrites:
        """Return the writes of the page that `entry.server` makes from the routes' headers."""
        runtime, span = self.runtime, self.span
        arguments: list[Val] = [web.FetchRequest(runtime, url, span), Scalar(200, span), headers, Unknown(span)]
        results = options_of(runtime.call(runtime.function_in(self.entry), arguments, span)) if self.entry else ()
        pages = [page.ending() for page in results if isinstance(page, web.FetchResponse) and page.status < 300]
        return page_ending(pages, runtime.recorder.one_of).writes if pages else headers.writes

    def _middleware_of(self, path: str) -> list[Val]:
        source = self.project.read(path)
        found = re.search(r"export\s+(?:\w+\s+|\{[^}]*?\b)((?:unstable_)?middleware)\b", source.text)
        return handlers_in(self.runtime.export(source, found[1])) if found else []

    def _headers_of(self, path: str, url: Url, parent: web.HeaderList) -> web.HeaderList:
        """Return a route's headers. One that exports `headers` decides alone, and one that does not inherits."""
        runtime, source = self.runtime, self.project.read(path)
        if not re.search(r"export\s+(?:\w+\s+|\{[^}]*)headers\b", source.text):
            return parent
        span, own, loaded = source.span(0, 0), web.HeaderList(runtime, self.span), web.HeaderList(runtime, self.span)
        if "loaderHeaders" in source.text and (loader := runtime.exported(path, "loader")):
            result = runtime.call(unwrapped_function(loader), [self._loader_argument(url)], span)
            sent = [ending for ending in runtime.endings(result, span) if ending.status < 300]
            loaded.add(sent[-1].writes if sent else ())
        given = runtime.export(source, "headers")
        if isinstance(given, Callee):
            empty = web.HeaderList(runtime, span)
            argument = web.StandIn(runtime, span, parentHeaders=parent, loaderHeaders=loaded, actionHeaders=empty)
            argument.define(errorHeaders=Scalar(None, span))
            given = runtime.call(given, [argument], span)
        own.fill(given, span)
        return own

    def _loader_argument(self, url: Url) -> Val:
        return web.StandIn(self.runtime, self.span, request=web.FetchRequest(self.runtime, url, self.span))

    def _render(self, call: Call) -> Val:
        """Run the callback in which the usual `entry.server` makes its response. Its name may be computed."""
        options = call.arg(1)
        entries = entries_of(options) if isinstance(options, Obj) else ()
        for callback in dict.fromkeys(present(value) for name, value in entries if name in _STREAM_CALLBACKS):
            self.runtime.call(callback, [], call.span)
        return web.StandIn(self.runtime, call.span)

    def _module(self, name: str) -> str | None:
        paths = (join(self.source, name + ending) for ending in _MODULES)
        return next((path for path in paths if path in self.project.files), None)

    def _is_page(self, route: Route) -> bool:
        return route.files[-1].endswith(".mdx") or bool(re.search(_HAS_COMPONENT, self.project.data(route.files[-1])))

    def _routes(self) -> Iterator[Route]:
        path = self._module("routes")
        config = FrameworkConfig(self.runtime, path, self.span)
        declared = self._configured(config, self.runtime.export(self.project.read(path)), "", ()) if path else None
        for written, files in dict(self._flat() if declared is None else declared).items():
            if files[-1] in self.project.files:
                address = re.sub(r"/[^/]*\?", "", re.sub(r"/+", "/", f"{self.base}/{written}")).replace("*", ":rest*")
                yield Route(address.rstrip("/") or "/", self.project.read(files[-1]).span(0, 0), (self.root, *files))

    def _configured(
        self, config: FrameworkConfig, entries: Val, base: str, layouts: tuple[str, ...]
    ) -> Iterator[_Declared]:
        """Yield the routes that the calls of `route`, `index`, `layout`, `prefix` and `flatRoutes` declare."""
        for entry in [entries] if isinstance(entries, External) else config.items(entries):
            while isinstance(entry, External) and entry.parent and entry.path[-1:] != ("()",):
                entry = entry.parent  # an item of what a call gave
            if not isinstance(entry, External) or len(entry.path) < 2:
                continue
            kind, names = entry.path[-2], [name for given in entry.args if (name := known(given)) is not None]
            own = f"{base}/{names[0]}" if kind in ("route", "prefix") and names else base
            file_names = names[1:] if kind in ("route", "prefix") else names
            files = (*layouts, *(join(self.source, name) for name in file_names))
            if kind in ("flatRoutes", "remixRoutesOptionAdapter"):
                yield from ((f"{base}/{path}", (*layouts, *below)) for path, below in self._flat())
            elif kind in ("route", "index") and files != layouts:
                yield own, files
            children = entry.args[-1] if entry.args[1:] else ABSENT
            if kind != "index" and not is_nullish(children) and known(children) is None:
                yield from self._configured(config, children, own, files)

    def _flat(self) -> Iterator[_Declared]:
        """Yield the file routes. Dots in a name separate segments, and a name that starts another is its layout."""
        root, modules = join(self.source, "routes"), {}
        for path in paths_below(self.project, root, _MODULES):
            name = re.sub(r"/(route|index)$", "", path[len(root) + 1 :].rpartition(".")[0]).replace("+/", ".")
            if "/" not in name and not re.search(r"\.(server|client|test|spec)$", name):
                modules[name] = path
        for name, path in sorted(modules.items()):
            parts = re.findall(r"(?:\[[^\]]*\]|[^.])+", name)
            if not parts[-1].startswith("_") or parts[-1] == "_index":
                parents = (".".join(parts[:count]) for count in range(1, len(parts)))
                yield _flat_path(parts), (*(modules[parent] for parent in parents if parent in modules), path)


def _flat_path(parts: Sequence[str]) -> str:
    shown = (part.removesuffix("_") for part in parts if not part.startswith(("_", "(")))
    return "/".join("*" if part == "$" else re.sub(r"[\[\]]", "", re.sub(r"^\$", ":", part)) for part in shown)
