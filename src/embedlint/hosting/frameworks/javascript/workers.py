"""This module runs Cloudflare's code at the edge: a Worker's `fetch`, and Pages Functions with their middleware."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from embedlint.core.headers import ANY_HEADER, POLICY_HEADERS
from embedlint.core.source import Span
from embedlint.core.urls import Url
from embedlint.hosting.common.interface import Response, Route
from embedlint.hosting.frameworks.header_writes import HeaderWrites, Operation, perhaps, unknown_writes, write_of
from embedlint.hosting.frameworks.host_builder import HandledRequest, respond
from embedlint.hosting.frameworks.javascript import web
from embedlint.hosting.frameworks.javascript.endings import RequestEnding
from embedlint.hosting.frameworks.javascript.file_routes import FileRoutes, page_segments, paths_below, route_path
from embedlint.hosting.frameworks.javascript.recorder import route_write
from embedlint.hosting.frameworks.javascript.runtime import Runtime, handlers_in
from embedlint.interp.js.machine import Call, Native
from embedlint.interp.js.objects import Callee, Closure, Obj, Val
from embedlint.project.files import Project
from embedlint.project.paths import folder_of, join, lineage

_SCRIPTS = (".js", ".mjs", ".ts", ".jsx", ".tsx")


class EdgeCode(ABC):
    def __init__(self, project: Project, package: str, files: Sequence[str]) -> None:
        self.project, self.files, self.runtime = project, files, Runtime(project, package)
        self.span = project.read(files[0]).line_span(1)

    @abstractmethod
    def handle(self, url: Url, request: Val, bindings: Val, fetch_asset: Val) -> Val:
        """Return the response. `fetch_asset` is a function that gives the static file."""

    def takes(self, url: Url) -> bool:
        return True

    def explore(self) -> None:
        """Run the code for any path, so that every header it writes is noted."""
        self._run(web.ANY_URL, Response())

    def respond(self, url: Url, behind: Response) -> Response:
        """Return the response to a URL. `behind` is what the static files or the application answer."""
        return respond(self.project, self.runtime.environment, partial(self._follow, behind), url)

    def _follow(self, behind: Response, url: Url) -> HandledRequest:
        ending = self._run(url, behind)
        given = self.runtime.behind
        passes_on = ending.writes[: len(given)] == given and (given or not ending.is_html)
        if not passes_on:
            return ending.handled()
        handled = replace(replace(ending, writes=ending.writes[len(given) :]).handled(), behind=behind)
        if ending.status != 200:
            return handled
        return replace(handled, status=behind.status, location=behind.location, file=behind.file)

    def advise(self, route: str, policy: str) -> str:
        home = next((header.span.path for header in self.runtime.written), self.span.path)
        line = route_write("new URL(request.url).pathname", route, policy)
        return f"add this to {home}, just before it returns the response:\n{line}"

    def _run(self, url: Url, behind: Response) -> RequestEnding:
        runtime, span = self.runtime, self.span
        runtime.behind = _writes_of(behind, span)

        def asset(call: Call) -> Val:
            response = web.FetchResponse(runtime, call.span)
            response.headers.set_html((behind.file or "").endswith(".html"))
            response.headers.add(runtime.behind)
            return response

        def handle() -> Val:
            bindings = web.StandIn(runtime, span, ASSETS=web.StandIn(runtime, span, fetch=asset))
            return self.handle(url, web.FetchRequest(runtime, url, span), bindings, Native(span, asset))

        return runtime.fetch(span, handle).then(runtime.fault_writes(*self.files))


class Worker(EdgeCode):
    def __init__(self, project: Project, package: str, path: str) -> None:
        super().__init__(project, package, [path])
        runtime, span = self.runtime, self.span
        self._module = runtime.function_in(path)
        if isinstance(self._module, Closure) and self._module.is_class:  # a `WorkerEntrypoint`
            self._module = runtime.guarded(span, partial(runtime.call, self._module, [], span, new=True))
        self.fetch = runtime.guarded(span, partial(runtime.get, self._module, "fetch", span))

    def handle(self, url: Url, request: Val, bindings: Val, fetch_asset: Val) -> Val:
        if isinstance(self._module, Obj) and self._module.proto:
            self.runtime.write(self._module, "env", bindings)
        arguments = [request, bindings, web.StandIn(self.runtime, self.span)]
        return self.runtime.call(self.fetch, arguments, self.span, self._module)


class PagesFunctions(EdgeCode):
    """Each folder's `_middleware` wraps what is below it, and the file that the path names comes last."""

    def __init__(self, project: Project, package: str, files: Sequence[str]) -> None:
        super().__init__(project, package, files)
        self._root = join(package, "functions")
        self._middleware = {folder_of(path): path for path in files if "/_middleware." in path}
        own = (path for path in files if path not in self._middleware.values())
        self._routes = FileRoutes(project, map(self._route, own), self._root)

    def takes(self, url: Url) -> bool:
        return bool(self._files_for(url))

    def explore(self) -> None:
        for path in self._middleware.values():
            self._run(replace(web.ANY_URL, path=f"{folder_of(path)[len(self._root) :]}{web.ANY_URL.path}"), Response())

    def handle(self, url: Url, request: Val, bindings: Val, fetch_asset: Val) -> Val:
        runtime, span = self.runtime, self.span
        exports = (runtime.exported(path, "onRequestGet", "onRequest") for path in self._files_for(url))
        return runtime.chain(
            [handler for export in exports for handler in handlers_in(export)],
            lambda call_next: [web.StandIn(runtime, span, request=request, env=bindings, next=call_next)],
            partial(runtime.call, fetch_asset, [], span),
            span,
        )

    def _route(self, path: str) -> Route:
        segments = (re.sub(r"^\[\[(.*)]]$", r"[...\1]", segment) for segment in page_segments(path, self._root))
        return Route(route_path(segments), self.project.read(path).span(0, 0), (path,))

    def _files_for(self, url: Url) -> list[str]:
        folders = reversed(list(lineage(f"{self._root}{url.path}".rstrip("/"))))
        middleware = [self._middleware[folder] for folder in folders if folder in self._middleware]
        route = self._routes.route_at(url)
        return [*middleware, *route.files] if route else middleware


def edge_code(project: Project, package: str, worker_file: str | None) -> EdgeCode | None:
    """Return the Worker in a file, or else the Pages Functions. Code that is built or a framework's gives `None`."""
    if worker_file:
        worker = Worker(project, package, worker_file) if worker_file.endswith(_SCRIPTS) else None
        return worker if worker and isinstance(worker.fetch, Callee) else None
    below = paths_below(project, join(package, "functions"), _SCRIPTS)
    files = [path for path in below if project.mentions(path, b"onRequest")]
    return PagesFunctions(project, package, files) if files else None


def _writes_of(response: Response, span: Span) -> HeaderWrites:
    """Return writes that would give a response's headers."""
    writes = tuple(write_of(line, Operation.APPEND) for line in response.headers.lines)
    for doubt in response.headers.doubts:
        if doubt.presumed:
            writes += perhaps([write_of(doubt.presumed)], doubt.cause.reason)
        else:
            keys = POLICY_HEADERS if doubt.key == ANY_HEADER else [doubt.key]
            writes += unknown_writes(span, doubt.cause.reason, keys)
    return writes
